"""The profile of a stored table, a column at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from airflow_drift.engines.limits import require_few_segments
from airflow_drift.engines.stream import cells, levels, numbers
from airflow_drift.engines.stream.groups import group_rows, split
from airflow_drift.engines.stream.memory import Chunks, Workers, Workspace
from airflow_drift.engines.stream.ordering import Ordered, sort_values
from airflow_drift.engines.stream.reading import StoredColumn, StoredTable
from airflow_drift.profiles.requests import ProfileOf
from airflow_drift.profiles.tables import NUMBER_PATTERN, ColumnProfile, TableProfile
from airflow_drift.stats.predictions import Group


def profile(table: StoredTable, request: ProfileOf, workers: Workers) -> TableProfile:
    def whole_and_parts(name: str, workspace: Workspace) -> dict[tuple[str, Group] | None, ColumnProfile]:
        column, as_levels, width = table.columns[name], name in request.as_levels, len(table.columns)
        whole = profile_column(
            column, name in request.as_numbers, as_levels, numbers.exact_allowance(width), workspace
        )
        profiles: dict[tuple[str, Group] | None, ColumnProfile] = {None: whole}
        allowance = numbers.exact_allowance(width * sum(len(each.sizes) for each in groupings.values()))
        for by, grouping in groupings.items():
            with workers.workspace() as its:
                for group, chunks in split(column.chunks, grouping, its).items():
                    part = replace(
                        column, chunks=chunks.map(cells.encode) if column.type == "text" else chunks
                    )
                    profiles[by, group] = profile_column(part, bool(whole.numbers), as_levels, allowance, its)
        return profiles

    def gather(rows: int, key: tuple[str, Group] | None) -> TableProfile:
        return TableProfile(rows, {name: found[key] for name, found in done.items()})

    with workers.workspace() as shared:
        groupings = {name: group_rows(table, [name], shared.shelf) for name in request.segments}
        require_few_segments([(by, *group) for by in groupings for group in groupings[by].sizes])
        jobs = {name: partial(whole_and_parts, name) for name in request.columns or ()}
        done = workers.run(jobs, f"profiling {request.side} columns")
    segments = {
        by: {group[0]: gather(size, (by, group)) for group, size in grouping.sizes.items()}
        for by, grouping in groupings.items()
    }
    return replace(gather(table.rows, None), segments=segments)


def profile_column(
    column: StoredColumn, as_numbers: bool, as_levels: bool, allowance: int, workspace: Workspace
) -> ColumnProfile:
    """`allowance` is how many distinct numbers may have exact bins."""
    chunks, source = column.chunks, column.source
    described = column.type, source.type_name, chunks.rows
    if column.type in ("time", "other"):
        return ColumnProfile(*described, missing=sum(chunk.null_count for chunk in chunks))
    if column.type != "text":
        ordered = _sort(chunks, workspace)
        return ColumnProfile(
            *described,
            missing=chunks.rows - ordered.total,
            numbers=numbers.summarise(ordered, allowance, source.single_precision),
            levels=levels.most_frequent(levels.tally_numbers(ordered)) if as_levels else None,
        )

    spelt = _Spelling()
    found = levels.most_frequent(spelt.count(levels.tally_text(chunks, workspace)))
    summary = None
    if as_numbers or 2 * spelt.numbers > found.total - spelt.blank:
        parsed = chunks.map(lambda chunk: cells.as_numbers(chunk, spelt.integers == spelt.numbers))
        summary = numbers.summarise(_sort(parsed, workspace), allowance, single_precision=False)
    return ColumnProfile(*described, chunks.rows - found.total, summary, found, spelt.blank, column.mixed)


def _sort(chunks: Chunks, workspace: Workspace) -> Ordered:
    return sort_values(map(_sortable, chunks), chunks.rows, workspace)


def _sortable(chunk: pa.Array) -> cells.Array:
    if pa.types.is_floating(chunk.type):  # NULL becomes NaN, which is quicker than leaving it out
        return chunk.to_numpy(zero_copy_only=False)  # type: ignore[no-any-return]
    return cells.without_nulls(chunk)


@dataclass
class _Spelling:
    """How many rows of a text column are blank, spell a number, and spell an integer."""

    blank: int = 0
    numbers: int = 0
    integers: int = 0

    def count(self, tallies: Iterator[levels.Tally]) -> Iterator[levels.Tally]:
        """Count the tallies as they pass."""
        for values, counts in tallies:
            self.blank += int(counts[cells.is_blank(values)].sum())
            if in_numbers := int(counts[cells.matches(values, NUMBER_PATTERN)].sum()):
                self.numbers += in_numbers
                self.integers += int(counts[cells.matches(values, cells.INT64_PATTERN)].sum())
            yield values, counts
