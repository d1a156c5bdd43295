"""Which of a check's runs it learns from: its past, its baseline, and the anchors that creep is held to."""

from datetime import datetime

import sqlalchemy as sa

from airflow_drift.core.findings import TaskAttempt
from airflow_drift.history import queries
from airflow_drift.history.queries import IS_ACCEPTED, IS_PINNED, Condition, runs
from airflow_drift.history.records import RunSummary
from airflow_drift.history.schema import instance_key_of

PAST_RUNS = 60
"""How many runs back a check looks for what is usual."""

_IS_VOUCHED_FOR = IS_ACCEPTED | IS_PINNED


def past(
    connection: sa.Connection, check_name: str, until: datetime | None, asking: TaskAttempt | None, last: int
) -> list[RunSummary]:
    """The last runs that have a verdict, and any older ones that a person vouched for. Oldest first."""
    among = queries.of_check(check_name), queries.up_to(until), runs.c.kind == "drift"
    recent = queries.select_summaries(connection, *among, _counts(asking), limit=last)
    vouched = queries.select_summaries(connection, *among, _IS_VOUCHED_FOR, limit=last)
    return sorted({*recent, *vouched}, key=_age)


def _counts(asking: TaskAttempt | None) -> Condition:
    # A later attempt counts once it has finished, so that nothing depends on what else is running.
    is_judged = (runs.c.verdict != "error") & ~queries.HAS_LATER_RUN
    # A retry that met its own earlier attempt would compare the data with itself.
    if asking:
        is_judged &= runs.c.instance_key.is_distinct_from(instance_key_of(asking))
    # Unless that was accepted: accepting a block and clearing its task must let the task pass.
    return is_judged | _IS_VOUCHED_FOR


def _age(run: RunSummary) -> tuple[datetime, datetime, int]:
    return run.data_time, run.checked_at, run.history_id
