"""Every run of every check, kept in a SQL database. docs/history.md describes the tables and views."""

from airflow_drift.history.records import FeatureTrend, Override, Pruning, Reading, RunSummary, TrendRun
from airflow_drift.history.store import History

__all__ = ["FeatureTrend", "History", "Override", "Pruning", "Reading", "RunSummary", "TrendRun"]
