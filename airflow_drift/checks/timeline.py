"""Finding the time column, and the length of period that test stands for."""

from collections.abc import Mapping, Sequence

import numpy as np

from airflow_drift.checks.plan import Plan
from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.engines.contract import Engine
from airflow_drift.errors import PolicyError
from airflow_drift.gate.dates import latest_places
from airflow_drift.gate.past import Past
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.profiles.periods import LENGTHS, end_of, period_of, start_of
from airflow_drift.profiles.requests import DerivedColumn, ProfileOf
from airflow_drift.profiles.tables import ColumnProfile, Side
from airflow_drift.profiles.timeline import Timeline
from airflow_drift.signals.periods import RUNS_OF_A_HABIT, Place
from airflow_drift.stats.distributions import Bins
from airflow_drift.stats.ordered import count_at_most, quantiles, select, values_at, with_origin

Span = tuple[float, float]
_YEAR_1971 = 365 * 86_400
_MOST_LATE = 0.25
"""Up to this share of test may be dated outside the time that it stands for."""
_MANY_PERIODS = 10
"""A daily check seldom has so many whole weeks as train."""

_SHORT = 0.8
"""A test side that covers less than this share of what earlier runs did has stopped early."""


def find_timeline(
    columns: Mapping[str, ColumnPair], plan: Plan, engine: Engine, sides: list[Side], past: Past
) -> tuple[Timeline, Span | None] | None:
    """With train's span, if the engine has train. Of several columns, the one that best parts the sides."""
    policy = plan.policy
    found = [name for name, each in columns.items() if each.kind.name == "time" and each.test.rows]
    names = (
        [policy.time] if policy.time else [n for n in found if "train" not in sides or columns[n].train.rows]
    )
    if not names:
        return None
    if lacking := [side for side in sides if names[0] not in plan.spellings[side]]:
        raise PolicyError(
            f"The policy's `time` is {policy.time!r}, but {lacking[0]} has no such column. Add it."
        )
    requests = {side: ProfileOf(side, [DerivedColumn(name, "seconds") for name in names]) for side in sides}
    summaries = engine.summarise(requests.values())
    candidates = []
    for name in names:
        times = {
            side: summaries[request][DerivedColumn(name, "seconds")] for side, request in requests.items()
        }
        if policy.time:
            _require_times(name, times["test"], columns.get(name))
        train, test = (_times(times.get(side)) for side in ("train", "test"))
        if test is None:
            if policy.time and train and (empty := _of_no_rows(name, _span(train), past, times["test"])):
                return empty, _span(train)
            continue
        places = list(latest_places(past, name).values())
        went_back = bool(places) and _span(test)[1] < places[-1].start
        if policy.time or "train" not in sides or went_back or _lies_after(times["test"], train):
            before = _span(train) if train else None
            timeline = _place(name, _without_late(test, before), before, policy.period, places)
            # Without train to go by, a batch's own time is the one that spans least, unlike a date of birth.
            rank = (
                (_overlap(train, test), -times["train"].distinct)
                if train
                else (0, timeline.last - timeline.first)
            )
            candidates.append((rank, name, timeline, before))
    return min(candidates)[2:] if candidates else None


def _overlap(train: Bins, test: Bins) -> float:
    """The shares of the two sides that lie in each other's time, to a hundredth."""
    first, last = _core(test)[0], _core(train)[1]
    early = count_at_most(test, last) / test.total
    return round(float(early + 1 - count_at_most(train, np.nextafter(first, -np.inf)) / train.total), 2)


def _of_no_rows(name: str, train: Span, past: Past, test: ColumnProfile) -> Timeline | None:
    """An empty test side stands for the period of its `data_time`, if that comes soon after train."""
    now, unit = past.clock(past.data_time), past.policy.period
    if test.rows or not unit or not 0 < now - train[1] < 7 * max(LENGTHS[unit], LENGTHS["day"]):
        return None
    return Timeline(name, unit, True, now, now)


def _place(
    name: str, test: Bins, train: Span | None, period: str | None, places: Sequence[Place]
) -> Timeline:
    """A load that stopped early would pass for a shorter period, so then earlier runs name the period."""
    first, last = _span(_bulk(test))
    unit = period or _unit_of((first, last), train)
    test = _within(test, start_of(period_of(first, unit), unit), end_of(period_of(last, unit), unit) - 1e-3)
    first, last = _span(test)
    due = min(place.covered for place in places) if len(places) == RUNS_OF_A_HABIT else 0
    if last - first < _SHORT * due:
        unit = period or places[-1].unit
    elif not (period or places) and (longer := _begun(unit, first, train)):
        unit, due = longer, LENGTHS[longer] - LENGTHS["day"]
    else:
        due = 0
    shown = None
    if test.total >= 2 * MIN_NAMED_ROWS:
        early, late = values_at(test, [MIN_NAMED_ROWS - 1, test.total - MIN_NAMED_ROWS])
        shown = max(float(early), first), min(float(late), last)
    return Timeline(name, unit, bool(period), first, last, shown, due)


