"""Dates and times, also as text or as numbers."""

from airflow_drift.core.descriptions import Kind
from airflow_drift.measures.kinds.counters import goes_on
from airflow_drift.measures.kinds.evidence import Evidence
from airflow_drift.stats.ordered import quantiles

_ERAS = [(20010101, 20491231), *((10**9 * unit, 25 * 10**8 * unit) for unit in (1, 10**3, 10**6, 10**9))]
"""2001 to 2049, as yyyymmdd and as an epoch in s, ms, us and ns."""


def _matches(column: Evidence) -> bool:
    numbers = column.first.numbers
    if not (numbers and numbers.bins.total) or column.is_target or column.content == "times":
        return column.content == "times"
    low, high = quantiles(numbers.bins, [0.01, 0.99]) + float(numbers.origin)
    if not any(first <= low and high <= last for first, last in _ERAS):
        return False
    if column.hint.is_a_time or column.hint.may_be_an_id or column.hint.is_an_amount:
        return column.hint.is_a_time and not column.hint.may_be_an_id
    # An epoch under any other name: over an hour long, and test goes on from it.
    later, is_epoch = column.later_numbers, low >= 10**9 and high - low > low * 2e-6
    return bool(is_epoch and column.whole_numbers and later and goes_on(numbers, later))


TIME = Kind(
    name="time",
    matches=_matches,
    stands_for="time",
    derived={"seconds": None, "hour": "numeric", "hour_of_day": "numeric"},
)
