"""Counts distinct values in bounded memory, and keeps the most frequent."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_drift.engines.stream import cells
from airflow_drift.engines.stream.hashing import text_keys
from airflow_drift.engines.stream.memory import Chunks, Handle, Workspace
from airflow_drift.engines.stream.ordering import Ordered, tally
from airflow_drift.stats.distributions import Counts, Levels

Tally = tuple[pa.Array, Counts]
"""Values, and how many rows have each."""

_MOST_PARTS = 2**16
_HASH_TABLE_BYTES = 64
"""What counting takes for each value, beside three copies of the value itself."""


def tally_text(chunks: Chunks, workspace: Workspace) -> Iterator[Tally]:
    """Yield every distinct string once, in as many parts as memory calls for."""
    tallies = map(_tally_chunk, chunks)
    held: list[Tally] = []
    size = 0
    for values, counts in tallies:
        held.append((values, counts))
        size += _working_size(values)
        if size > workspace.size // 2:
            held = [_add_up(held)]
            size = _working_size(held[0][0])
            if size > workspace.size // 4:
                whole = sum(_working_size(chunk.dictionary) for chunk in chunks)
                parts = min(2 * whole // workspace.size + 1, _MOST_PARTS)
                yield from _tally_in_parts(chain(_drain(held), tallies), parts, workspace)
                return
    if held:
        yield _add_up(held)


def tally_numbers(ordered: Ordered) -> Iterator[Tally]:
    for values, counts in tally(ordered):
        yield pa.array(values), counts
    for value, count in ((-np.inf, ordered.negative_infinite), (np.inf, ordered.positive_infinite)):
        if count:
            is_single = any(window.dtype == np.float32 for window in ordered.windows())
            yield pa.array([value], pa.float32() if is_single else pa.float64()), np.array([count])


def most_frequent(tallies: Iterable[Tally], most: int) -> Levels:
    """No value may come in two of the tallies."""
    distinct = singletons = rows = 0
    top: Tally | None = None
    for values, counts in tallies:
        distinct += len(counts)
        singletons += int(np.count_nonzero(counts == 1))
        rows += int(counts.sum())
        if top:
            values = pa.concat_arrays([top[0], values.cast(top[0].type)])
            counts = np.concatenate([top[1], counts])
        top = _top(values, counts, most + 1)  # One more, as its count bounds those left unnamed.
    if top is None:
        return Levels({}, 0, 0)
    names, ranked = cells.names_of(top[0][:most]), top[1].tolist()
    named = {str(name): count for name, count in zip(names, ranked, strict=False)}
    return Levels(named, distinct, singletons, rows - sum(named.values()), sum(ranked[most:]))


def _top(values: pa.Array, counts: Counts, wanted: int) -> Tally:
    if len(counts) > wanted:
        least = np.sort(counts)[-wanted]
        sure, tied = np.flatnonzero(counts > least), np.flatnonzero(counts == least)
        room = wanted - len(sure)
        lowest = pc.partition_nth_indices(values.take(tied), room).to_numpy()[:room]
        kept = np.concatenate([sure, tied[lowest]])
        values, counts = values.take(kept), counts[kept]
    table = pa.record_batch({"count": counts, "value": values})
    order = pc.sort_indices(table, [("count", "descending"), ("value", "ascending")])
    return values.take(order), counts[order.to_numpy()]


def _tally_chunk(chunk: pa.DictionaryArray) -> Tally:
    size = len(chunk.dictionary)
    return chunk.dictionary, np.bincount(cells.codes(chunk), minlength=size)[:size]


def _working_size(values: pa.Array) -> int:
    return 3 * int(values.nbytes) + _HASH_TABLE_BYTES * len(values)


def _add_up(tallies: list[Tally]) -> Tally:
    if len(tallies) == 1:
        return tallies[0]
    encoded = pa.concat_arrays([values for values, _ in tallies]).dictionary_encode()
    weights = np.concatenate([counts for _, counts in tallies])
    return encoded.dictionary, np.bincount(cells.codes(encoded), weights).astype(np.int64)


def _drain(held: list[Tally]) -> Iterator[Tally]:
    while held:
        yield held.pop()


def _tally_in_parts(tallies: Iterable[Tally], parts: int, workspace: Workspace) -> Iterator[Tally]:
    """Deal the values out to disk by their hash, so that equal ones meet, and add up each part alone."""
    piles: list[list[Handle]] = [[] for _ in range(parts)]
    for values, counts in tallies:
        part_of = (text_keys(values) % np.uint64(parts)).astype(np.uint16)
        dealt = pa.StructArray.from_arrays([values, counts], ["value", "count"])
        dealt = dealt.take(np.argsort(part_of, kind="stable"))
        sizes = np.bincount(part_of, minlength=parts)
        for pile, end, size in zip(piles, np.cumsum(sizes), sizes, strict=True):
            if size:
                pile.append(workspace.spill.put_on_disk(dealt.slice(end - size, size)))
    for pile in filter(None, piles):
        pieces = (fetch() for fetch in pile)
        yield _add_up([(piece.field("value"), piece.field("count").to_numpy()) for piece in pieces])