def _begun(unit: str, first: float, train: Span | None) -> str | None:
    """A longer period of which train is many whole ones, and test only the start of the next."""
    for longer in ("month", "week") if train else ():
        assert train
        start, end = period_of(train[0], longer), period_of(first, longer)
        edges = (
            train[0] - start_of(start, longer),
            start_of(end, longer) - train[1],
            first - start_of(end, longer),
        )
        is_whole = all(0 <= each <= LENGTHS["day"] for each in edges) and max(edges[::2]) < LENGTHS["day"]
        if LENGTHS[unit] < LENGTHS[longer] and is_whole and end - start >= _MANY_PERIODS:
            return longer
    return None


def span_of(seconds: ColumnProfile | None) -> Span | None:
    return _span(times) if (times := _times(seconds)) else None


def _times(seconds: ColumnProfile | None) -> Bins | None:
    if not (seconds and seconds.numbers and seconds.numbers.bins.total):
        return None
    return with_origin(seconds.numbers, 0).bins


def _core(times: Bins) -> Span:
    """Without the outer 2% at each end or, in a small table, the outer few rows."""
    outer = max(int(0.02 * times.total), min(MIN_NAMED_ROWS - 1, times.total // 5))
    low, high = values_at(times, [outer, times.total - 1 - outer])
    return float(low), float(high)


def _span(times: Bins) -> Span:
    """From the first time to the last, but for the odd row dated 1970 or 2099."""
    low, high = _core(times)
    reach = (high - low) / 2
    first, last = times.low[times.low >= low - reach], times.high[times.high <= high + reach]
    return float(first.min(initial=low)), float(last.max(initial=high))


def _within(times: Bins, first: float, last: float) -> Bins:
    kept = select(times, (times.low >= first) & (times.high <= last))
    return kept if kept.total else times


def _without_late(test: Bins, train: Span | None) -> Bins:
    """Rows that arrive late are dated in train's time, and say nothing of test's."""
    if train is None or count_at_most(test, train[1]) > _MOST_LATE * test.total:
        return test
    return _within(test, np.nextafter(train[1], np.inf), np.inf)


def _bulk(times: Bins) -> Bins:
    """The times around the shortest stretch that holds most of them."""
    starts = np.linspace(0, _MOST_LATE, 11)
    lows, highs = quantiles(times, starts), quantiles(times, starts + 1 - _MOST_LATE)
    best = np.argmin(highs - lows)
    reach = highs[best] - lows[best]
    return _within(times, lows[best] - reach, highs[best] + reach)


def _require_times(name: str, seconds: ColumnProfile, column: ColumnPair | None) -> None:
    span = span_of(seconds)
    has_values = column is None or column.test.rows > column.test.missing
    is_a_count = (
        column is not None and column.test.type != "time" and span is not None and 0 < span[1] < _YEAR_1971
    )
    if seconds.rows and has_values and (span is None or is_a_count):
        raise PolicyError(
            f"The policy's `time` is {name!r}, which does not hold dates or times such as 2026-01-31 08:00. "
            "Name another column, cast this one in a query, or set `time: off`."
        )


def _lies_after(test: ColumnProfile, train: Bins | None) -> bool:
    times = _times(test)
    if not (train and times) or 2 * test.missing > test.rows:
        return False
    early = quantiles(times, _MOST_LATE)
    return bool(early >= _core(train)[1] and early > quantiles(train, 0.5))


def _unit_of(test: Span, train: Span | None) -> str:
    first, last = test
    if first == last:  # A snapshot stands for the time since the one before.
        step = last - train[1] if train else LENGTHS["day"]
        return max(
            (unit for unit in LENGTHS if LENGTHS[unit] <= 1.1 * step), key=LENGTHS.__getitem__, default="hour"
        )
    for unit in LENGTHS:
        if period_of(first, unit) == period_of(last, unit):
            if train is None or period_of(train[1], unit) < period_of(first, unit):
                return unit
            break
    return max(
        (u for u in LENGTHS if LENGTHS[u] <= 1.25 * (last - first)), key=LENGTHS.__getitem__, default="hour"
    )
