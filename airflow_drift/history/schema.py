"""The history's tables as they are today. A change here needs a migration; a test compares the two."""

from hashlib import blake2b

import sqlalchemy as sa

from airflow_drift.core.findings import TaskAttempt
from airflow_drift.history.sql_types import (
    NAME_INDEX,
    NEVER_REUSE_IDS,
    TABLE_OPTIONS,
    Bytes,
    ExactText,
    Id,
    UtcTime,
)

metadata = sa.MetaData()


def key_of(*names: str | int | None) -> str:
    """A short stand-in for names, which may be longer than a database will index, sort or group by."""
    return blake2b(
        ascii([name if name is None else str(name) for name in names]).encode(), digest_size=16
    ).hexdigest()


def instance_key_of(task: TaskAttempt) -> str:
    return key_of(task.dag_id, task.task_id, task.run_id, task.map_index)


def _part_of_run() -> sa.ForeignKey:
    return sa.ForeignKey("drift_runs.history_id", ondelete="CASCADE")


runs = sa.Table(
    "drift_runs",
    metadata,
    sa.Column("history_id", Id, sa.Identity(), primary_key=True),
    sa.Column("check_name", ExactText, nullable=False),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("verdict", sa.String(16), nullable=False),
    sa.Column("checked_at", UtcTime, nullable=False),
    sa.Column("data_time", UtcTime, nullable=False),
    sa.Column("dag_id", ExactText),
    sa.Column("task_id", ExactText),
    sa.Column("run_id", ExactText),
    sa.Column("map_index", sa.Integer),
    sa.Column("try_number", sa.Integer),
    sa.Column("engine", ExactText),
    sa.Column("train_source", ExactText),
    sa.Column("test_source", ExactText),
    sa.Column("train_rows", sa.BigInteger),
    sa.Column("test_rows", sa.BigInteger),
    sa.Column("duration_seconds", sa.Double, nullable=False),
    sa.Column("package_version", sa.String(64), nullable=False),
    sa.Column("blocking_features", ExactText, nullable=False),
    sa.Column("policy", ExactText),
    sa.Column("details", ExactText, nullable=False),
    sa.Column("check_key", sa.String(32), nullable=False),
    sa.Column("instance_key", sa.String(32)),
    sa.Column("baseline_id", Id),
    sa.Column("waived_features", ExactText),
    sa.Column("unfit_reason", sa.String(64)),
    sa.Index("drift_runs_by_time", "check_key", "data_time", "history_id"),
    sa.Index("drift_runs_by_instance", "instance_key"),
    sa.Index("drift_runs_by_name", "check_name", **NAME_INDEX),
    sa.Index("drift_runs_by_dag", "dag_id", **NAME_INDEX),
    **TABLE_OPTIONS,
    **NEVER_REUSE_IDS,
)

# A run is the finish of the start that has its check_key, data_time and checked_at.
starts = sa.Table(
    "drift_starts",
    metadata,
    sa.Column("start_id", Id, sa.Identity(), primary_key=True),
    sa.Column("check_name", ExactText, nullable=False),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("checked_at", UtcTime, nullable=False),
    sa.Column("data_time", UtcTime, nullable=False),
    sa.Column("dag_id", ExactText),
    sa.Column("task_id", ExactText),
    sa.Column("run_id", ExactText),
    sa.Column("map_index", sa.Integer),
    sa.Column("try_number", sa.Integer),
    sa.Column("check_key", sa.String(32), nullable=False),
    sa.Column("instance_key", sa.String(32)),
    sa.Index("drift_starts_by_time", "check_key", "data_time"),
    sa.Index("drift_starts_by_instance", "instance_key"),
    **TABLE_OPTIONS,
    **NEVER_REUSE_IDS,
)

