"""The profile of one stored column."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from airflow_drift.engines.stream import cells, levels, numbers
from airflow_drift.engines.stream.memory import Chunks, Workspace
from airflow_drift.engines.stream.ordering import Ordered, sort_values
from airflow_drift.engines.stream.reading import StoredColumn
from airflow_drift.profiles.tables import NUMBER_PATTERN, ColumnProfile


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
