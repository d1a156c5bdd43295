"""Moving a column's `seconds` from UTC to the wall clock of a time zone: in Arrow, and alike in SQL.

A plain date is a local day already, so it stays. So does a whole column whose times are all midnight in UTC,
on both sides of the check, because that is how pandas and many files hold dates.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_drift.engines import times
from airflow_drift.profiles.periods import local_seconds, moment_of
from airflow_drift.sources.backends.dialect import Dialect
from airflow_drift.sources.contract import Column

DAY = 86_400
_PLAIN_DATE = "^ *([0-9]{4}[-/.][0-9]{2}([-/.][0-9]{2})?|(19|2[01])[0-9]{6}) *$"
"""Tells dates from the other texts that `times` can read."""


def has_clock(values: pa.Array) -> bool:
    """Whether any of these times is not midnight in UTC."""
    return bool((times.seconds(values).drop_null().to_numpy() % DAY).any())


def local(zone: str, values: pa.Array) -> pa.Array:
    """As `times.seconds`, on the zone's clock."""
    seconds = times.seconds(values)
    known = seconds.fill_null(0).to_numpy()
    starts, offsets = _offsets(np.unique(known // DAY).tolist(), zone)
    shift = np.array(offsets, np.int64)[np.searchsorted(starts, known, "right") - 1]
    return pc.add(seconds, np.where(_is_a_date(values), 0, shift))


def local_sql(zone: str, days: Sequence[int], value: str, column: Column, sql: Dialect) -> str:
    """As `times.seconds_sql`, on the zone's clock. `days` are those in UTC on which the column has times."""
    seconds = times.seconds_sql(value, column, sql)
    starts, offsets = _offsets(days, zone)
    cases = [f"WHEN {is_a_date} THEN 0"] if (is_a_date := _is_a_date_sql(value, column, sql)) else []
    # Latest first, as most rows are recent.
    cases += [f"WHEN {seconds} >= {starts[i]} THEN {offsets[i]}" for i in range(len(starts) - 1, 0, -1)]
    shift = f"CASE {' '.join(cases)} ELSE {offsets[0]} END" if cases else f"({offsets[0]})"
    return f"{seconds} + {shift}"


def _offsets(days: Iterable[int], zone: str) -> tuple[list[int], list[int]]:
    """Each offset from UTC that holds on these days, and the second from which it does. Earliest first."""

    def offset_at(second: int) -> int:
        return int(local_seconds(moment_of(second), zone)) - second

    starts: list[int] = []
    offsets: list[int] = []
    for day in sorted(days):
        seconds = range(day * DAY, (day + 1) * DAY)
        first, last = offset_at(seconds[0]), offset_at(seconds[-1])
        if offsets[-1:] != [first]:
            starts.append(seconds[0])
            offsets.append(first)
        if last != first:  # `zoneinfo` does not say when clocks change, so search the day.
            starts.append(seconds[bisect_left(seconds, True, key=lambda at: offset_at(at) != offsets[-1])])
            offsets.append(last)
    return starts, offsets


def _is_a_date(values: pa.Array) -> Any:
    if pa.types.is_large_string(values.type):
        return pc.match_substring_regex(values, _PLAIN_DATE)
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        numbers = values.to_numpy(zero_copy_only=False)
        return (numbers >= times.YYYYMMDD[0]) & (numbers <= times.YYYYMMDD[1])
    return pa.types.is_date(values.type)


def _is_a_date_sql(value: str, column: Column, sql: Dialect) -> str | None:
    if column.type in ("integer", "float"):
        return f"{value} BETWEEN {times.YYYYMMDD[0]} AND {times.YYYYMMDD[1]}"
    if times.holds_moments(column.type, column.type_name):
        return "TRUE" if column.type_name.lower() == "date" else None
    return sql.matches(value, _PLAIN_DATE)
