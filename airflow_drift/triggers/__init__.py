"""What the sensors wait for. A sensor asks its trigger in every mode, so all modes give one answer."""

from airflow_drift.triggers.data_ready import DataReadyTrigger
from airflow_drift.triggers.verdict import DriftTrigger

__all__ = ["DataReadyTrigger", "DriftTrigger"]
