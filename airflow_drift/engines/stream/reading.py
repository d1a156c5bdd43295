"""Reads one side, once, into a spill store, from which it is then worked on a column at a time."""

import threading
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_drift.engines import vectors, zones
from airflow_drift.engines.contract import Selection
from airflow_drift.engines.derived import DERIVATIONS
from airflow_drift.engines.limits import require_few_segments
from airflow_drift.engines.stream import cells
from airflow_drift.engines.stream.memory import Chunks, SpillStore
from airflow_drift.profiles.requests import Field
from airflow_drift.profiles.tables import ValueType
from airflow_drift.sources.contract import Column


@dataclass(frozen=True)
class StoredColumn:
    source: Column
    type: ValueType
    chunks: Chunks
    mixed: bool = False
    zone: str | None = None
    """Set if its times are to be moved to this zone's clock."""

    def has_clock(self) -> bool:
        distinct = (each.dictionary if pa.types.is_dictionary(each.type) else each for each in self.chunks)
        return any(map(zones.has_clock, distinct))


@dataclass(frozen=True)
class StoredTable:
    """Every column is cut into chunks at the same rows."""

    rows: int
    columns: dict[str, StoredColumn]
    spill: SpillStore
    _derived: dict[Hashable, Chunks] = field(default_factory=dict)
    _deriving: AbstractContextManager[Any] = field(default_factory=threading.RLock)

    def column(self, name: Field) -> StoredColumn:
        if isinstance(name, str):
            return self.columns[name]
        how = DERIVATIONS[name.name]

        def derive(table: StoredTable) -> Chunks:
            chunks, given = Chunks(), table.column(how.input_of(name))
            kernel = partial(zones.local, given.zone) if given.zone and name.name == "seconds" else how.kernel
            for chunk in given.chunks:
                is_text = pa.types.is_dictionary(chunk.type)
                values = kernel(chunk.dictionary).take(chunk.indices) if is_text else kernel(chunk)
                kept = cells.encode(values) if how.type == "text" else values
                chunks.add(table.spill.put(kept), len(kept))
            return chunks

        return StoredColumn(how.column(name), how.type, self.remember(name, derive))

    def remember(self, key: Hashable, derive: Callable[["StoredTable"], Chunks]) -> Chunks:
        """Work a column out the first time that it is needed, and keep it with the others.

        `derive` goes row by row through the table that it is given, which may be a part of this one.
        """
        with self._deriving:
            if key not in self._derived:
                self._derived[key] = derive(self)
            return self._derived[key]


def read_table(
    selection: Selection,
    segments: Collection[Field],
    spill: SpillStore,
    batch_bytes: int,
    advance: Callable[[int], None],
) -> StoredTable:
    """Read the selection, telling `advance` how many rows have come."""
    wanted = list(dict.fromkeys(column.name for column in selection.columns.values()))
    place = {name: index for index, name in enumerate(wanted)}
    builders = {name: _Builder(column, spill) for name, column in selection.columns.items()}
    seen: set[tuple[str, str | None]] = set()
    rows = 0
    advance(rows)
    batches = (batch for whole in selection.reader.batches(wanted) for batch in _slices(whole, batch_bytes))
    for batch, starts_a_chunk in _into_chunks(batches, batch_bytes):
        for name, builder in builders.items():
            if starts_a_chunk:
                builder.end_chunk()
            piece = builder.add(batch.column(place[builder.column.name]))
            if name in segments:  # too many are refused at once, and not after the whole read
                values = piece if pa.types.is_struct(piece.type) else piece.unique()
                seen.update((name, value) for value in cells.names_of(values))
                require_few_segments(seen)
        rows += len(batch)
        advance(rows)
    return StoredTable(rows, {name: builder.finish() for name, builder in builders.items()}, spill)


