"""No foreign key on PostgreSQL's findings. It was checked row by row, in nearly half the time of a save."""

from alembic import op

from airflow_drift.history.migrations import steps

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        steps.drop_foreign_key("drift_findings", to="drift_runs")
