"""Every run of every check, kept in a SQL database. docs/reference/history.md describes it."""

from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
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


def __getattr__(name: str) -> Any:
    """A check with no history need not wait for the tables, and for each database's dialect."""
    if name != "History":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from airflow_drift.history.store import History

    return History
