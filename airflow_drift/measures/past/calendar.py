"""Features that only restate the time column, such as a year or a season.

A new value of one is no surprise.
"""

import re

import numpy as np

from airflow_drift.measures.subjects import ColumnPair, TablePair
from airflow_drift.profiles.periods import LENGTHS, periods_of
from airflow_drift.profiles.tables import Side
from airflow_drift.stats.distributions import Counts, Floats

_ZONE = 14 * 3600
"""The feature may go by local time, and the time column by UTC."""
_ODD_ROWS = 0.005
"""Under this share, no measure would flag them."""
_GREATEST = {
    "holiday|weekend|workingday|workday": 1,
    "season|quarter|qtr": 4,
    "weekday|dow|dayofweek": 7,
    "month|mnth|mon": 12,
    "week|weekofyear": 53,
    "day|doy|dayofyear": 366,
    "year|yr": None,
}
"""What calendar features are called, and the most that each can be as a number."""
_OF_A_SPAN = {"per", "since", "last", "prev", "count", "total", "sum", "avg", "mean", "max", "min"}
"""With these, as in `orders_per_day`, the calendar's word only says what was measured over."""


def follows_calendar(tables: TablePair, name: str) -> bool:
    timeline, column = tables.past.timeline, tables.columns[name]
    if timeline is None or name == tables.policy.target or name not in tables.sample.by_side["test"]:
        return False
    sides = [_in_time_order(tables, side, name) for side in tables.sample.by_side]
    if not all(len(times) for times, _ in sides):
        return False
    if _is_named_so(column) and all(_changes(values) <= 2 * _days(times) for times, values in sides):
        return not _has_stopped(sides)
    times, values = (np.concatenate(parts) for parts in zip(*sides, strict=True))
    in_train = len(sides[0][0])
    is_numeric = len(sides) == 2 and not tables.is_text(name)
    return is_numeric and (
        _is_a_field(times, values, in_train)
        or (tables.past.is_sliced and _is_a_clock(times, values, in_train))
    )


def _in_time_order(tables: TablePair, side: Side, name: str) -> tuple[Counts, Floats]:
    times, values = tables.sample_times(side), tables.sample.by_side[side][name]
    known = np.flatnonzero(np.isfinite(times + values))
    order = known[np.argsort(times[known], kind="stable")]
    return times[order].astype(np.int64), values[order]


def _changes(values: Floats | Counts) -> int:
    return int(np.count_nonzero(np.diff(values)))


def _days(times: Counts) -> int:
    """How often the day changes, with one to spare for a zone. Days of a few rows prove nothing."""
    return min(_changes(times // 86_400) + 1, len(times) // 8)


def _has_stopped(sides: list[tuple[Counts, Floats]]) -> bool:
    """Whether what changed every week in train stands still for a whole week of test."""
    (before, was), (times, values) = sides[0], sides[-1]
    return _changes(was) >= _days(before) / 5 and _days(times) >= 7 and not _changes(values)


def _is_named_so(column: ColumnPair) -> bool:
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).lower()))
    limits = [most for names, most in _GREATEST.items() if words & set(names.split("|"))]
    if words & _OF_A_SPAN:
        return False
    if not limits or column.kind.compared_as == "categorical":
        return bool(limits)
    train, test = (side.bins for side in column.numbers)
    ends = np.concatenate([train.low, test.low, test.high])
    most = max(train.high[-1] + 1 if each is None else each for each in limits)
    least = train.low[0] - 1 if limits == [None] else min(train.low[0], most - 1, 1)
    return bool(
        np.all(ends == np.round(ends)) and least <= test.low[0] and max(train.high[-1], test.high[-1]) <= most
    )


def _is_a_field(times: Counts, values: Floats, in_train: int) -> bool:
    """Whether every value is one field of its row's time, less a constant that train shows."""
    step = len(times) // 2000 + 1
    for field, offsets in enumerate(_offsets(times[::step], values[::step])):
        constant = np.median(offsets[0, : -(-in_train // step)])
        is_near = np.abs(offsets - constant) < 1e-3
        varies = np.ptp(values[::step] - offsets[0]) > 1e-3
        if is_near[0].mean() > 0.4 and is_near.any(axis=0).all() and varies:
            # Those few rows of test may have missed a sentinel.
            of_test = _offsets(times[in_train:], values[in_train:])[field]
            return bool((np.abs(of_test - constant) < 1e-3).any(axis=0).mean() > 1 - _ODD_ROWS)
    return False


def _offsets(times: Counts, values: Floats) -> Floats:
    """How far each value lies from each field of its time: fields by zones by rows."""
    return values - np.stack([_fields(times + shift) for shift in (0, -_ZONE, _ZONE)], axis=1)


def _is_a_clock(times: Counts, values: Floats, in_train: int) -> bool:
    """Whether it runs in step with time, to a day or so, as a decimal year or the days since a launch do."""
    days = (times - times[0]) / 86_400
    if days[in_train - 1] < 14 or values[0] == values[in_train - 1]:
        return False
    slope, start = np.polyfit(days[:in_train], values[:in_train], 1)
    return bool(np.abs(values - start - slope * days).max() < 1.5 * abs(slope))


def _fields(times: Counts) -> list[Floats]:
    numbers = {unit: periods_of(times, unit) for unit in LENGTHS}
    days, months, years = numbers["day"], numbers["month"], numbers["year"]

    def first_day(period: Counts, unit: str) -> Counts:
        return np.asarray(period.astype(f"datetime64[{unit}]").astype("datetime64[D]").astype(np.int64))

    thursdays = numbers["week"] * 7  # An ISO week belongs to the year of its Thursday.
    week = (thursdays - first_day(periods_of(thursdays * 86_400, "year"), "Y")) // 7
    within = [
        months % 12,
        months % 12 // 3,
        week,
        days - first_day(months, "M"),
        days - first_day(years, "Y"),
    ]
    weekdays = [(days + first) % 7 for first in (3, 4)]
    return [
        years,
        *within,
        *weekdays,
        numbers["hour"] % 24,
        years * 100 + months % 12,
        months / 12,
    ]
