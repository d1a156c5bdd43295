"""Opening the stream engine on frames, and comparing what it gives bit for bit."""

import dataclasses

import numpy as np
import pyarrow as pa

from airflow_drift.core.monitor import Monitor
from airflow_drift.engines.contract import Selection
from airflow_drift.engines.stream import StreamEngine
from airflow_drift.profiles.requests import ProfileOf
from airflow_drift.sources.contract import Column
from airflow_drift.sources.frames import FrameReader

AMPLE = 2 * 10**9
TIGHT = 2**20
"""Makes a column of a few thousand values too large for memory."""


class Rebatched(FrameReader):
    def __init__(self, data, rows):
        super().__init__(data)
        self.batch_rows = rows

    def batches(self, names):
        for batch in super().batches(names):
            yield from pa.Table.from_batches([batch]).to_batches(self.batch_rows)


class Dynamic:
    """A column `x` that comes in these batches, each with a type of its own, as from SQLite."""

    columns = (Column("x", "dynamic", ""),)

    def __init__(self, *arrays):
        self.arrays = arrays

    def batches(self, names):
        return (pa.record_batch({"x": array}) for array in self.arrays)


def engine_on(train, test=None, memory_limit=AMPLE, monitor=None, zone=None):
    selections = {}
    for side, data in {"train": train, "test": test}.items():
        if data is not None:
            reader = data if hasattr(data, "batches") else FrameReader(data)
            selections[side] = Selection(reader, {column.name: column for column in reader.columns}, zone)
    return StreamEngine(selections, memory_limit, monitor or Monitor())


def ask(engine, request):
    return engine.summarise([request])[request]


def ask_both(engine, kind, *arguments, **options):
    """One request of each side, in one call."""
    requests = [kind(side, *arguments, **options) for side in ("train", "test")]
    return {request.side: found for request, found in engine.summarise(requests).answers.items()}


def profile_of(data, memory_limit=AMPLE, **request):
    with engine_on(data, memory_limit=memory_limit) as engine:
        return ask(engine, ProfileOf("train", **request))


def column_of(values, memory_limit=AMPLE, **request):
    data = values if isinstance(values, Dynamic) else pa.table({"x": values})
    return profile_of(data, memory_limit, **request).columns["x"]


def bits(value):
    """A form that is equal only if every bit is."""
    if dataclasses.is_dataclass(value):
        return {field.name: bits(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: bits(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    return value.hex() if isinstance(value, float) else value
