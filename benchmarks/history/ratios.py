"""Print what a history, a baseline's window and a replay cost, each beside what it is held against."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from airflow_drift import Baseline, Table, compare
from airflow_drift.history import History
from benchmarks.replays import speed
from benchmarks.speed.tables import features
from tests.support.servers import MariaDbServer, PostgresServer

RELEASE = "be80eb1"
ROOT = Path(__file__).parents[2]
WINDOW = 12
REPEATS = 3


def saving(folder, options):
    archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=ROOT, check=True, capture_output=True)
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    seconds = []
    with PostgresServer() as postgres, MariaDbServer() as mariadb:
        for source in (folder / "src", ROOT) * REPEATS:
            urls = [
                f"sqlite:///{folder}/saved_{len(seconds)}.db",
                postgres.create_database(),
                mariadb.create_database(),
            ]
            command = [sys.executable, "-P", Path(__file__).with_name("saving.py"), *urls]
            output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(source)})
            seconds.append(json.loads(output))
    for database, *timings in zip(("SQLite", "PostgreSQL", "MariaDB"), *seconds, strict=True):
        before, now = median(timings[::2]), median(timings[1::2])
        show_ratio(f"Saving 100,000 findings in {database}: 0.1.0, over today", before, now, "4 or more")


def size(folder, options):
    path = folder / "wide.db"
    with History(f"sqlite:///{path}", create=True) as history:
        run = compare(*(made_up(seed, 160, 40) for seed in (0, 1)), name="wide", history=history)
        repeat(history, run, range(1, 12))
    print(
        f"| Twelve runs of 2,000 rows by 200 features | {path.stat().st_size / 1e6:.1f} MB | | under 20 MB |"
    )


def year(folder, options):
    """One feature has moved, so that the past is looked into."""
    first, today = made_up(0, 16, 4), made_up(1, 16, 4)
    today = today.set_column(0, "n0", pa.array(today["n0"].to_numpy() + 10))
    with History(f"sqlite:///{folder}/year.db", create=True) as history:
        check = partial(compare, Baseline("daily", window=WINDOW), name="daily", history=history)
        run, stored, took = check(first, data_time=day(0)), 1, {}
        for days in (WINDOW, 60, 365):
            repeat(history, run, range(stored, days))
            stored, took[days] = (
                days,
                min(timed(partial(check, today, data_time=day(days))) for _ in range(3)),
            )
    show_ratio("A check after 365 daily runs, over one after 60", took[365], took[60], "about 1")
    show_ratio("The same, over one after 12, which has less past to read", took[365], took[WINDOW], "")


def window(folder, options):
    """Measuring costs much the same however large a day is, so the ratio grows with its rows."""
    for rows in (options.rows, options.rows * 13 // 4):
        with (
            speed.served(options.data, rows) as (url, table),
            History(f"sqlite:///{folder}/{rows}.db", create=True) as history,
        ):
            times = window_and_rows(partial(compare, db=url, history=history), table)
        show_ratio(f"Reading {WINDOW} days of {rows // 13:,} rows again, over a window", *times, "5 or more")


def window_and_rows(check, table):
    """Four weeks of the replay's table stand for a day. Neither time includes the imports."""

    def days(first, end):
        return Table(table, where=f"at >= '{day(28 * first):%F}' AND at < '{day(28 * end):%F}'")

    baseline, today = Baseline("daily", window=WINDOW), days(WINDOW, WINDOW + 1)
    for number in range(WINDOW):
        check(baseline, days(number, number + 1), name="daily", data_time=day(number))
    read, merged = [], []
    for attempt in range(REPEATS):
        read.append(timed(partial(check, days(0, WINDOW), today, name=f"read again {attempt}")))
        # Each is for an earlier time than the last, so that none becomes the baseline of the next.
        merged.append(
            timed(partial(check, baseline, today, name="daily", data_time=day(WINDOW + REPEATS - attempt)))
        )
    return median(read), median(merged)


def replay(folder, options):
    with speed.served(options.data, options.rows) as served:
        pairs = [speed.check_and_replay(*served) for _ in range(REPEATS)]
    check, replayed = (
        median([(run.seconds, run.cpu_seconds) for run in runs]) for runs in zip(*pairs, strict=True)
    )
    show_ratio("A replay of 52 weeks, over one check of the table", replayed, check, "3 or less")


def made_up(seed, numeric, text):
    return pa.Table.from_batches([features(np.random.default_rng(seed), 2000, numeric, text)])


def day(number):
    return datetime.fromisoformat(speed.FIRST_DAY).replace(tzinfo=UTC) + timedelta(number)


def repeat(history, run, days):
    """Copies of one run cost as much to keep and to read as new ones, and far less to make."""
    for number in days:
        history.save(replace(run, data_time=day(number)))


def timed(call):
    started, cpu = time.perf_counter(), time.process_time()
    call()
    return time.perf_counter() - started, time.process_time() - cpu


def median(timings):
    return sorted(timings)[len(timings) // 2]


def show_ratio(title, one, other, goal):
    cells = (f"{a:.2f} s / {b:.2f} s = {a / b:.1f}" for a, b in zip(one, other, strict=True))
    print(f"| {title} | {' | '.join(cells)} | {goal} |", flush=True)


def main():
    parts = {part.__name__: part for part in (saving, size, year, window, replay)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.history.ratios", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    speed.add_arguments(parser)
    options = parser.parse_args()
    print("| What | Measured | By own CPU | Goal |\n|---|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only:
            parts[name](Path(folder), options)


if __name__ == "__main__":
    main()
