"""The engine that has the database summarise, so that only counts cross the network."""

from airflow_drift.engines.pushdown.engine import PushdownEngine

__all__ = ["PushdownEngine"]
