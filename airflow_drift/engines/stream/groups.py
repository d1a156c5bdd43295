"""Groups of rows with equal values: segments, classes, and cells of a confusion matrix."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_drift.engines.contract import MAX_GROUPS
from airflow_drift.engines.limits import too_many_groups
from airflow_drift.engines.stream import cells
from airflow_drift.engines.stream.memory import Chunks, SpillStore, Workers, Workspace
from airflow_drift.engines.stream.reading import StoredTable
from airflow_drift.profiles.requests import CountsOf, Field, PeriodsOf
from airflow_drift.stats.predictions import Group


@dataclass(frozen=True)
class Grouping:
    sizes: dict[Group, int]
    """In a fixed order, with missing values last."""
    code_of: dict[Group, int]
    codes: Chunks
    """Each row's code, in the table's chunks."""

    @cached_property
    def dealt(self) -> tuple[pa.Array, list[int]]:
        return _deal(self.codes)


def counts(table: StoredTable, request: CountsOf, workers: Workers) -> dict[Group, int]:
    with workers.workspace() as workspace:
        return group_rows(table, request.by, workspace.spill).sizes


def group_rows(table: StoredTable, by: Sequence[Field], spill: SpillStore) -> Grouping:
    if not by:
        return Grouping({(): table.rows} if table.rows else {}, {(): 0}, Chunks())
    return _group([table.column(name).chunks for name in by], by, spill)


def group_periods(
    table: StoredTable, request: PeriodsOf, within: Sequence[Field], spill: SpillStore
) -> Grouping:
    """By period, earliest first, and then by `within`. Rows with no time or too early are in none."""
    periods = table.column(request.by).chunks
    if request.since is not None:
        periods = periods.map(lambda chunk: pc.if_else(pc.greater_equal(chunk, request.since), chunk, None))
    found = _group([periods, *(table.column(name).chunks for name in within)], [request.by, *within], spill)
    timed = sorted((group for group in found.sizes if group[0]), key=lambda group: int(group[0] or 0))
    return replace(found, sizes={group: found.sizes[group] for group in timed})


def _group(columns: Sequence[Chunks], by: Sequence[Field], spill: SpillStore) -> Grouping:
    code_of: dict[Group, int] = {}
    codes, sizes = Chunks(), np.zeros(0, dtype=np.int64)
    for chunks in zip(*columns, strict=True):
        local, examples = _combinations(chunks)
        groups = zip(*(cells.names_of(cells.decode(chunk.take(examples))) for chunk in chunks), strict=True)
        known = np.array([code_of.setdefault(group, len(code_of)) for group in groups])
        if len(code_of) > MAX_GROUPS:
            raise too_many_groups(by)
        coded = known.astype(np.min_scalar_type(len(code_of)))[local]
        codes.add(spill.put(pa.array(coded)), len(coded))
        sizes = np.pad(sizes, (0, len(code_of) - len(sizes)))
        np.add.at(sizes, known, np.bincount(local))
    in_order = sorted(code_of, key=lambda group: [(name is None, name or "") for name in group])
    return Grouping({group: int(sizes[code_of[group]]) for group in in_order}, code_of, codes)


def split(column: Chunks, grouping: Grouping, workspace: Workspace) -> dict[Group, Chunks]:
    """Deal a column's rows out to their groups."""
    if len(grouping.code_of) <= 1:
        return dict.fromkeys(grouping.sizes, column)
    piles = {grouping.code_of[group]: Chunks() for group in grouping.sizes}
    for values, codes in _stretches(column, grouping.codes, workspace.size // 4):
        # Memory has room for the column only if it came in one stretch.
        is_whole = len(values) == column.rows
        order, ends = grouping.dealt if is_whole else _deal(codes)
        dealt = values.take(order)
        put = workspace.spill.put if is_whole else workspace.spill.put_on_disk
        for code, (first, end) in enumerate(pairwise(ends)):
            for start in range(first, end, cells.CHUNK_ROWS) if code in piles else ():
                piece = dealt[start : min(start + cells.CHUNK_ROWS, end)]
                piles[code].add(put(cells.trim(piece)), len(piece))
    return {group: piles[grouping.code_of[group]] for group in grouping.sizes}


def _deal(codes: Iterable[pa.Array]) -> tuple[pa.Array, list[int]]:
    """The rows in the order of their codes, and where the runs of each code begin and end."""
    joined = np.concatenate([chunk.to_numpy() for chunk in codes])
    order = np.argsort(joined, kind="stable").astype(np.min_scalar_type(len(joined)))
    return pa.array(order), [0, *np.cumsum(np.bincount(joined)).tolist()]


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


def _stretches(column: Chunks, codes: Chunks, room: int) -> Iterator[tuple[pa.Array, list[pa.Array]]]:
    """Join neighbouring chunks up to `room` bytes, so that small groups are not cut into crumbs."""
    values: list[pa.Array] = []
    coded: list[pa.Array] = []
    size = 0
    for index, (chunk, chunk_codes) in enumerate(zip(column, codes, strict=True), start=1):
        values.append(chunk)
        coded.append(chunk_codes)
        size += chunk.nbytes + 8 * len(chunk)
        if size > room or index == len(codes.handles):
            stretch = cells.join(values), coded
            values, coded, size = [], [], 0
            yield stretch
