"""Putting both tables, and each column in all rows and in each segment, to every measure."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, Literal, TypeAlias

from airflow_drift.core.descriptions import Measure
from airflow_drift.core.findings import Finding
from airflow_drift.core.monitor import Monitor
from airflow_drift.core.threads import ThreadGroup
from airflow_drift.measures.groups import Grouping, findings_of, grouping
from airflow_drift.measures.subjects import ColumnPair, TablePair
from airflow_drift.measures.table.rows import segment_sizes

Wanted: TypeAlias = Literal["all", "findings", "flagged findings"]
"""How much of a run anyone will look at. Only "all" has the profiles, which charts and baselines need."""


def all_findings(
    tables: TablePair, measures: Collection[Measure], wanted: Wanted, monitor: Monitor
) -> list[Finding]:
    """In the order of the columns, then those of the whole table, then those of the segments."""
    in_full = {
        each for each in measures if wanted != "flagged findings" or tables.policy.names_limits_of(each.name)
    }
    needed = [each for each in measures if each in in_full or each.role != "informs"]
    of_tables = [each for each in needed if each.scope == "table"]
    of_columns = _OfColumns(
        [each for each in needed if each.scope == "column"], in_full, tables.shared(grouping)
    )
    # Only this job asks the engine. It is the longest, so the columns are measured beside it.
    jobs: dict[str | None, Callable[[], list[Finding]]] = {None: partial(_of_tables, tables, of_tables)}
    jobs |= {name: partial(of_columns.findings, column) for name, column in tables.columns.items()}
    found = ThreadGroup(monitor).run(jobs, tables.threads, "measuring")
    segmented = (
        by for by in tables.policy.segments if by in tables.train.segments and by in tables.test.segments
    )
    return [
        *chain.from_iterable(found[name] for name in (*tables.columns, None)),
        *chain.from_iterable(_of_segments(tables, by, of_columns, monitor) for by in segmented),
    ]


def _of_tables(tables: TablePair, measures: list[Measure]) -> list[Finding]:
    return [finding for measure in measures for finding in measure.findings(tables)]


@dataclass(frozen=True)
class _OfColumns:
    measures: list[Measure]
    in_full: Collection[Measure]
    """Those whose findings may be read however small they are."""
    groups: Grouping | None

    def findings(self, column: ColumnPair, **place: str | None) -> list[Finding]:
        stamp: dict[str, Any] = {"feature": column.name, "feature_kind": column.kind.name, **place}
        counted = stamp | {"n_train": column.counts[0], "n_test": column.counts[1]}
        # A kind whose values we do not compare may still have measures of its own.
        is_comparable = not column.obstacle and column.why_not_compared != "no_values"

        def completed(measure: Measure, finding: Finding) -> Finding:
            is_read = measure in self.in_full or measure.is_noticeable(finding)
            words = measure.words(column) if is_read else {}
            return replace(finding, **words, **counted if measure.kinds else stamp)

        return [
            completed(measure, finding)
            for measure in self.measures
            if not measure.kinds or (is_comparable and measure.applies_to(column.kind))
            for finding in findings_of(measure, column, self.groups)
        ]


def _of_segments(tables: TablePair, by: str, of_columns: _OfColumns, monitor: Monitor) -> Iterator[Finding]:
    train, test = tables.train.segments[by], tables.test.segments[by]
    rows = [{value: part.rows for value, part in side.items()} for side in (train, test)]
    sizes = list(segment_sizes(by, rows[0], rows[1], tables.policy.min_rows))
    for done, size in enumerate(sizes, 1):
        yield size
        monitor.advance("measuring segments", done, len(sizes))
        value = size.segment_value
        for name, column in tables.columns.items():
            if not (size.reason or column.obstacle or name == by):
                part = replace(column.between(train[value], test[value]), in_segment=True)
                yield from of_columns.findings(part, segment_column=by, segment_value=value)
