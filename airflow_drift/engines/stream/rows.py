"""Whole rows: their hashes, and the sample for pairwise measures."""

import operator
from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_drift.engines.contract import SAMPLE_ROWS
from airflow_drift.engines.stream import cells
from airflow_drift.engines.stream.hashing import Hashes, cell_keys, float_keys, mix, text_keys
from airflow_drift.engines.stream.memory import Chunks, SpillStore, Workers, Workspace
from airflow_drift.engines.stream.ordering import sort_values
from airflow_drift.engines.stream.reading import StoredColumn, StoredTable
from airflow_drift.profiles.requests import Field, SampleOf
from airflow_drift.profiles.tables import Profiled
from airflow_drift.stats.distributions import Floats

_Keys = Mapping[Field, Callable[[pa.Array], Hashes]]
"""For each column, what gives a new array of keys for a chunk."""
_Readings = Mapping[Field, Callable[[pa.Array], Floats]]

_PREFIX_BITS = 20
_WITHIN_DOUBLES = (pa.float64(), pa.int32(), pa.int16(), pa.int8())


def sample(table: StoredTable, request: SampleOf, known: Profiled, workers: Workers) -> Floats:
    origins = {name: column.numbers.origin if column.numbers else 0 for name, column in known.items()}
    readings: _Readings = {
        name: float_codes
        if name in request.as_codes and table.column(name).type in ("text", "time")
        else partial(_less_origin, origin=origins[name])
        for name in request.columns
    }

    def job(workspace: Workspace) -> Floats:
        key = "sample", frozenset(origins.items()), frozenset(request.as_codes)
        unshifted = [name for name in readings if not origins[name]]
        hashes = table.remember(key, lambda part: hash_rows(part, _keys_of(readings), unshifted))
        columns = {name: table.column(name).chunks for name in readings}
        return _rows_by_hash(columns, readings, hashes, workspace)

    return workers.run_one(job, f"sampling {request.side} rows")


def _less_origin(chunk: pa.Array, origin: int) -> Floats:
    """Numbers, or text that spells them, shifted so that large integers keep their ranks as floats."""
    if not origin:
        return cells.as_floats(chunk)
    numbers = cells.as_numbers(chunk)
    shifted = np.full(len(numbers), np.nan)
    shifted[cells.is_valid(numbers)] = cells.subtract(cells.without_nulls(numbers), origin)
    return shifted


def float_codes(chunk: pa.Array) -> Floats:
    """Floats that are equal where the values are: as much of each one's hash as a float holds."""
    if pa.types.is_dictionary(chunk.type):
        return np.append(_as_code(text_keys(chunk.dictionary)), np.nan).take(cells.codes(chunk))
    return np.where(cells.is_valid(chunk), _as_code(cell_keys(chunk)), np.nan)


def _as_code(keys: Hashes) -> Hashes:
    return mix(keys) >> np.uint64(11)


def sample_rows(columns: Mapping[Field, Chunks], workspace: Workspace) -> Floats:
    readings = dict.fromkeys(columns, cells.as_floats)
    hashes = _sum_of_cells(columns, _keys_of(readings), workspace.spill)
    return _rows_by_hash(columns, readings, hashes, workspace)


def _keys_of(readings: _Readings) -> _Keys:
    def keys(read: Callable[[pa.Array], Floats], chunk: pa.Array) -> Hashes:
        return float_keys(read(chunk))

    return {name: partial(keys, read) for name, read in readings.items()}


def _rows_by_hash(
    columns: Mapping[Field, Chunks], readings: _Readings, hashes: Chunks, workspace: Workspace
) -> Floats:
    """Take rows of numbers at even steps in the order of their hashes.

    Unlike a threshold on the hash, this gives a row that repeats its fair share of the sample.
    """
    chosen = _at_even_steps(hashes, workspace)
    sample = np.empty((len(columns), len(chosen)))
    if not len(chosen):
        return sample.T
    wanted, order = _locate(chosen, hashes)
    for values, (name, column) in zip(sample, columns.items(), strict=True):
        found = [
            readings[name](cells.pick(fetch(), rows))
            for fetch, rows in zip(column.handles, wanted, strict=True)
            if len(rows)
        ]
        # -0.0 and 0.0 hash alike, and either may have been found.
        np.add(np.concatenate(found).take(order), 0.0, out=values)
    return sample.T


