"""Which runs count, and in what order. The views say the same in SQL."""

import json
from collections.abc import Collection
from datetime import datetime
from typing import Any, TypeAlias

import sqlalchemy as sa

from airflow_drift.core.findings import WORST_FIRST
from airflow_drift.history import schema
from airflow_drift.history.records import Endorsement, FeatureTrend, Override, Reading, RunSummary
from airflow_drift.history.rows import TASK_FIELDS, AnyRow, task_of
from airflow_drift.history.schema import (
    acceptances,
    findings,
    key_of,
    overrides,
    pins,
    profiles,
    starts,
)

Condition: TypeAlias = sa.ColumnElement[bool]
DagIds: TypeAlias = Collection[str | None] | None
"""The DAGs whose runs count, where None stands for runs outside Airflow. No collection means all."""

finish = schema.runs.alias("finish")
IS_FINISHED_START = sa.exists().where(
    *(finish.c[name] == starts.c[name] for name in ("check_key", "data_time", "checked_at"))
)
_AT_START = [column.name for column in starts.c if not column.primary_key]

_AT_FINISH = ("engine", "train_rows", "test_rows", "baseline_id", "waived_features", "unfit_reason")

runs = sa.union_all(
    sa.select(*schema.runs.c[("history_id", "verdict", "blocking_features", *_AT_FINISH, *_AT_START)]),
    sa.select(
        -starts.c.start_id,
        sa.literal_column("'error'"),
        sa.literal_column("'[]'"),
        *(sa.null().label(name) for name in _AT_FINISH),
        *starts.c[tuple(_AT_START)],
    ).where(~IS_FINISHED_START),
).subquery("attempts")
"""Every attempt. One that has started and not finished is an error, with a negative id."""

NEWEST_FIRST = (runs.c.data_time.desc(), runs.c.checked_at.desc(), runs.c.history_id.desc())

# Attempts go by when they ran, not by try_number, which starts again in a deleted and re-created DAG run.
_later, _later_start = schema.runs.alias("later"), starts.alias("later_start")
HAS_LATER_RUN = sa.exists().where(
    _later.c.instance_key == runs.c.instance_key,
    sa.tuple_(_later.c.checked_at, _later.c.history_id) > sa.tuple_(runs.c.checked_at, runs.c.history_id),
)
IS_SUPERSEDED = HAS_LATER_RUN | sa.exists().where(
    _later_start.c.instance_key == runs.c.instance_key, _later_start.c.checked_at > runs.c.checked_at
)
HAS_TEST_PROFILE = sa.exists().where(
    profiles.c.history_id == runs.c.history_id, profiles.c.side == "test", ~profiles.c.is_empty
)
IS_PINNED = sa.exists().where(pins.c.history_id == runs.c.history_id).correlate(runs)

_newer = acceptances.alias("newer")
_STANDS = sa.and_(
    acceptances.c.history_id == runs.c.history_id,
    acceptances.c.accepted,
    ~sa.exists()
    .where(
        _newer.c.history_id == acceptances.c.history_id, _newer.c.acceptance_id > acceptances.c.acceptance_id
    )
    .correlate(acceptances),
)
IS_ACCEPTED = sa.exists().where(_STANDS).correlate(runs)

_SUMMARY_FIELDS = (
    "history_id",
    "check_name",
    "kind",
    "verdict",
    "checked_at",
    "data_time",
    "engine",
    "train_rows",
    "test_rows",
    "baseline_id",
    "unfit_reason",
)


def of_check(check_name: str | None) -> Condition:
    return sa.true() if check_name is None else runs.c.check_key == key_of(check_name)


def of_dags(dag_ids: DagIds) -> Condition:
    if dag_ids is None:
        return sa.true()
    named = runs.c.dag_id.in_([dag_id for dag_id in dag_ids if dag_id is not None])
    return named | runs.c.dag_id.is_(None) if None in dag_ids else named


def up_to(time: datetime | None) -> Condition:
    return sa.true() if time is None else runs.c.data_time <= time


