"""Accepted runs, who pinned a run and why, and what choosing a baseline must know without the findings."""

import json
from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from airflow_drift.history.migrations import steps
from airflow_drift.history.migrations.versions import v0005_starts as before
from airflow_drift.history.migrations.versions.v0004_views import OVERRIDE, RUN, WITH_OVERRIDE
from airflow_drift.history.migrations.versions.v0006_decisions import DECISION
from airflow_drift.history.sql_types import TABLE_OPTIONS, ExactText, Id, UtcTime

revision = "0007"
down_revision = "0006"

acceptances = sa.Table(
    "drift_acceptances",
    steps.runs_to_refer_to(),
    sa.Column("acceptance_id", Id, sa.Identity(), primary_key=True),
    sa.Column("history_id", Id, sa.ForeignKey("drift_runs.history_id", ondelete="CASCADE"), nullable=False),
    sa.Column("accepted", sa.Boolean, nullable=False),
    sa.Column("decided_by", ExactText, nullable=False),
    sa.Column("decided_at", UtcTime, nullable=False),
    sa.Column("reason", ExactText, nullable=False),
    sa.Index("drift_acceptances_by_run", "history_id"),
    **TABLE_OPTIONS,
)

COLUMNS: dict[str, dict[str, sa.types.TypeEngine[Any]]] = {
    "drift_runs": {"baseline_id": Id, "waived_features": ExactText(), "unfit_reason": sa.String(64)},
    "drift_pins": {"pinned_by": ExactText(), "reason": ExactText()},
}

ACCEPTANCE = """a.decided_by AS accepted_by, a.decided_at AS accepted_at, a.reason AS accepted_reason,
       whole.baseline_id"""

WITH_ACCEPTANCE = """LEFT JOIN drift_acceptances a
ON a.history_id = r.history_id AND a.accepted AND NOT EXISTS (
    SELECT 1 FROM drift_acceptances newer
    WHERE newer.history_id = a.history_id AND newer.acceptance_id > a.acceptance_id
)
LEFT JOIN drift_runs whole ON whole.history_id = r.history_id"""


def verdicts() -> str:
    return f"""
SELECT {RUN}, r.train_rows, r.test_rows, r.engine, r.duration_seconds, {OVERRIDE}, {ACCEPTANCE},
       p.pinned_by, p.pinned_at, p.reason AS pinned_reason
FROM {before.attempts()} r {WITH_OVERRIDE} {WITH_ACCEPTANCE}
LEFT JOIN drift_pins p ON p.history_id = r.history_id
"""


def history() -> str:
    runs = f"FROM {before.attempts()} r {WITH_OVERRIDE} {WITH_ACCEPTANCE} {before.WITH_FINDINGS}"
    return f"SELECT {RUN}, {before.finding()}, {OVERRIDE}, {DECISION}, {ACCEPTANCE} {runs}"


def latest() -> str:
    return (
        before.latest()
        .replace(OVERRIDE, f"{OVERRIDE}, {DECISION}, {ACCEPTANCE}")
        .replace(WITH_OVERRIDE, f"{WITH_OVERRIDE} {WITH_ACCEPTANCE}")
        .replace("COALESCE(o.approved,", "COALESCE(a.accepted, o.approved,")
    )


def upgrade() -> None:
    steps.create_table(acceptances)
    steps.grant_as_on_runs(acceptances)
    for table, columns in COLUMNS.items():
        for name, column_type in columns.items():
            steps.add_column(table, sa.Column(name, column_type))
    _fill_in_earlier_runs()
    steps.replace_view("drift_verdicts", verdicts())
    steps.replace_view("drift_history", history())
    steps.replace_view("drift_latest", latest())


def _fill_in_earlier_runs() -> None:
    with_baseline = "SELECT history_id, details FROM drift_runs WHERE details LIKE '{\"baseline_id\"%'"
    for history_id, details in steps.execute(with_baseline).all():
        _set(history_id, "baseline_id", json.loads(details)["baseline_id"])
    waived: dict[int, set[str]] = defaultdict(set)
    for history_id, *names in steps.execute(
        "SELECT history_id, COALESCE(feature, measure), other_feature"
        " FROM drift_findings WHERE status = 'waived'"
    ):
        waived[history_id].update(filter(None, names))
    for history_id, features in waived.items():
        _set(history_id, "waived_features", json.dumps(sorted(features), ensure_ascii=False))


def _set(history_id: int, column: str, value: object) -> None:
    steps.execute(
        f"UPDATE drift_runs SET {column} = :value WHERE history_id = :id", value=value, id=history_id
    )
