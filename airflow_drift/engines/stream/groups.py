"""Groups of rows with equal values: segments, classes, and cells of a confusion matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from airflow_drift.engines.contract import MAX_GROUPS
from airflow_drift.engines.limits import too_many_groups
from airflow_drift.engines.stream import cells
from airflow_drift.engines.stream.memory import Chunks, Shelf, Workers, Workspace
from airflow_drift.engines.stream.reading import StoredTable
from airflow_drift.profiles.requests import CountsOf
from airflow_drift.stats.predictions import Group


@dataclass(frozen=True)
class Grouping:
    sizes: dict[Group, int]
    """In a fixed order, with missing values last."""
    code_of: dict[Group, int]
    codes: Chunks
    """Each row's code, in the table's chunks."""


def counts(table: StoredTable, request: CountsOf, workers: Workers) -> dict[Group, int]:
    with workers.workspace() as workspace:
        return group_rows(table, request.by, workspace.shelf).sizes


def group_rows(table: StoredTable, by: Sequence[str], shelf: Shelf) -> Grouping:
    if not by:
        return Grouping({(): table.rows} if table.rows else {}, {(): 0}, Chunks())
    code_of: dict[Group, int] = {}
    codes, sizes = Chunks(), np.zeros(0, dtype=np.int64)
    for chunks in zip(*(table.columns[name].chunks for name in by), strict=True):
        local, examples = _combinations(chunks)
        groups = zip(*(cells.names_of(cells.decode(chunk.take(examples))) for chunk in chunks), strict=True)
        known = np.array([code_of.setdefault(group, len(code_of)) for group in groups])
        if len(code_of) > MAX_GROUPS:
            raise too_many_groups(by)
        coded = known.astype(np.min_scalar_type(len(code_of)))[local]
        codes.add(shelf.put(pa.array(coded)), len(coded))
        sizes = np.pad(sizes, (0, len(code_of) - len(sizes)))
        np.add.at(sizes, known, np.bincount(local))
    in_order = sorted(code_of, key=lambda group: [(name is None, name or "") for name in group])
    return Grouping({group: int(sizes[code_of[group]]) for group in in_order}, code_of, codes)


def split(column: Chunks, grouping: Grouping, workspace: Workspace) -> dict[Group, Chunks]:
    """Deal a column's rows out to their groups. Text comes back decoded."""
    if len(grouping.sizes) <= 1:
        return dict.fromkeys(grouping.sizes, column.map(cells.decode))
    piles = [Chunks() for _ in grouping.code_of]
    for values, codes in _stretches(column, grouping.codes, workspace.size // 4):
        dealt = values.take(np.argsort(codes, kind="stable"))
        sizes = np.bincount(codes)
        # Memory has room for the column only if it came in one stretch.
        put = workspace.shelf.put if len(values) == column.rows else workspace.shelf.put_on_disk
        for pile, end, size in zip(piles, np.cumsum(sizes).tolist(), sizes.tolist(), strict=False):
            for start in range(end - size, end, cells.CHUNK_ROWS):
                piece = dealt[start : min(start + cells.CHUNK_ROWS, end)]
                pile.add(put(piece), len(piece))
    return {group: piles[grouping.code_of[group]] for group in grouping.sizes}


def _combinations(chunks: Sequence[pa.Array]) -> tuple[cells.Array, cells.Array]:
    """Number the combinations of values from 0. Return each row's number, and a row for each number."""
    combined = None
    for chunk in chunks:
        plain = chunk.indices if pa.types.is_dictionary(chunk.type) else chunk
        codes = _densely(plain)
        combined = codes if combined is None else _densely(pa.array(combined * len(chunk) + codes))
    assert combined is not None
    examples = np.empty(combined.max() + 1, dtype=np.intp)
    examples[combined] = np.arange(len(combined))
    return combined, examples


def _densely(values: pa.Array) -> cells.Array:
    return cells.codes(values.dictionary_encode())


def _stretches(column: Chunks, codes: Chunks, room: int) -> Iterator[tuple[pa.Array, cells.Array]]:
    """Join neighbouring chunks up to `room` bytes, so that small groups are not cut into crumbs."""
    values: list[pa.Array] = []
    coded: list[cells.Array] = []
    size = 0
    for index, (chunk, chunk_codes) in enumerate(zip(column, codes, strict=True), start=1):
        values.append(cells.decode(chunk))
        coded.append(chunk_codes.to_numpy())
        size += values[-1].nbytes + 4 * len(chunk)
        if size > room or index == len(codes.tickets):
            stretch = pa.concat_arrays(values), np.concatenate(coded)
            values, coded, size = [], [], 0
            yield stretch