def hash_rows(table: StoredTable, keys: _Keys, unchanged: Iterable[Field]) -> Chunks:
    """Hash each row as a sum over its named cells, so that the order of the columns is no matter.

    `unchanged` are the columns whose numbers are neither shifted nor rounded. Those that doubles hold add the
    same to every hash of the table, so that part of the sum is kept for the next.
    """
    columns = {name: table.column(name).chunks for name in keys}
    doubles = {name: columns.pop(name) for name in unchanged if _fits_doubles(table.column(name))}
    if not doubles:
        return _sum_of_cells(columns, keys, table.spill)
    shared = table.remember(
        ("doubles", frozenset(doubles)),
        lambda _: _sum_of_cells(doubles, _keys_of(dict.fromkeys(doubles, cells.as_floats)), table.spill),
    )
    return shared.map(pc.add, _sum_of_cells(columns, keys, table.spill)) if columns else shared


def _fits_doubles(column: StoredColumn) -> bool:
    is_number = column.type in ("float", "integer", "boolean") and not column.source.single_precision
    return is_number and all(chunk.type in _WITHIN_DOUBLES for chunk in islice(column.chunks, 1))


def _sum_of_cells(columns: Mapping[Field, Chunks], keys: _Keys, spill: SpillStore) -> Chunks:
    salts = dict(zip(columns, text_keys(pa.array(map(str, columns), pa.large_string())), strict=True))

    def terms(name: Field, chunk: pa.Array) -> Hashes:
        is_text = pa.types.is_dictionary(chunk.type)
        found = keys[name](cells.each_once(chunk) if is_text else chunk)
        found ^= salts[name]
        return mix(found).take(cells.codes(chunk)) if is_text else mix(found)

    hashes = Chunks()
    for handles in zip(*(column.handles for column in columns.values()), strict=True):
        total = reduce(operator.iadd, map(terms, columns, (fetch() for fetch in handles)))
        hashes.add(spill.put(pa.array(total)), len(total))
    return hashes


def _at_even_steps(hashes: Chunks, workspace: Workspace) -> Hashes:
    size = min(hashes.rows, SAMPLE_ROWS)
    ranks = (2 * np.arange(size) + 1) * hashes.rows // max(2 * size, 1)
    chosen, before = [np.empty(0, dtype=np.uint64)], 0
    for window in sort_values((chunk.to_numpy() for chunk in hashes), hashes.rows, workspace).windows():
        start, end = ranks.searchsorted([before, before + len(window)])
        chosen.append(window[ranks[start:end] - before])
        before += len(window)
    return np.concatenate(chosen)


def _locate(chosen: Hashes, hashes: Chunks) -> tuple[list[cells.Array], cells.Array]:
    """The rows to take from each chunk, and for each chosen hash the place of its row among all those."""
    shift = np.uint64(64 - _PREFIX_BITS)
    may_be_chosen = np.zeros(2**_PREFIX_BITS, dtype=bool)  # spares most rows the binary search
    may_be_chosen[chosen >> shift] = True
    is_lacking, places = np.ones(len(chosen), dtype=bool), np.empty(len(chosen), dtype=np.intp)
    wanted, taken = [], 0
    for chunk in hashes:
        hashed = chunk.to_numpy()
        rows = np.flatnonzero(may_be_chosen.take((hashed >> shift).view(np.int64)))
        rows = rows[hashed[rows].argsort()]  # In order, they are found several times sooner.
        slots = np.minimum(chosen.searchsorted(hashed[rows]), len(chosen) - 1)
        found = (chosen[slots] == hashed[rows]) & is_lacking[slots]
        found = np.flatnonzero(found)[rows[found].argsort()]  # Back in the order in which memory has them.
        rows, slots = rows[found], slots[found]
        is_lacking[slots], places[slots] = False, taken + np.arange(len(rows))
        wanted.append(rows)
        taken += len(rows)
    return wanted, places[chosen.searchsorted(chosen)]
