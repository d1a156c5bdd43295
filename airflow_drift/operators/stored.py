"""From the summaries in XCom back to the runs in their histories."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from airflow_drift.hooks.connections import database_for
from airflow_drift.operators.summary import Summary

if TYPE_CHECKING:
    from airflow_drift.history import History


def stored_runs(checks: list[Summary]) -> Iterator[tuple["History", int]]:
    """Each check's open history, and its run's id there."""
    from airflow_drift.history import History

    for check in checks:
        assert check["history_id"] is not None  # only an error can lack one
        with History(database_for(check["history_conn_id"]), check["history_schema"]) as history:
            yield history, check["history_id"]
