"""Whole rows: their hashes, and the sample for pairwise measures."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial, reduce
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_drift.engines.contract import SAMPLE_ROWS
from airflow_drift.engines.stream import cells
from airflow_drift.engines.stream.hashing import Hashes, cell_keys, float_keys, mix, text_keys
from airflow_drift.engines.stream.memory import Chunks, Shelf, Workers, Workspace
from airflow_drift.engines.stream.ordering import sort_values
from airflow_drift.engines.stream.reading import StoredColumn, StoredTable
from airflow_drift.profiles.requests import Field, SampleOf
from airflow_drift.profiles.tables import Profiled
from airflow_drift.stats.distributions import Floats

_Keys = Mapping[Field, Callable[[pa.Array], Hashes]]

_PREFIX_BITS = 20


def sample(table: StoredTable, request: SampleOf, known: Profiled, workers: Workers) -> Floats:
    origins = {name: column.numbers.origin if column.numbers else 0 for name, column in known.items()}

    def floats(part: StoredTable) -> dict[Field, Chunks]:
        return {
            name: part.column(name).chunks.map(
                float_codes
                if name in request.as_codes and part.column(name).type in ("text", "time")
                else partial(_less_origin, origin=origins[name])
            )
            for name in request.columns
        }

    def job(workspace: Workspace) -> Floats:
        key = "sample", frozenset(origins.items()), frozenset(request.as_codes)
        unshifted = [name for name in request.columns if not origins[name]]
        keys = dict.fromkeys(request.columns, _keys_of_floats)
        hashes = table.remember(key, lambda part: hash_rows(part, floats(part), keys, unshifted))
        return _rows_by_hash(floats(table), hashes, workspace)

    found = workers.run_one(job, f"sampling {request.side} rows")
    pa.system_memory_pool().release_unused()  # Only the threads that freed it could use it for what follows.
    return found


def _less_origin(chunk: pa.Array, origin: int) -> pa.Array:
    """Numbers, or text that spells them, shifted so that large integers keep their ranks as floats."""
    numbers = cells.as_numbers(chunk)
    if not origin:
        return numbers
    shifted = np.full(len(numbers), np.nan)
    shifted[cells.is_valid(numbers)] = cells.subtract(cells.without_nulls(numbers), origin)
    return pa.array(shifted)


def float_codes(chunk: pa.Array) -> pa.Array:
    """Floats that are equal where the values are: as much of each one's hash as a float holds."""
    if pa.types.is_dictionary(chunk.type):
        return pa.array(np.append(_as_code(text_keys(chunk.dictionary)), np.nan)[cells.codes(chunk)])
    return pa.array(np.where(cells.is_valid(chunk), _as_code(cell_keys(chunk)), np.nan))


def _as_code(keys: Hashes) -> Hashes:
    return mix(keys) >> np.uint64(11)


def sample_rows(columns: Mapping[Field, Chunks], workspace: Workspace) -> Floats:
    hashes = _sum_of_cells(columns, dict.fromkeys(columns, _keys_of_floats), workspace.shelf)
    return _rows_by_hash(columns, hashes, workspace)


def _keys_of_floats(chunk: pa.Array) -> Hashes:
    return float_keys(cells.as_floats(chunk))


def _rows_by_hash(columns: Mapping[Field, Chunks], hashes: Chunks, workspace: Workspace) -> Floats:
    """Take rows of numbers at even steps in the order of their hashes.

    Unlike a threshold on the hash, this gives a row that repeats its fair share of the sample.
    """
    chosen = _at_even_steps(hashes, workspace)
    sample = np.empty((len(columns), len(chosen)))
    for index, (rows, slots) in enumerate(_locate(chosen, hashes)):
        for values, column in zip(sample, columns.values(), strict=True):
            values[slots] = cells.as_floats(column.tickets[index]())[rows]
    repeats = np.flatnonzero(chosen[1:] == chosen[:-1]) + 1
    sample[:, repeats] = sample[:, chosen.searchsorted(chosen[repeats])]
    sample += 0.0  # -0.0 and 0.0 hash alike, and either may have been found
    return sample.T


def hash_rows(
    table: StoredTable, columns: Mapping[Field, Chunks], keys: _Keys, unchanged: Iterable[Field]
) -> Chunks:
    """Hash each row as a sum over its named cells, so that the order of the columns is no matter.

    `unchanged` are the columns whose numbers are neither shifted nor rounded. Their doubles add the same to
    every hash of the table, so that part of the sum is kept for the next.
    """
    stored = {name: table.column(name) for name in unchanged}
    doubles = {name: column.chunks for name, column in stored.items() if _holds_doubles(column)}
    rest = {name: chunks for name, chunks in columns.items() if name not in doubles}
    if not doubles:
        return _sum_of_cells(rest, keys, table.shelf)
    shared = table.remember(
        ("doubles", frozenset(doubles)),
        lambda _: _sum_of_cells(doubles, dict.fromkeys(doubles, _keys_of_floats), table.shelf),
    )
    return shared.map(pc.add, _sum_of_cells(rest, keys, table.shelf)) if rest else shared


def _holds_doubles(column: StoredColumn) -> bool:
    is_double = column.type == "float" and not column.source.single_precision
    return is_double and all(chunk.type == pa.float64() for chunk in islice(column.chunks, 1))


def _sum_of_cells(columns: Mapping[Field, Chunks], keys: _Keys, shelf: Shelf) -> Chunks:
    salts = dict(zip(columns, text_keys(pa.array(map(str, columns), pa.large_string())), strict=True))
    hashes = Chunks()
    for tickets in zip(*(column.tickets for column in columns.values()), strict=True):
        terms = (mix(keys[name](fetch()) ^ salts[name]) for name, fetch in zip(columns, tickets, strict=True))
        total = reduce(operator.iadd, terms)
        hashes.add(shelf.put(pa.array(total)), len(total))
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


def _locate(chosen: Hashes, hashes: Iterable[pa.Array]) -> Iterator[tuple[cells.Array, cells.Array]]:
    """For each chunk, the rows whose hash was chosen, and the first place of that hash in `chosen`."""
    shift = np.uint64(64 - _PREFIX_BITS)
    may_be_chosen = np.zeros(2**_PREFIX_BITS, dtype=bool)  # spares most rows the binary search
    may_be_chosen[chosen >> shift] = True
    for chunk in hashes:
        hashed = chunk.to_numpy()
        rows = np.flatnonzero(may_be_chosen[(hashed >> shift).view(np.int64)])
        slots = np.minimum(chosen.searchsorted(hashed[rows]), len(chosen) - 1)
        found = chosen[slots] == hashed[rows]
        yield rows[found], slots[found]
