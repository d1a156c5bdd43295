"""Waiting for data, or for a verdict. docs/reference/operators.md describes their arguments."""

from airflow_drift.sensors.data_ready import DataReadySensor
from airflow_drift.sensors.verdict import DriftSensor

__all__ = ["DataReadySensor", "DriftSensor"]
