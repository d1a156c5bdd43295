"""The benchmark's tables. Train and test come from one distribution, so a correct check passes.

Run as a process of its own, since a child's peak memory starts at that of the process that launched it.
"""

import sys
from collections.abc import Callable, Iterator

import adbc_driver_postgresql.dbapi
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

_BATCH_ROWS = 100_000
_WEEKS = 26
_FIRST_MONDAY = np.datetime64("2024-01-01", "us")
_LEVELS = (2, 3, 5, 8, 12, 20, 30, 50, 100, 200)
_FAMILIES: tuple[Callable[[np.random.Generator, int], np.ndarray], ...] = (
    lambda random, rows: random.normal(50, 10, rows),
    lambda random, rows: random.lognormal(0, 1, rows),
    lambda random, rows: random.poisson(4, rows).astype(np.int32),
    lambda random, rows: random.exponential(1, rows) * (random.random(rows) > 0.7),
    lambda random, rows: random.uniform(0, 1, rows),
    lambda random, rows: random.standard_t(3, rows),
)


def features(random: np.random.Generator, rows: int, numeric: int = 40, text: int = 10) -> pa.RecordBatch:
    """Numeric columns of six families, every fifth 5% NULL, and text columns of 2 to 200 levels."""
    columns = {}
    for index in range(numeric):
        missing = random.random(rows) < 0.05 if index % 5 == 4 else None
        columns[f"n{index}"] = pa.array(_FAMILIES[index % len(_FAMILIES)](random, rows), mask=missing)
    for index in range(text):
        levels = pa.array([f"level_{level}" for level in range(_LEVELS[index % len(_LEVELS)])])
        columns[f"t{index}"] = levels.take(random.integers(len(levels), size=rows))
    return pa.record_batch(columns)


def predictions(random: np.random.Generator, rows: int) -> pa.RecordBatch:
    """A calibrated binary classifier."""
    score = 1 / (1 + np.exp(-random.normal(-1, 2, rows)))
    return pa.record_batch({"label": (random.random(rows) < score).astype(np.int32), "score": score})


def _batches(shape: str, side: str, rows: int) -> Iterator[pa.RecordBatch]:
    place = ["train", "test"].index(side)
    random = np.random.default_rng(place)
    for start in range(0, rows, _BATCH_ROWS):
        batch = (predictions if shape == "predictions" else features)(random, min(_BATCH_ROWS, rows - start))
        if shape == "periods":  # train spans 26 weeks, and test the next 26
            step = np.timedelta64(_WEEKS, "W").astype("timedelta64[us]") // rows
            times = _FIRST_MONDAY + step * (place * rows + start + np.arange(len(batch)))
            batch = batch.append_column("created_at", pa.array(times))
        yield batch


def build_in_postgres(url: str, shape: str, rows: int) -> None:
    with (
        adbc_driver_postgresql.dbapi.connect(url, autocommit=True) as connection,
        connection.cursor() as cursor,
    ):
        for side in ("train", "test"):
            name = f"{shape}_{side}_{rows}"
            cursor.execute(f"DROP TABLE IF EXISTS {name}")
            for batch in _batches(shape, side, rows):
                cursor.adbc_ingest(name, batch, mode="create_append")
            cursor.executescript(f"VACUUM (FREEZE, ANALYZE) {name}")


def build_parquet(folder: str, rows: int) -> None:
    for side in ("train", "test"):
        table = pa.Table.from_batches(_batches("features", side, rows))
        pq.write_table(table, f"{folder}/{side}_{rows}.parquet")


def build_wide(path: str, rows: int, columns: int) -> None:
    with duckdb.connect(path) as connection:
        for seed, side in enumerate(("train", "test")):
            batch = features(np.random.default_rng(seed), rows, columns * 4 // 5, columns // 5)
            connection.from_arrow(pa.Table.from_batches([batch])).create(side)


if __name__ == "__main__":
    target, shape, rows = sys.argv[1:]
    if shape == "wide":
        build_wide(target, int(rows), columns=2000)
    elif shape == "parquet":
        build_parquet(target, int(rows))
    else:
        build_in_postgres(target, shape, int(rows))
