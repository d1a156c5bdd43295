"""The profile of a stored table, a column at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from airflow_drift.engines.limits import require_few_periods, require_few_segments
from airflow_drift.engines.stream import cells, levels, numbers
from airflow_drift.engines.stream.groups import Grouping, group_periods, group_rows, split
from airflow_drift.engines.stream.memory import Chunks, Workers, Workspace
from airflow_drift.engines.stream.ordering import Ordered, sort_values
from airflow_drift.engines.stream.reading import StoredColumn, StoredTable
from airflow_drift.profiles.requests import Field, PeriodsOf, ProfileOf
from airflow_drift.profiles.tables import NUMBER_PATTERN, ColumnProfile, Profiled, TableProfile
from airflow_drift.stats.distributions import COARSE, Resolution
from airflow_drift.stats.predictions import Group


def profile(table: StoredTable, request: ProfileOf, workers: Workers) -> TableProfile:
    def whole_and_parts(
        name: Field, workspace: Workspace
    ) -> tuple[ColumnProfile, dict[Field, dict[Group, ColumnProfile]]]:
        column, as_levels = table.column(name), name in request.as_levels
        whole = _profile(
            column, name in request.as_numbers, as_levels, numbers.affordable(len(table.columns)), workspace
        )
        return whole, {
            by: _parts(column, whole, as_levels, resolution, groupings[by], workers) for by in groupings
        }

    with workers.workspace() as shared:
        groupings = {name: group_rows(table, [name], shared.spill) for name in request.segments}
        segments = [(by, *group) for by in groupings for group in groupings[by].sizes]
        require_few_segments(segments)
        resolution = numbers.affordable(len(table.columns) * len(segments))
        jobs = {name: partial(whole_and_parts, name) for name in request.columns or ()}
        done = workers.run(jobs, f"profiling {request.side} columns")
    found = TableProfile.of(table.rows, {name: whole for name, (whole, _) in done.items()})
    for by, grouping in groupings.items():
        found.segments[str(by)] = {
            group[0]: TableProfile.of(size, {name: parts[by][group] for name, (_, parts) in done.items()})
            for group, size in grouping.sizes.items()
        }
    return found


def periods(
    table: StoredTable, request: PeriodsOf, known: Profiled, workers: Workers
) -> dict[int, TableProfile]:
    def grouped(within: list[Field]) -> dict[Group, TableProfile]:
        def parts(name: Field, _: Workspace) -> dict[Group, ColumnProfile]:
            return _parts(
                table.column(name), known[name], name in request.as_levels, COARSE, grouping, workers
            )

        with workers.workspace() as shared:
            grouping = group_periods(table, request, within, shared.spill)
            require_few_periods(request.by, len(grouping.sizes))
            require_few_segments({(*within, *group[1:]) for group in grouping.sizes if within})
            done = workers.run(
                {name: partial(parts, name) for name in known}, f"profiling {request.side} periods"
            )
        return {
            group: TableProfile.of(size, {name: done[name][group] for name in known})
            for group, size in grouping.sizes.items()
        }

    found = grouped([])
    for by in request.segments:
        for group, part in grouped([by]).items():
            found[group[:1]].segments.setdefault(str(by), {})[group[1]] = part
    return {int(group[0] or 0): each for group, each in found.items()}


def _parts(
    column: StoredColumn,
    whole: ColumnProfile,
    as_levels: bool,
    resolution: Resolution,
    grouping: Grouping,
    workers: Workers,
) -> dict[Group, ColumnProfile]:
    with workers.workspace() as workspace:
        return {
            group: _profile(
                replace(column, chunks=chunks), bool(whole.numbers), as_levels, resolution, workspace
            )
            for group, chunks in split(column.chunks, grouping, workspace).items()
        }


def _profile(
    column: StoredColumn, as_numbers: bool, as_levels: bool, resolution: Resolution, workspace: Workspace
) -> ColumnProfile:
    chunks, source = column.chunks, column.source
    described = column.type, source.type_name, chunks.rows
    if column.type in ("time", "other"):
        return ColumnProfile(*described, missing=sum(chunk.null_count for chunk in chunks))
    if column.type != "text":
        ordered = _sort(chunks, workspace)
        return ColumnProfile(
            *described,
            missing=chunks.rows - ordered.total,
            numbers=numbers.summarise(ordered, resolution, source.single_precision),
            levels=levels.most_frequent(levels.tally_numbers(ordered), resolution.levels)
            if as_levels
            else None,
        )

    spelt = _Spelling()
    found = levels.most_frequent(spelt.count(levels.tally_text(chunks, workspace)), resolution.levels)
    summary = None
    if as_numbers or 2 * spelt.numbers > found.total - spelt.blank:
        parsed = chunks.map(lambda chunk: cells.as_numbers(chunk, spelt.integers == spelt.numbers))
        summary = numbers.summarise(_sort(parsed, workspace), resolution, single_precision=False)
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
