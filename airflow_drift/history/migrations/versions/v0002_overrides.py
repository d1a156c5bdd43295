"""People's decisions on runs."""

import sqlalchemy as sa

from airflow_drift.history.migrations import steps
from airflow_drift.history.sql_types import TABLE_OPTIONS, ExactText, Id, UtcTime

revision = "0002"
down_revision = "0001"

overrides = sa.Table(
    "drift_overrides",
    steps.runs_to_refer_to(),
    sa.Column("override_id", Id, sa.Identity(), primary_key=True),
    sa.Column("history_id", Id, sa.ForeignKey("drift_runs.history_id", ondelete="CASCADE"), nullable=False),
    sa.Column("approved", sa.Boolean, nullable=False),
    sa.Column("decided_by", ExactText, nullable=False),
    sa.Column("decided_at", UtcTime, nullable=False),
    sa.Index("drift_overrides_by_run", "history_id"),
    **TABLE_OPTIONS,
)


def upgrade() -> None:
    steps.create_table(overrides)