def is_last_of_its_task(*among: Condition) -> Condition:
    """Each task's newest run of each check, among the last attempts that meet the conditions.

    All that ran outside Airflow counts as one task. A mapped task may have several such runs.
    """
    task: dict[str, Any] = {
        "partition_by": runs.c["check_key", "dag_id", "task_id"],
        "order_by": NEWEST_FIRST,
    }
    place = sa.func.row_number().over(**task).label("place")
    last_run_id = (
        sa.Function("first_value", runs.c.run_id, type_=runs.c.run_id.type).over(**task).label("last_run_id")
    )
    ranked = (
        sa.select(runs.c.history_id, runs.c.run_id, place, last_run_id)
        .where(~IS_SUPERSEDED, *among)
        .subquery("ranked")
    )
    is_last = (ranked.c.place == 1) | (ranked.c.run_id == ranked.c.last_run_id)
    return runs.c.history_id.in_(sa.select(ranked.c.history_id).where(is_last))


def select_summaries(
    connection: sa.Connection, *where: Condition, limit: int | None = None, oldest_first: bool = False
) -> list[RunSummary]:
    """The runs that meet the conditions, newest first."""
    decisions = overrides.alias("decisions")
    newest_decision = (
        sa.select(sa.func.max(decisions.c.override_id))
        .where(decisions.c.history_id == runs.c.history_id)
        .scalar_subquery()
    )
    query = (
        sa.select(
            *runs.c[(*_SUMMARY_FIELDS, *TASK_FIELDS, "blocking_features", "waived_features")],
            *overrides.c["approved", "decided_by", "decided_at"],
            IS_SUPERSEDED.label("is_superseded"),
            *pins.c["pinned_by", "pinned_at"],
            pins.c.reason.label("pinned_reason"),
            acceptances.c.decided_by.label("accepted_by"),
            acceptances.c.decided_at.label("accepted_at"),
            acceptances.c.reason.label("accepted_reason"),
        )
        .outerjoin_from(runs, overrides, overrides.c.override_id == newest_decision.correlate(runs))
        .outerjoin(pins, pins.c.history_id == runs.c.history_id)
        .outerjoin(acceptances, _STANDS)
        .where(*where)
        .order_by(*(runs.c["data_time", "checked_at", "history_id"] if oldest_first else NEWEST_FIRST))
        .limit(limit)
    )
    return [_summary_of(row) for row in connection.execute(query)]


def select_features(connection: sa.Connection, history_id: int) -> dict[str | None, FeatureTrend]:
    """One run's findings, boiled down to a status and a few values for each feature."""
    names = ("feature", "measure", "is_primary", "other_feature", "segment_column", "segment_value")
    query = sa.select(*findings.c[(*names, *Reading._fields)]).filter_by(history_id=history_id)
    features: dict[str | None, FeatureTrend] = {}
    for feature, measure, is_primary, other, by, value, *values in connection.execute(
        query.order_by(findings.c.ordinal)
    ):
        reading = Reading(*values)
        if feature not in features:
            features[feature] = FeatureTrend(status=reading.status, worst_measure=measure)
        trend = features[feature]
        if WORST_FIRST.index(reading.status) < WORST_FIRST.index(trend.status):
            trend.status, trend.worst_measure = reading.status, measure
        trend.statuses[by, value] = min(
            trend.statuses.get((by, value), "skipped"), reading.status, key=WORST_FIRST.index
        )
        if by is None and other is None:
            trend.readings[measure] = reading
            if is_primary:
                trend.primary_measure = measure
    of_test = {"history_id": history_id, "side": "test", "segment_column": None}
    for feature, median in connection.execute(
        sa.select(*schema.summaries.c["feature", "median"]).filter_by(**of_test)
    ):
        if feature in features:
            features[feature].median = median
    return features


def _summary_of(row: AnyRow) -> RunSummary:
    decided = row.approved is not None
    return RunSummary(
        **{name: getattr(row, name) for name in _SUMMARY_FIELDS},
        task=task_of(row),
        blocking_features=tuple(json.loads(row.blocking_features)),
        override=Override(approved=row.approved, by=row.decided_by, at=row.decided_at) if decided else None,
        is_superseded=row.is_superseded,
        is_pinned=row.pinned_at is not None,
        pin=row.pinned_at and Endorsement(by=row.pinned_by, at=row.pinned_at, reason=row.pinned_reason),
        acceptance=row.accepted_at
        and Endorsement(by=row.accepted_by, at=row.accepted_at, reason=row.accepted_reason),
        waived_features=tuple(json.loads(row.waived_features or "[]")),
    )
