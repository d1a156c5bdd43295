"""Pinned baselines."""

import sqlalchemy as sa

from airflow_drift.history.migrations import steps
from airflow_drift.history.sql_types import TABLE_OPTIONS, Id, UtcTime

revision = "0003"
down_revision = "0002"

pins = sa.Table(
    "drift_pins",
    steps.runs_to_refer_to(),
    sa.Column("check_key", sa.String(32), primary_key=True),
    # No cascade: a pinned run must not be deleted.
    sa.Column("history_id", Id, sa.ForeignKey("drift_runs.history_id"), nullable=False),
    sa.Column("pinned_at", UtcTime, nullable=False),
    sa.Index("drift_pins_by_run", "history_id"),
    **TABLE_OPTIONS,
)


def upgrade() -> None:
    steps.create_table(pins)
