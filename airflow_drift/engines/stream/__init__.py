"""The engine that reads every row once, as Arrow batches, and summarises them in this process."""

from airflow_drift.engines.stream.engine import StreamEngine

__all__ = ["StreamEngine"]
