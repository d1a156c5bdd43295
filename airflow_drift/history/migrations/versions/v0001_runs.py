"""Runs, their findings and profiles, and the drift_history view."""

import sqlalchemy as sa

from airflow_drift.history.migrations import steps
from airflow_drift.history.sql_types import (
    NAME_INDEX,
    NEVER_REUSE_IDS,
    TABLE_OPTIONS,
    Bytes,
    ExactText,
    Id,
    UtcTime,
)

revision = "0001"
down_revision = None

metadata = sa.MetaData()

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
    sa.Index("drift_runs_by_time", "check_key", "data_time", "history_id"),
    sa.Index("drift_runs_by_instance", "instance_key"),
    sa.Index("drift_runs_by_name", "check_name", **NAME_INDEX),
    sa.Index("drift_runs_by_dag", "dag_id", **NAME_INDEX),
    **TABLE_OPTIONS,
    **NEVER_REUSE_IDS,
)

findings = sa.Table(
    "drift_findings",
    metadata,
    sa.Column("history_id", Id, sa.ForeignKey(runs.c.history_id, ondelete="CASCADE"), primary_key=True),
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
    sa.Index("drift_findings_by_feature", "feature", **NAME_INDEX),
    **TABLE_OPTIONS,
)

profiles = sa.Table(
    "drift_profiles",
    metadata,
    sa.Column("history_id", Id, sa.ForeignKey(runs.c.history_id, ondelete="CASCADE"), primary_key=True),
    sa.Column("side", sa.String(16), primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("is_empty", sa.Boolean, nullable=False),
    sa.Column("content", Bytes, nullable=False),
    **TABLE_OPTIONS,
)

HISTORY = """
SELECT r.history_id, r.check_name, r.kind, r.verdict, r.checked_at, r.data_time,
       r.dag_id, r.task_id, r.run_id, r.map_index, r.try_number,
       f.feature, f.other_feature, f.segment_column, f.segment_value, f.measure,
       f.value, f.ci_low, f.ci_high, f.p_value, f.error_bound, f.is_primary, f.magnitude,
       f.gated_value, f.direction, f.warn_at, f.block_at, f.status, f.reason,
       f.n_train, f.n_test, f.train_value, f.test_value, f.message, f.advice, f.feature_kind
FROM drift_runs r
JOIN drift_findings f ON f.history_id = r.history_id
WHERE NOT EXISTS (
    SELECT 1 FROM drift_runs later
    WHERE later.instance_key = r.instance_key
      AND (later.checked_at, later.history_id) > (r.checked_at, r.history_id)
)
"""


def upgrade() -> None:
    for table in (runs, findings, profiles):
        steps.create_table(table)
    steps.replace_view("drift_history", HISTORY)
