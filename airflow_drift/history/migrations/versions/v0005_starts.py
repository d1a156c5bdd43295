"""Runs that started and have not finished, and views in which neither they nor a shared name hide a block."""

import sqlalchemy as sa

from airflow_drift.history.migrations import steps
from airflow_drift.history.migrations.versions.v0004_views import (
    OVERRIDE,
    RUN,
    SERIES,
    TREND_COLUMNS,
    WITH_OVERRIDE,
)
from airflow_drift.history.sql_types import NEVER_REUSE_IDS, TABLE_OPTIONS, ExactText, Id, UtcTime

revision = "0005"
down_revision = "0004"

starts = sa.Table(
    "drift_starts",
    sa.MetaData(),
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


def attempts() -> str:
    """Each task instance's last attempt. One that has not finished is an error, with a negative id."""
    shared = (
        "check_name, kind, checked_at, data_time, dag_id, task_id, run_id, map_index, try_number, check_key"
    )
    return f"""(
    SELECT history_id, verdict, {shared}, train_rows, test_rows, engine, duration_seconds
    FROM drift_runs r
    WHERE NOT EXISTS (
        SELECT 1 FROM drift_runs later
        WHERE later.instance_key = r.instance_key
          AND (later.checked_at, later.history_id) > (r.checked_at, r.history_id)
    ) AND {none_later("drift_starts")}
    UNION ALL
    SELECT -start_id, {steps.varchar("error", 16)}, {shared}, NULL, NULL, NULL, NULL
    FROM drift_starts r
    WHERE NOT EXISTS (
        SELECT 1 FROM drift_runs finish
        WHERE finish.check_key = r.check_key
          AND finish.data_time = r.data_time
          AND finish.checked_at = r.checked_at
    ) AND {none_later("drift_runs")} AND {none_later("drift_starts")}
)"""


def none_later(table: str) -> str:
    return f"""NOT EXISTS (
        SELECT 1 FROM {table} later
        WHERE later.instance_key = r.instance_key AND later.checked_at > r.checked_at
    )"""


def finding() -> str:
    """The columns of a finding, with the one finding of a run that has not finished filled in."""
    return f"""f.feature, f.other_feature, f.segment_column, f.segment_value,
       COALESCE(f.measure, {steps.varchar("error", 64)}) AS measure,
       f.value, f.ci_low, f.ci_high, f.p_value, f.error_bound, COALESCE(f.is_primary, FALSE) AS is_primary,
       f.magnitude, f.gated_value, f.direction, f.warn_at, f.block_at,
       COALESCE(f.status, {steps.varchar("block", 16)}) AS status,
       CASE WHEN r.history_id < 0 THEN {steps.varchar("unfinished", 64)} ELSE f.reason END AS reason,
       f.n_train, f.n_test, f.train_value, f.test_value,
       COALESCE(f.message, 'The check has no verdict. It is still running, or it was killed.') AS message,
       f.advice, f.feature_kind"""


WITH_FINDINGS = "LEFT JOIN drift_findings f ON f.history_id = r.history_id"
NEWEST_FIRST = "r.data_time DESC, r.checked_at DESC, r.history_id DESC"


def latest() -> str:
    """Each check's newest run, and the last one of any other task of that name unless it let the data by."""
    return f"""
SELECT {RUN}, {finding()}, {OVERRIDE}
FROM (
    SELECT {RUN},
           ROW_NUMBER() OVER (PARTITION BY r.check_key, r.check_name ORDER BY {NEWEST_FIRST}) AS place,
           ROW_NUMBER() OVER same_task AS place_in_task,
           FIRST_VALUE(r.run_id) OVER same_task AS last_run_id
    FROM {attempts()} r
    WINDOW same_task AS (PARTITION BY r.check_key, r.check_name, r.dag_id, r.task_id ORDER BY {NEWEST_FIRST})
) r
{WITH_OVERRIDE}
{WITH_FINDINGS}
WHERE (r.place_in_task = 1 OR r.run_id = r.last_run_id)
  AND (r.place = 1 OR NOT COALESCE(o.approved, r.verdict IN ('pass', 'warn')))
"""


def trend() -> str:
    return f"""
SELECT history_id, {TREND_COLUMNS}, previous_value, previous_status,
       ROW_NUMBER() OVER same_streak AS streak,
       FIRST_VALUE(data_time) OVER same_streak AS streak_since
FROM (
    SELECT paired.*, SUM(CASE WHEN status = previous_status THEN 0 ELSE 1 END) OVER (
        PARTITION BY {SERIES} ORDER BY data_time, checked_at, history_id ROWS UNBOUNDED PRECEDING
    ) AS streak_id
    FROM (
        SELECT history_id, {TREND_COLUMNS}, check_key, series_key,
               LAG(value) OVER same_series AS previous_value,
               LAG(status) OVER same_series AS previous_status
        FROM (SELECT {RUN}, {finding()}, r.check_key, f.series_key FROM {attempts()} r {WITH_FINDINGS}) found
        WINDOW same_series AS (PARTITION BY {SERIES} ORDER BY data_time, checked_at, history_id)
    ) paired
) numbered
WINDOW same_streak AS (PARTITION BY {SERIES}, streak_id ORDER BY data_time, checked_at, history_id)
"""


def upgrade() -> None:
    steps.create_table(starts)
    steps.grant_as_on_runs(starts)
    runs = f"FROM {attempts()} r {WITH_OVERRIDE}"
    steps.replace_view(
        "drift_verdicts",
        f"SELECT {RUN}, r.train_rows, r.test_rows, r.engine, r.duration_seconds, {OVERRIDE} {runs}",
    )
    steps.replace_view("drift_history", f"SELECT {RUN}, {finding()}, {OVERRIDE} {runs} {WITH_FINDINGS}")
    steps.replace_view("drift_latest", latest())
    steps.replace_view("drift_trend", trend())
