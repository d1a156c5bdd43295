"""Every run of every check, kept in a SQL database. docs/reference/history.md describes it."""

from airflow_drift.history.past import PastRun
from airflow_drift.history.records import (
    Endorsement,
    FeatureTrend,
    Override,
    Pruning,
    Reading,
    RunSummary,
    TrendRun,
)
from airflow_drift.history.store import History

__all__ = [
    "Endorsement",
    "FeatureTrend",
    "History",
    "Override",
    "PastRun",
    "Pruning",
    "Reading",
    "RunSummary",
    "TrendRun",
]
