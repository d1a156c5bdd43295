"""The drift_verdicts, drift_latest and drift_trend views, and overrides in drift_history."""

from airflow_drift.history.migrations import steps

revision = "0004"
down_revision = "0003"

RUN = """r.history_id, r.check_name, r.kind, r.verdict, r.checked_at, r.data_time,
       r.dag_id, r.task_id, r.run_id, r.map_index, r.try_number"""

FINDING = """f.feature, f.other_feature, f.segment_column, f.segment_value, f.measure,
       f.value, f.ci_low, f.ci_high, f.p_value, f.error_bound, f.is_primary, f.magnitude,
       f.gated_value, f.direction, f.warn_at, f.block_at, f.status, f.reason,
       f.n_train, f.n_test, f.train_value, f.test_value, f.message, f.advice, f.feature_kind"""

OVERRIDE = "o.approved AS override_approved, o.decided_by AS override_by, o.decided_at AS override_at"

WITH_OVERRIDE = """LEFT JOIN drift_overrides o ON o.history_id = r.history_id AND NOT EXISTS (
    SELECT 1 FROM drift_overrides newer
    WHERE newer.history_id = o.history_id AND newer.override_id > o.override_id
)"""

IS_LAST_ATTEMPT = """NOT EXISTS (
    SELECT 1 FROM drift_runs later
    WHERE later.instance_key = r.instance_key
      AND (later.checked_at, later.history_id) > (r.checked_at, r.history_id)
)"""

VERDICTS = f"""
SELECT {RUN}, r.train_rows, r.test_rows, r.engine, r.duration_seconds, {OVERRIDE}
FROM drift_runs r
{WITH_OVERRIDE}
WHERE {IS_LAST_ATTEMPT}
"""

HISTORY = f"""
SELECT {RUN}, {FINDING}, {OVERRIDE}
FROM drift_runs r
{WITH_OVERRIDE}
JOIN drift_findings f ON f.history_id = r.history_id
WHERE {IS_LAST_ATTEMPT}
"""

# Windows are partitioned by the keys, since a database may sort long text by its start alone, and by the
# names too, since only then can a filter on a name reach the indexes.
LATEST = f"""
SELECT {RUN}, {FINDING}, {OVERRIDE}
FROM (
    SELECT {RUN}, ROW_NUMBER() OVER (
        PARTITION BY r.check_key, r.check_name ORDER BY r.data_time DESC, r.history_id DESC
    ) AS place
    FROM drift_runs r
    WHERE {IS_LAST_ATTEMPT}
) r
{WITH_OVERRIDE}
JOIN drift_findings f ON f.history_id = r.history_id
WHERE r.place = 1
"""

SERIES = "check_key, series_key, check_name, feature, other_feature, segment_column, segment_value, measure"

TREND_COLUMNS = """verdict, checked_at, data_time, check_name, dag_id, task_id, run_id, map_index,
       feature, other_feature, segment_column, segment_value, measure, is_primary,
       value, gated_value, warn_at, block_at, status, train_value, test_value, message"""

# A streak is numbered by the changes of status before it. One window a level, or SQLite would filter last.
TREND = f"""
SELECT history_id, {TREND_COLUMNS}, previous_value, previous_status,
       ROW_NUMBER() OVER same_streak AS streak,
       FIRST_VALUE(data_time) OVER same_streak AS streak_since
FROM (
    SELECT paired.*, SUM(CASE WHEN status = previous_status THEN 0 ELSE 1 END) OVER (
        PARTITION BY {SERIES} ORDER BY data_time, history_id ROWS UNBOUNDED PRECEDING
    ) AS streak_id
    FROM (
        SELECT r.history_id, {TREND_COLUMNS}, check_key, series_key,
               LAG(value) OVER same_series AS previous_value,
               LAG(status) OVER same_series AS previous_status
        FROM drift_runs r
        JOIN drift_findings f ON f.history_id = r.history_id
        WHERE {IS_LAST_ATTEMPT}
        WINDOW same_series AS (PARTITION BY {SERIES} ORDER BY data_time, r.history_id)
    ) paired
) numbered
WINDOW same_streak AS (PARTITION BY {SERIES}, streak_id ORDER BY data_time, history_id)
"""


def upgrade() -> None:
    steps.replace_view("drift_verdicts", VERDICTS)
    steps.replace_view("drift_history", HISTORY)
    steps.replace_view("drift_latest", LATEST)
    steps.replace_view("drift_trend", TREND)
