"""Gathering a run's past: train sliced by its time column, and the check's earlier runs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from airflow_drift.checks.plan import Plan
from airflow_drift.checks.timeline import find_timeline, span_of
from airflow_drift.core.findings import Run
from airflow_drift.core.registry import built_in
from airflow_drift.engines.contract import Engine
from airflow_drift.history.past import PastRun
from airflow_drift.measures.past.periods import Past, Period, Timeline
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.profiles.fingerprints import FEWEST_ROWS
from airflow_drift.profiles.periods import LENGTHS, end_of, label_of, period_of, start_of
from airflow_drift.profiles.requests import DerivedColumn, Field, PeriodsOf
from airflow_drift.profiles.tables import Side, TableProfile

MOST_PERIODS = 400
"""The newest so many are used, which is over a year of days."""


def earlier_runs(found: Sequence[PastRun], run: Run) -> list[Period]:
    if any(each.summary.is_fit for each in found):  # Then a tiny batch says nothing of what is usual.
        found = [
            each
            for each in found
            if each.summary.is_fit or not (each.is_good and each.summary.unfit_reason == "too_few_rows")
        ]
    of_tables = {name for name, measure in built_in("drift").items() if measure.scope == "table"}

    def rejected(each: PastRun) -> set[str | None]:
        """One that a person rejected is no precedent for any feature."""
        names = {None if name in of_tables else name for name in each.faulty_features}
        return set() if each.is_good else names or {None}

    return [
        replace(
            as_period(each),
            rejected=rejected(each),
            is_of_this_time=each.is_own or each.summary.data_time == run.data_time,
            age=(run.data_time - each.summary.data_time).total_seconds(),
        )
        for each in found
    ]


def last_engine(found: Sequence[PastRun]) -> str | None:
    """A tiny batch has too few rows to be recognised again, so its engine binds no other."""
    recognisable = (each for each in reversed(found) if (each.summary.test_rows or 0) >= FEWEST_ROWS)
    return next((each.summary.engine for each in recognisable if each.is_good), None)


def as_period(run: PastRun) -> Period:
    summary = run.summary
    return Period(
        f"run {summary.history_id} ({summary.data_time:%Y-%m-%d})",
        summary.test_rows or 0,
        run.profile,
        is_accepted=run.is_accepted,
        is_pinned=summary.is_pinned,
        data_time=summary.data_time,
        details=run.details,
    )


def gather_past(
    plan: Plan,
    columns: Mapping[str, ColumnPair],
    derived: Sequence[DerivedColumn],
    engine: Engine,
    sides: list[Side],
    runs: Sequence[Period],
) -> Past:
    if plan.policy.time is False:
        return Past()
    timeline, train = find_timeline(columns, plan, engine, sides, runs) or (None, None)
    if timeline is None or train is None:
        return Past(timeline, runs=runs)
    unit, whole = timeline.unit, plan.request("train")
    last = period_of(train[1], unit)
    since = max(period_of(train[0], unit), last - MOST_PERIODS)
    compared: list[Field] = [name for name, column in columns.items() if not column.why_not_compared]
    fields = list(dict.fromkeys([*compared, *derived, timeline.seconds]))
    request = PeriodsOf(
        "train",
        DerivedColumn(timeline.column, unit),
        fields,
        since,
        as_numbers=whole.as_numbers,
        as_levels=whole.as_levels,
    )
    of_test = range(period_of(timeline.first, unit), period_of(timeline.last, unit) + 1)
    found = {
        n: each for n, each in engine.summarise([request])[request].items() if n <= last and n not in of_test
    }
    margins = _without_partial_ends({n: _margins(each, n, timeline) for n, each in found.items()}, unit)
    if not margins:
        return Past(timeline, runs=runs)

    def in_segments(by: str, features: Sequence[str]) -> Mapping[int, TableProfile]:
        wanted: list[Field] = [
            *features,
            *(derived_column for derived_column in derived if derived_column.column in features),
        ]
        segmented = replace(request, columns=tuple(wanted), segments=(by,))
        return engine.summarise([segmented])[segmented]

    slices = [_slice(number, found[number], timeline, runs) for number in margins]
    usual, widest = (
        tuple(summary(list(margins.values()), axis=0).tolist()) for summary in (np.median, np.max)
    )
    return Past(timeline, slices, runs, in_segments, usual, widest)


def _margins(profile: TableProfile, number: int, timeline: Timeline) -> tuple[float, float]:
    first, last = span_of(profile[timeline.seconds]) or (0, 0)
    return first - start_of(number, timeline.unit), end_of(number, timeline.unit) - last


def _without_partial_ends(
    margins: dict[int, tuple[float, float]], unit: str
) -> dict[int, tuple[float, float]]:
    """Train may start or stop in mid-period, and such a slice is not like a whole one."""
    numbers = list(margins)
    if len(numbers) < 3:
        return margins
    widest = np.max([margins[number] for number in numbers[1:-1]], axis=0) + LENGTHS[unit] / 20
    partial = {numbers[end] for end in (0, -1) if margins[numbers[end]][end] > widest[end]}
    return {number: each for number, each in margins.items() if number not in partial}


def _slice(number: int, profile: TableProfile, timeline: Timeline, runs: Sequence[Period]) -> Period:
    """It takes on what became of the last run whose test side it was."""
    start, end = start_of(number, timeline.unit), end_of(number, timeline.unit)

    def covers(run: Period) -> bool:
        place = run.place_on(timeline.column)
        return place is not None and place.start < end and start < place.end

    label = label_of(number, timeline.unit)
    period = Period(label, profile.rows, lambda side: profile if side == "test" else None, number)
    run = next(filter(covers, reversed(runs)), None)
    return replace(period, is_accepted=run.is_accepted, rejected=run.rejected) if run else period


def details_of(past: Past) -> dict[str, Any]:
    """What later runs need to know of this one's place in time. It gives no row's own time away."""
    timeline = past.timeline
    if not (timeline and timeline.shown):
        return {}
    unit, (early, late) = timeline.unit, timeline.shown
    first, last = period_of(early, unit), period_of(late, unit)
    margins, step = (early - start_of(first, unit), end_of(last, unit) - late), LENGTHS[unit] // 24
    return {
        "time": timeline.column,
        "period": unit,
        "test": label_of(last, unit),
        "test_from": start_of(first, unit),
        "test_until": end_of(last, unit),
        "margins": [math.ceil(seconds / step) * step for seconds in margins],
    }
