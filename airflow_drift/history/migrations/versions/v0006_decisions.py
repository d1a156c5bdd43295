"""What each finding's decision rested on: the origin of its limit, its precedents, and its waiver."""

from typing import Any

import sqlalchemy as sa

from airflow_drift.history.migrations import steps
from airflow_drift.history.migrations.versions import v0005_starts as before
from airflow_drift.history.migrations.versions.v0004_views import OVERRIDE, RUN, WITH_OVERRIDE
from airflow_drift.history.sql_types import ExactText

revision = "0006"
down_revision = "0005"

COLUMNS: dict[str, sa.types.TypeEngine[Any]] = {
    "effective_rows": sa.BigInteger(),
    "novelty": sa.Double(),
    "precedent": ExactText(),
    "usual_low": sa.Double(),
    "usual_high": sa.Double(),
    "limit_origin": sa.String(16),
    "waived_until": sa.String(16),
    "waiver_reason": ExactText(),
}
DECISION = ", ".join(f"f.{name}" for name in COLUMNS)


def history() -> str:
    runs = f"FROM {before.attempts()} r {WITH_OVERRIDE} {before.WITH_FINDINGS}"
    return f"SELECT {RUN}, {before.finding()}, {OVERRIDE}, {DECISION} {runs}"


def latest() -> str:
    return before.latest().replace(OVERRIDE, f"{OVERRIDE}, {DECISION}")


def upgrade() -> None:
    for name, column_type in COLUMNS.items():
        steps.add_column("drift_findings", sa.Column(name, column_type))
    steps.replace_view("drift_history", history())
    steps.replace_view("drift_latest", latest())
