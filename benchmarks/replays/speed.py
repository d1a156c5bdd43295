"""Print what a replay of 52 weeks costs, beside one check of that table: its last week against the rest."""

import argparse
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from benchmarks.peers import BENCH
from benchmarks.speed.__main__ import CLI, KeptPostgres
from benchmarks.speed.measuring import measure

WEEKS, FIRST_DAY, LAST_WEEK = 52, "2024-01-01", "2024-12-23"


def build(url, rows):
    """The speed benchmark's 50 columns, and a time with an index."""
    import adbc_driver_postgresql.dbapi
    import numpy as np
    import pyarrow as pa

    from benchmarks.speed.tables import features

    random, per_week = np.random.default_rng(0), rows // WEEKS
    with (
        adbc_driver_postgresql.dbapi.connect(url, autocommit=True) as connection,
        connection.cursor() as cursor,
    ):
        cursor.execute(f"DROP TABLE IF EXISTS weeks_{rows}")
        for week in range(WEEKS):
            seconds = week * 604_800 + np.sort(random.integers(604_800, size=per_week))
            at = pa.array(np.datetime64(FIRST_DAY, "us") + seconds.astype("timedelta64[s]"))
            batch = features(random, per_week).append_column("at", at)
            cursor.adbc_ingest(f"weeks_{rows}", batch, mode="create_append")
        cursor.executescript(f"CREATE INDEX ON weeks_{rows} (at)")
        cursor.executescript(f"VACUUM (FREEZE, ANALYZE) weeks_{rows}")


def add_arguments(parser):
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument(
        "--data", type=Path, default=BENCH / "replays" / "postgres", help="where the table is kept"
    )


@contextmanager
def served(data, rows):
    """The server's URL and the table's name."""
    table = f"weeks_{rows}"
    with KeptPostgres(data.resolve()).running() as server:
        if not (built := server.folder / f"{table}.built").exists():
            # In a process of its own, since a child's peak memory starts at that of its parent.
            code = f"from {__spec__.name} import build; build({server.url_for()!r}, {rows})"
            subprocess.run([sys.executable, "-c", code], check=True)
            built.touch()
        yield server.url(), table


def check_and_replay(url, table):
    common = ["--db", url, "--json"]
    train = ["--train", table, "--train-where", f"at < '{LAST_WEEK}'"]
    check = measure([CLI, "check", *common, *train, "--test", table, "--test-where", f"at >= '{LAST_WEEK}'"])
    return check, measure([CLI, "replay", *common, "--table", table, "--time", "at", "--period", "week"])


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.replays.speed", description=__doc__)
    add_arguments(parser)
    options = parser.parse_args()
    with served(options.data, options.rows) as (url, table):
        check, replay = check_and_replay(url, table)
    print("| Command | Time | Own CPU | Peak memory | Times one check |\n|---|--:|--:|--:|--:|")
    for title, run in (("check", check), (f"replay, {len(json.loads(replay.output)['runs'])} runs", replay)):
        sizes = f"{run.seconds:.1f} s | {run.cpu_seconds:.1f} s | {run.peak_bytes / 1e9:.2f} GB"
        print(f"| {title} | {sizes} | {run.seconds / check.seconds:.1f} |")


if __name__ == "__main__":
    main()
