"""Runs the default drift check with each engine, at several sizes, and prints a table."""

import argparse
import tempfile
import time
from contextlib import contextmanager

from airflow_drift import compare
from benchmarks.pushdown.tables import build
from tests.support.databases import SampleDatabase
from tests.support.databases_engines import Recorder, counting_fetches
from tests.support.servers import PostgresServer, TrinoServer
from tests.support.spark import SparkServer

ROWS = {
    "duckdb": (1_000_000, 10_000_000),
    "postgres": (100_000, 1_000_000),
    "spark": (100_000, 1_000_000, 10_000_000),
    "trino": (100_000, 500_000, 1_000_000, 2_000_000),
}
_WARM_UP_ROWS = 20_000
COLUMNS = 5
SERVERS = {
    "trino": lambda: TrinoServer(heap_gb=6, is_short_lived=False),
    "spark": lambda: SparkServer(is_short_lived=False),
    "postgres": PostgresServer,
}


@contextmanager
def empty_database(name):
    if name == "duckdb":
        with tempfile.TemporaryDirectory() as folder:
            yield SampleDatabase(name, f"duckdb:///{folder}/sides.duckdb")
    else:
        with SERVERS[name]() as server:
            yield SampleDatabase(name, server.create_database())


def measure(database, rows, engine):
    monitor, start = Recorder(), time.perf_counter()
    with counting_fetches() as values:
        report = compare("train", "test", db=database.url, engine=engine, monitor=monitor)
    seconds = time.perf_counter() - start
    fetched = sum(values) if engine == "pushdown" else 2 * rows * COLUMNS
    bound = max(each.error_bound or 0 for each in report.findings if each.measure in ("cliffs_delta", "ks"))
    return f"{seconds:.1f}", len(monitor.statements), f"{fetched:,}", f"{bound:.5f}", report.verdict


def show(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pushdown", description=__doc__)
    parser.add_argument("--databases", nargs="+", choices=list(ROWS), default=list(ROWS))
    parser.add_argument(
        "--engines", nargs="+", choices=["pushdown", "stream"], default=["pushdown", "stream"]
    )
    parser.add_argument("--scale", type=float, default=1, help="a factor on the number of rows")
    options = parser.parse_args()

    headings = (
        "Database",
        "Rows a side",
        "Engine",
        "Seconds",
        "Queries",
        "Values fetched",
        "Largest bound",
        "Verdict",
    )
    show(*headings)
    show(*["---"] * len(headings))
    for name in options.databases:
        with empty_database(name) as database:
            build(database, _WARM_UP_ROWS)
            for engine in options.engines:  # A server on the JVM is slow until it has compiled itself.
                measure(database, _WARM_UP_ROWS, engine)
            for size in ROWS[name]:
                rows = max(1, round(size * options.scale / 1000)) * 1000
                build(database, rows)
                for engine in options.engines:
                    show(name, f"{rows:,}", engine, *measure(database, rows, engine))


if __name__ == "__main__":
    main()
