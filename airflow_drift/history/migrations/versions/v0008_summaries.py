"""What each feature looked like, for SQL: drift_stats, drift_bins and drift_feature_trend."""

import sqlalchemy as sa
from alembic import op

from airflow_drift.history.migrations import steps
from airflow_drift.history.migrations.versions.v0005_starts import attempts
from airflow_drift.history.sql_types import TABLE_OPTIONS, ExactText, Id

revision = "0008"
down_revision = "0007"

FIGURES = ("mean", "sd", "p05", "p25", "median", "p75", "p95")

summaries = sa.Table(
    "drift_summaries",
    steps.runs_to_refer_to(),
    sa.Column("history_id", Id, sa.ForeignKey("drift_runs.history_id", ondelete="CASCADE"), primary_key=True),
    sa.Column("ordinal", sa.Integer, primary_key=True),
    sa.Column("side", sa.String(16), nullable=False),
    sa.Column("feature", ExactText, nullable=False),
    sa.Column("segment_column", ExactText),
    sa.Column("segment_value", ExactText),
    sa.Column("row_count", sa.BigInteger, nullable=False),
    sa.Column("missing", sa.BigInteger, nullable=False),
    *(sa.Column(name, sa.Double) for name in FIGURES),
    sa.Column("bins", ExactText, nullable=False),
    **TABLE_OPTIONS,
)

PLACE = (
    "r.history_id, r.check_name, r.verdict, r.data_time, s.side, s.feature, s.segment_column, s.segment_value"
)

# Each bin is the JSON list [rows, low, high, level]: a row for each would take five times the room.
_ON_MYSQL = (
    "b.low, b.high, b.level, b.row_count",
    """JOIN JSON_TABLE(s.bins, '$[*]' COLUMNS (
        row_count BIGINT PATH '$[0]', low DOUBLE PATH '$[1]', high DOUBLE PATH '$[2]',
        level LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin PATH '$[3]')) b""",
)
BINS = {
    "sqlite": (
        """json_extract(b.value, '$[1]') AS low, json_extract(b.value, '$[2]') AS high,
        json_extract(b.value, '$[3]') AS level, json_extract(b.value, '$[0]') AS row_count""",
        "JOIN json_each(s.bins) b",
    ),
    "postgresql": (
        """CAST(b ->> 1 AS double precision) AS low, CAST(b ->> 2 AS double precision) AS high,
        b ->> 3 AS level, CAST(b ->> 0 AS bigint) AS row_count""",
        "CROSS JOIN json_array_elements(CAST(s.bins AS json)) b",
    ),
    "mysql": _ON_MYSQL,
    "mariadb": _ON_MYSQL,
}

STATUSES = ("block", "waived", "inconclusive", "warn", "usual", "pass", "info", "skipped")
FEATURE = "check_key, check_name, feature, segment_column, segment_value"


def feature_trend() -> str:
    """A spell of flagged runs is numbered by the calm ones before it."""
    ranks = " ".join(f"WHEN '{status}' THEN {rank}" for rank, status in enumerate(STATUSES))
    names = " ".join(f"WHEN {rank} THEN {steps.varchar(status, 16)}" for rank, status in enumerate(STATUSES))
    is_flagged = f"worst <= {STATUSES.index('warn')}"
    return f"""
SELECT history_id, check_name, verdict, data_time, feature, segment_column, segment_value,
       CASE worst {names} END AS status, effect, share_of_limit,
       MIN(CASE WHEN {is_flagged} THEN data_time END) OVER spell AS flagged_since,
       COUNT(CASE WHEN {is_flagged} THEN 1 END) OVER spell AS flagged_runs
FROM (
    SELECT by_run.*, SUM(CASE WHEN {is_flagged} THEN 0 ELSE 1 END) OVER (
        PARTITION BY {FEATURE} ORDER BY data_time, checked_at, history_id ROWS UNBOUNDED PRECEDING
    ) AS calm_runs
    FROM (
        SELECT r.history_id, verdict, data_time, checked_at, {FEATURE}, MIN(CASE status {ranks} END) AS worst,
               MAX(CASE WHEN measure IN ('ks', 'total_variation') THEN value END) AS effect,
               MAX(CASE WHEN direction = 'above' AND block_at > 0 AND measure <> 'odds_ratio'
                   THEN gated_value / block_at END) AS share_of_limit
        FROM {attempts()} r
        JOIN drift_findings f ON f.history_id = r.history_id
        WHERE feature IS NOT NULL
        GROUP BY r.history_id, verdict, data_time, checked_at, {FEATURE}
    ) by_run
) numbered
WINDOW spell AS (
    PARTITION BY {FEATURE}, calm_runs ORDER BY data_time, checked_at, history_id ROWS UNBOUNDED PRECEDING
)
"""


def upgrade() -> None:
    steps.create_table(summaries)
    steps.grant_as_on_runs(summaries)
    of_runs = f"FROM {attempts()} r JOIN drift_summaries s ON s.history_id = r.history_id"
    figures = ", ".join(f"s.{name}" for name in ("row_count", "missing", *FIGURES))
    steps.replace_view("drift_stats", f"SELECT {PLACE}, {figures} {of_runs}")
    columns, each_bin = BINS[op.get_bind().dialect.name]
    steps.replace_view("drift_bins", f"SELECT {PLACE}, {columns} {of_runs} {each_bin}")
    steps.replace_view("drift_feature_trend", feature_trend())
