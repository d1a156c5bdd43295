"""Fill a history on a private PostgreSQL, then print the time and the plan of each common question."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable

import sqlalchemy as sa

from airflow_drift.history import History
from airflow_drift.history.schema import key_of
from tests.support.servers import PostgresServer

FEATURES = 50
MEASURES = 10

# The checks take turns, once a day each, as they would in use. Every tenth day's run is retried the next.
FILL_RUNS = """
INSERT INTO drift_runs (check_name, check_key, kind, verdict, checked_at, data_time, dag_id, task_id, run_id,
                        map_index, try_number, instance_key, duration_seconds, package_version,
                        blocking_features, details)
SELECT name, key, 'drift', 'pass', start + day * interval '1 day', start + (day - retry) * interval '1 day',
       name, 'gate', 'day_' || day - retry, -1, 1 + retry, md5(name || '/' || day - retry), 1, '0', '[]', '{}'
FROM generate_series(1, :days) day,
     unnest(CAST(:names AS text[]), CAST(:keys AS text[])) checks (name, key),
     CAST('1990-01-01 00:00Z' AS timestamptz) start,
     CAST(day % 10 = 0 AS integer) retry
ORDER BY day, name
"""

FILL_FINDINGS = f"""
INSERT INTO drift_findings (history_id, ordinal, feature, measure, series_key, value, ci_low, ci_high,
                            p_value, is_primary, n_train, n_test, train_value, test_value, message, size,
                            status, gated_value, direction, warn_at, block_at)
SELECT history_id, n, 'feature_' || n / {MEASURES}, 'measure_' || n % {MEASURES}, md5(CAST(n AS text)),
       random(), random(), random(), random(), n % {MEASURES} = 0, 1000, 1000, random(), random(),
       'median 31.5 -> 32.25, 1st to 99th percentile 2 to 80', random(),
       CASE WHEN random() < 0.05 THEN 'warn' ELSE 'pass' END, random(), 'above', 0.2, 0.5
FROM (SELECT history_id FROM drift_runs ORDER BY history_id OFFSET 0) runs,
     LATERAL generate_series(0 * history_id, {FEATURES * MEASURES - 1}) n
"""

ONE_FEATURE = "SELECT * FROM drift_trend WHERE check_name = 'check_0' AND feature = 'feature_7'"
QUESTIONS = {
    "A check's latest state": "SELECT * FROM drift_latest WHERE check_name = 'check_0'",
    "Every check's latest state": "SELECT * FROM drift_latest",
    "One feature's trend, one measure": f"{ONE_FEATURE} AND measure = 'measure_0' ORDER BY data_time",
    "One feature's trend, every measure": f"{ONE_FEATURE} ORDER BY data_time",
    "One DAG run's findings": "SELECT * FROM drift_history WHERE dag_id = 'check_0' AND run_id = 'day_1'",
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--findings", type=int, default=5_000_000)
    parser.add_argument("--checks", type=int, default=10)
    options = parser.parse_args()

    with PostgresServer() as server, History(server.url()) as history:
        history.prepare()
        engine = sa.create_engine(server.url(), isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
        with engine.connect() as connection:
            fill(connection, options.findings, options.checks)
            answers = [ask(connection, title, query) for title, query in QUESTIONS.items()]
        calls = {
            "History.latest": lambda: history.latest("check_0"),
            "History.checks": history.checks,
            "History.trend, 30 runs": lambda: history.trend("check_0"),
        }
        timed = [f"| {title} | {median_ms(call):,.0f} | | |" for title, call in calls.items()]

    print("\n| Question | ms, median of 5 | Rows | Findings read by |\n|---|---|---|---|")
    print(*(line for line, _ in answers), *timed, sep="\n")
    return 0 if all(uses_index for _, uses_index in answers) else 1


def fill(connection: sa.Connection, findings: int, checks: int) -> None:
    days = max(1, findings // (checks * FEATURES * MEASURES))
    names = [f"check_{number}" for number in range(checks)]
    print(f"Storing {days:,} runs for each of {checks} checks. Five million findings take a few minutes.")
    connection.execute(sa.text(FILL_RUNS), {"days": days, "names": names, "keys": list(map(key_of, names))})
    connection.execute(sa.text("SELECT setseed(0)"))
    stored = connection.execute(sa.text(FILL_FINDINGS)).rowcount
    connection.execute(sa.text("VACUUM ANALYZE"))
    size = connection.scalar(sa.text("SELECT pg_size_pretty(pg_total_relation_size('drift_findings'))"))
    print(f"{stored:,} findings, {size}, PostgreSQL {connection.scalar(sa.text('SHOW server_version'))}")


def ask(connection: sa.Connection, title: str, query: str) -> tuple[str, bool]:
    """Print a query's plan. Return its line of the table, and whether it found the findings by an index."""
    plan = "\n".join(connection.scalars(sa.text(f"EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) {query}")))
    print(f"\n{title}\n{query}\n{plan}")
    uses_index = "Seq Scan on drift_findings" not in plan
    rows = connection.execute(sa.text(query)).rowcount
    ms = median_ms(lambda: connection.execute(sa.text(query)).all())
    return f"| {title} | {ms:,.0f} | {rows:,} | {'index' if uses_index else 'FULL SCAN'} |", uses_index


def median_ms(call: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


if __name__ == "__main__":
    sys.exit(main())