def _slices(batch: pa.RecordBatch, batch_bytes: int) -> Iterator[pa.RecordBatch]:
    if len(batch):
        widest = max((column.nbytes for column in batch.columns), default=0)
        step = max(1, min(cells.CHUNK_ROWS, len(batch) * batch_bytes // (widest + 1)))
        yield from (batch.slice(start, step) for start in range(0, len(batch), step))


def _into_chunks(batches: Iterable[pa.RecordBatch], room: int) -> Iterator[tuple[pa.RecordBatch, bool]]:
    """Each batch, and whether it starts a chunk. Small ones share one, as much work goes by the chunk."""
    schema, rows, size = None, 0, 0
    for batch in batches:
        rows, size = rows + len(batch), size + (own_size := batch.nbytes)
        if is_first := rows > cells.CHUNK_ROWS or size > room or batch.schema != schema:
            schema, rows, size = batch.schema, len(batch), own_size
        yield batch, is_first


class _Builder:
    """Gathers a column's chunks and, if it is dynamic, learns its type from them."""

    def __init__(self, column: Column, spill: SpillStore) -> None:
        self.column, self._spill = column, spill
        self._chunks = Chunks()
        self._pieces: list[pa.Array] = []
        self._seen: set[str] = set()
        self._types: set[pa.DataType] = set()

    def add(self, values: pa.Array) -> pa.Array:
        piece = _compact(values, self.column)
        self._types.add(piece.type)
        if self.column.type == "dynamic":
            self._seen.update(_kinds_in(piece))
        self._pieces.append(piece)
        return piece

    def end_chunk(self) -> None:
        if self._pieces:
            chunk, self._pieces = cells.join(self._pieces), []
            kept = cells.narrowest(chunk) if self.column.type == "integer" else chunk
            self._chunks.add(self._spill.put(kept), len(kept))

    def finish(self) -> StoredColumn:
        self.end_chunk()
        column, chunks, seen = self.column, self._chunks, self._seen
        if column.type in ("integer", "boolean", "float") and len(self._types) > 1:
            # A driver may learn only from a later batch that, say, a column is unsigned.
            whole = pa.uint64() if pa.uint64() in self._types else pa.int64()
            widest = pa.float64() if column.type == "float" else whole
            chunks = chunks.map(lambda chunk: chunk.cast(widest, safe=column.type != "float"))
        elif column.type == "integer":
            chunks = chunks.map(lambda chunk: chunk.cast(*self._types))
        if column.type != "dynamic":
            return StoredColumn(column, column.type, chunks)
        has_numbers = bool(seen & {"integer", "float"})
        if "other" in seen:
            return StoredColumn(column, "other", chunks.map(lambda chunk: cells.presence(_as_text(chunk))))
        if "text" in seen or ("blank" in seen and not has_numbers):
            return StoredColumn(column, "text", chunks.map(_as_text), mixed=has_numbers)
        if seen == {"integer"}:
            return StoredColumn(column, "integer", chunks.map(lambda chunk: chunk.cast(pa.int64())))
        return StoredColumn(column, "float", chunks.map(_as_float))


def _compact(values: pa.Array, column: Column) -> pa.Array:
    kind, types = values.type, pa.types
    if column.is_vector:
        return vectors.sketch(values)
    if column.type == "other" or (column.type == "dynamic" and types.is_binary(kind)):
        return cells.presence(values)
    is_text = kind in (pa.string(), pa.large_string()) or types.is_dictionary(kind)
    if is_text or column.type == "text":
        return cells.encode(values if is_text else values.cast(pa.string()))
    if column.type == "time" and types.is_struct(kind):  # SQLite may mix epochs with text
        return _as_text(values)
    if column.type == "time" and not (types.is_primitive(kind) and 32 <= kind.bit_width <= 64):
        return cells.encode(
            pa.array([None if cell is None else str(cell) for cell in values.to_pylist()], "str")
        )
    if types.is_boolean(kind):
        return values.cast(pa.int8())
    if types.is_null(kind) and column.type != "dynamic":
        return values.cast(pa.float64())
    return values


def _kinds_in(chunk: pa.Array) -> Iterator[str]:
    if chunk.null_count == len(chunk):
        return
    if pa.types.is_struct(chunk.type):
        numbers, text = chunk.flatten()
        yield from (*_kinds_in(numbers), *_kinds_in(cells.encode(text)))
    elif pa.types.is_dictionary(chunk.type):
        yield "blank" if cells.is_blank(chunk.dictionary).all() else "text"
    elif pa.types.is_boolean(chunk.type):
        yield "other"
    else:
        yield "integer" if pa.types.is_integer(chunk.type) else "float"


def _as_text(chunk: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(chunk.type):
        return chunk
    if pa.types.is_struct(chunk.type):
        numbers, text = chunk.flatten()
        return cells.encode(pc.coalesce(text, cells.decode(_as_text(numbers)).cast(text.type)))
    distinct = chunk.unique()
    return cells.encode(pa.array(cells.names_of(distinct), pa.string()).take(pc.index_in(chunk, distinct)))


def _as_float(chunk: pa.Array) -> pa.Array:
    """For a column whose only text is blank, which is how a CSV import writes a missing number."""
    if pa.types.is_dictionary(chunk.type) or chunk.null_count == len(chunk):
        return pa.array(np.full(len(chunk), np.nan))
    return chunk.flatten()[0] if pa.types.is_struct(chunk.type) else chunk.cast(pa.float64(), safe=False)
