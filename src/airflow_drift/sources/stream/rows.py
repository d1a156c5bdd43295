"""What needs whole rows: the sample for pairwise measures, and the count of rows that repeat."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import numpy as np
import pyarrow as pa

from airflow_drift.sources.contract import SAMPLE_ROWS
from airflow_drift.sources.stream import cells
from airflow_drift.sources.stream.hashing import Hashes, cell_keys, float_keys, hash_rows
from airflow_drift.sources.stream.memory import Chunks, Shelf, Workspace
from airflow_drift.sources.stream.ordering import sort_values, tally
from airflow_drift.stats.profile import Floats, Overlap

_PREFIX_BITS = 20


def sample_rows(columns: Mapping[str, Chunks], workspace: Workspace) -> Floats:
    """Take rows at even steps in the order of their hashes, from columns of floats.

    Unlike a threshold on the hash, this gives a row that repeats its fair share of the sample.
    """
    hashes = Chunks()
    for chunks in zip(*columns.values(), strict=True):
        keys = (float_keys(cells.as_floats(chunk)) for chunk in chunks)
        hashed = hash_rows(zip(columns, keys, strict=True), len(chunks[0]))
        hashes.add(workspace.shelf.put(pa.array(hashed)), len(hashed))
    chosen = _at_even_steps(hashes, workspace)
    sample = np.empty((len(columns), len(chosen)))
    for index, (rows, slots) in enumerate(_locate(chosen, hashes)):
        for values, column in zip(sample, columns.values(), strict=True):
            values[slots] = cells.as_floats(column.tickets[index]())[rows]
    repeats = np.flatnonzero(chosen[1:] == chosen[:-1]) + 1
    sample[:, repeats] = sample[:, chosen.searchsorted(chosen[repeats])]
    sample += 0.0  # -0.0 and 0.0 hash alike, and either may have been found
    return sample.T


def hash_table(
    columns: Mapping[str, Chunks], as_numbers: set[str], single_precision: set[str], shelf: Shelf
) -> Chunks:
    hashes = Chunks()
    for tickets in zip(*(column.tickets for column in columns.values()), strict=True):
        keys = (
            (name, cell_keys(fetch(), name in as_numbers, name in single_precision))
            for name, fetch in zip(columns, tickets, strict=True)
        )
        first = next(keys)
        hashed = hash_rows(chain([first], keys), len(first[1]))
        hashes.add(shelf.put(pa.array(hashed)), len(hashed))
    return hashes


def count_overlap(train: Chunks, test: Chunks, workspace: Workspace) -> Overlap:
    """Sort both sides' row hashes together, with the side in the lowest bit, so that equal rows meet."""
    one = np.uint64(1)
    tagged = chain(
        (hashes.to_numpy() & ~one for hashes in train), (hashes.to_numpy() | one for hashes in test)
    )
    shared = train_twins = test_twins = 0
    previous = np.ones(1, dtype=np.uint64)
    for values, counts in tally(sort_values(tagged, train.rows + test.rows, workspace)):
        is_test = (values & one).astype(bool)
        follows_train = values - one == np.concatenate([previous, values[:-1]])
        shared += int(counts[is_test & follows_train].sum())
        train_twins += int(counts[~is_test & (counts > 1)].sum())
        test_twins += int(counts[is_test & (counts > 1)].sum())
        previous = values[-1:]
    return Overlap(shared, train_twins, test_twins)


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
