"""Jobs on more data than the memory limit, each run in a process of its own to measure its peak."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_drift.profiles.requests import OverlapOf, ProfileOf, ScoresOf
from airflow_drift.sources.frames import FrameReader
from tests.support.stream import ask, engine_on

BATCH = 50_000


class Generated:
    """Makes each batch from its rows' serial numbers as it is asked for."""

    bytes_read = 0

    def __init__(self, rows, make, first=0):
        self.starts, self.make = range(first, first + rows, BATCH), make
        self.columns = FrameReader(pa.table(make(np.arange(1)))).columns

    def batches(self, names):
        for start in self.starts:
            batch = pa.record_batch(self.make(np.arange(start, start + BATCH)))
            Generated.bytes_read += batch.nbytes
            yield batch


def long_column(limit):
    rows = 55_000_000
    with engine_on(Generated(rows, lambda serial: {"x": serial * 7919 % rows}), memory_limit=limit) as engine:
        numbers = ask(engine, ProfileOf("train")).columns["x"].numbers
    assert (numbers.bins.total, numbers.all_distinct, numbers.mean) == (rows, True, (rows - 1) / 2)


def distinct_strings(limit):
    def make(serial):
        return {"x": pc.ascii_lpad(pa.array(serial).cast(pa.string()), 220, "x")}

    rows = 1_000_000
    with engine_on(Generated(rows, make), Generated(rows, make, first=rows - 7), limit) as engine:
        levels = ask(engine, ProfileOf("test")).columns["x"].levels
        assert (levels.distinct, levels.singletons, ask(engine, OverlapOf(["x"])).shared) == (rows, rows, 7)


def segments(limit):
    def make(serial):
        return {"group": serial % 300, **{f"x{index}": (serial + index) % 1009 / 2 for index in range(4)}}

    with engine_on(Generated(12_000_000, make), memory_limit=limit) as engine:
        found = ask(engine, ProfileOf("train", segments=["group"])).segments["group"]
        assert {segment.columns["x3"].numbers.bins.total for segment in found.values()} == {40_000}


def predictions(limit):
    def make(serial):
        return {"label": serial % 2, "score": serial / 20_000_000, "champion": serial % 1000 / 1000}

    rows = 10_000_000
    with engine_on(Generated(rows, make), Generated(rows, make, first=rows - 7), limit) as engine:
        scores = ask(engine, ScoresOf("train", "score", ["label"], 0.25, paired_with="champion"))
        assert [group.at_or_over_cutoff for group in scores.values()] == [rows // 4] * 2
        assert ask(engine, OverlapOf(["label", "score"])).shared == 7


if __name__ == "__main__":
    globals()[sys.argv[1]](int(sys.argv[2]))
    # Not getrusage, whose peak starts at that of the parent process.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    print(json.dumps({"peak": peak, "read": Generated.bytes_read}))
