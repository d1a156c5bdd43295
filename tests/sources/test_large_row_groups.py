import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from airflow_drift import File
from airflow_drift.core.monitor import Monitor
from airflow_drift.sources.backends import duckdb
from airflow_drift.sources.files import Files


def test_a_row_group_larger_than_the_readers_memory_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(duckdb, "_LEAST_MEMORY", 0)
    rows, random = 1_500_000, np.random.default_rng(0)
    table = pa.table({f"n{index}": random.random(rows) for index in range(4)})
    pq.write_table(table, tmp_path / "a.parquet", rows, use_dictionary=False, compression="none")
    with Files() as files, files.open(File(tmp_path / "a.parquet"), Monitor()) as reader:
        reader.get_ready(table.nbytes // 2)
        assert sum(map(len, reader.batches(table.column_names))) == rows
