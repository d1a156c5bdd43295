"""Signals that only whole rows can give: duplicates, leaks, and how columns go together."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

import numpy as np

from airflow_drift.core.findings import Finding
from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.measures.joint.correlation import correlations
from airflow_drift.measures.subjects import TablePair
from airflow_drift.measures.table.duplicates import duplicated, ways_to_match
from airflow_drift.profiles.requests import DerivedColumn, RepeatsByPeriod
from airflow_drift.profiles.tables import RankCorrelations, Repeats
from airflow_drift.signals.periods import Period
from airflow_drift.signals.signal import Trace, of_numbers, of_shares
from airflow_drift.stats.dependence import spearman
from airflow_drift.stats.novelty import Rule


def _of_slices(tables: TablePair, periods: Sequence[Period], names: list[str]) -> dict[Period, Repeats]:
    slices = [each for each in periods if not each.run]
    if not (slices and tables.timeline):
        return {}
    by = DerivedColumn(tables.timeline.column, tables.timeline.unit)
    found = tables.summary(
        RepeatsByPeriod("train", names, by, slices[0].number, tables.policy.declared("numeric"))
    )
    return {each: found[each.number] for each in slices if each.number in found}


def _of_rates(name: str, rates: Sequence[tuple[float, int]]) -> Trace:
    hits, rows = np.array(rates).T
    return of_shares(name, hits, rows)


def _duplicates(tables: TablePair, periods: Sequence[Period], finding: Finding) -> Iterator[Trace]:
    return duplicates(tables, periods, ways_to_match(tables) if finding.reason is None else ())


def duplicates(tables: TablePair, periods: Sequence[Period], ways: Container[str]) -> Iterator[Trace]:
    for way, today in (each for each in tables.shared(duplicated).items() if each[0] in ways):
        slices = _of_slices(tables, periods, ways_to_match(tables)[way]) if today.hits else {}
        rates = [
            (slices[each].duplicated, each.rows)
            if each in slices
            else each.details.get("twins", {}).get(way, (0, 0))
            for each in periods
        ]
        yield _of_rates("duplicates", [*rates, today])


def _overlap(tables: TablePair, periods: Sequence[Period], finding: Finding) -> Iterator[Trace]:
    """Rows of few columns recur by nature, and then they did in train's own periods too."""
    slices = (
        _of_slices(tables, periods, [name for name in tables.compared if name in tables.distinctive])
        if finding.reason is None
        else {}
    )
    slices = dict(list(slices.items())[len(slices) // 3 :])  # The first have too few rows before them.
    rates = [(slices[each].earlier, each.rows) if each in slices else (0, 0) for each in periods]
    today = (finding.test_value or 0) * tables.test.rows, tables.test.rows
    yield _of_rates("rows seen before", [*rates, today])


def _correlation(tables: TablePair, periods: Sequence[Period], finding: Finding) -> Iterator[Trace]:
    """A slice's comes from its rows in the sample, and a run's is stored."""
    pair = [finding.feature or "", finding.other_feature or ""]

    def of(period: Period) -> tuple[float, float]:
        if not period.run and set(pair) <= tables.sample.by_side["train"].keys():
            is_own = tables.sample_periods == period.number
            found = spearman([tables.sample.by_side["train"][name][is_own] for name in pair])
            return found.value[0, 1], found.rows[0, 1]
        return of_matrix(profile.correlations if (profile := period.profile()) else None)

    def of_matrix(matrix: RankCorrelations | None) -> tuple[float, float]:
        if not (matrix and set(pair) <= set(matrix.names)):
            return np.nan, 0
        place = tuple(map(matrix.names.index, pair))
        return matrix.values[place], matrix.rows[place]

    known = [of(each) if each.rows >= MIN_NAMED_ROWS else (np.nan, 0) for each in periods]
    values, rows = np.array([*known, of_matrix(tables.shared(correlations).get("test"))], float).T
    yield replace(of_numbers("correlation", values, values, rows * np.isfinite(values)), show="{:.2f}".format)


OF_ROWS = {
    "duplicates": (_duplicates, Rule(0.25, is_fault=True)),
    "overlap": (_overlap, Rule(0.3, is_fault=True)),
    "correlation_shift": (_correlation, Rule(0.5)),
}
"""By measure: its traces, and their rule."""

MANY_DUPLICATES = Rule(0.64, is_fault=True)
"""For those that train has too: from none to a tenth of the rows."""