findings = sa.Table(
    "drift_findings",
    metadata,
    # PostgreSQL has no such foreign key, as it is slow to check. A run and its findings are written together.
    sa.Column("history_id", Id, _part_of_run(), primary_key=True),
    sa.Column("ordinal", sa.Integer, primary_key=True),
    sa.Column("feature", ExactText),
    sa.Column("other_feature", ExactText),
    sa.Column("segment_column", ExactText),
    sa.Column("segment_value", ExactText),
    sa.Column("measure", sa.String(64), nullable=False),
    sa.Column("value", sa.Double),
    sa.Column("ci_low", sa.Double),
    sa.Column("ci_high", sa.Double),
    sa.Column("p_value", sa.Double),
    sa.Column("error_bound", sa.Double),
    sa.Column("is_primary", sa.Boolean, nullable=False),
    sa.Column("magnitude", sa.String(16)),
    sa.Column("n_train", sa.BigInteger),
    sa.Column("n_test", sa.BigInteger),
    sa.Column("train_value", sa.Double),
    sa.Column("test_value", sa.Double),
    sa.Column("feature_kind", sa.String(16)),
    sa.Column("reason", sa.String(64)),
    sa.Column("message", ExactText, nullable=False),
    sa.Column("advice", ExactText),
    sa.Column("size", sa.Double),
    sa.Column("net_size", sa.Double),
    sa.Column("at_least", sa.String(16)),
    sa.Column("at_most", sa.String(16)),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("gated_value", sa.Double),
    sa.Column("direction", sa.String(16)),
    sa.Column("warn_at", sa.Double),
    sa.Column("block_at", sa.Double),
    sa.Column("series_key", sa.String(32), nullable=False),
    sa.Column("effective_rows", sa.BigInteger),
    sa.Column("novelty", sa.Double),
    sa.Column("precedent", ExactText),
    sa.Column("usual_low", sa.Double),
    sa.Column("usual_high", sa.Double),
    sa.Column("limit_origin", sa.String(16)),
    sa.Column("waived_until", sa.String(16)),
    sa.Column("waiver_reason", ExactText),
    sa.Index("drift_findings_by_feature", "feature", **NAME_INDEX),
    **TABLE_OPTIONS,
)

profiles = sa.Table(
    "drift_profiles",
    metadata,
    sa.Column("history_id", Id, _part_of_run(), primary_key=True),
    sa.Column("side", sa.String(16), primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("is_empty", sa.Boolean, nullable=False),
    sa.Column("content", Bytes, nullable=False),
    **TABLE_OPTIONS,
)

summaries = sa.Table(
    "drift_summaries",
    metadata,
    sa.Column("history_id", Id, _part_of_run(), primary_key=True),
    sa.Column("ordinal", sa.Integer, primary_key=True),
    sa.Column("side", sa.String(16), nullable=False),
    sa.Column("feature", ExactText, nullable=False),
    sa.Column("segment_column", ExactText),
    sa.Column("segment_value", ExactText),
    sa.Column("row_count", sa.BigInteger, nullable=False),
    sa.Column("missing", sa.BigInteger, nullable=False),
    *(sa.Column(name, sa.Double) for name in ("mean", "sd", "p05", "p25", "median", "p75", "p95")),
    sa.Column("bins", ExactText, nullable=False),
    **TABLE_OPTIONS,
)

overrides = sa.Table(
    "drift_overrides",
    metadata,
    sa.Column("override_id", Id, sa.Identity(), primary_key=True),
    sa.Column("history_id", Id, _part_of_run(), nullable=False),
    sa.Column("approved", sa.Boolean, nullable=False),
    sa.Column("decided_by", ExactText, nullable=False),
    sa.Column("decided_at", UtcTime, nullable=False),
    sa.Index("drift_overrides_by_run", "history_id"),
    **TABLE_OPTIONS,
)

# Rows are only added: the newest of a run counts, so one that is not `accepted` undoes the one before.
acceptances = sa.Table(
    "drift_acceptances",
    metadata,
    sa.Column("acceptance_id", Id, sa.Identity(), primary_key=True),
    sa.Column("history_id", Id, _part_of_run(), nullable=False),
    sa.Column("accepted", sa.Boolean, nullable=False),
    sa.Column("decided_by", ExactText, nullable=False),
    sa.Column("decided_at", UtcTime, nullable=False),
    sa.Column("reason", ExactText, nullable=False),
    sa.Index("drift_acceptances_by_run", "history_id"),
    **TABLE_OPTIONS,
)

pins = sa.Table(
    "drift_pins",
    metadata,
    sa.Column("check_key", sa.String(32), primary_key=True),
    # No cascade: a pinned run must not be deleted.
    sa.Column("history_id", Id, sa.ForeignKey("drift_runs.history_id"), nullable=False),
    sa.Column("pinned_at", UtcTime, nullable=False),
    sa.Column("pinned_by", ExactText),
    sa.Column("reason", ExactText),
    sa.Index("drift_pins_by_run", "history_id"),
    **TABLE_OPTIONS,
)
