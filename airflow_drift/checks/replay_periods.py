"""Which column a replay goes by, how long its periods are, and which of them it judges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np

from airflow_drift.core.formatting import listing, percent, plural
from airflow_drift.engines.contract import Engine
from airflow_drift.errors import UsageError
from airflow_drift.measures.kinds import infer_kind
from airflow_drift.measures.kinds.evidence import Evidence
from airflow_drift.policy import Policy
from airflow_drift.profiles.periods import (
    LENGTHS,
    end_of,
    label_of,
    local_seconds,
    moment_in,
    period_of,
    periods_of,
    start_of,
)
from airflow_drift.profiles.requests import CountsOf, DerivedColumn, PeriodsOf, ProfileOf, Request, Summary
from airflow_drift.profiles.tables import ColumnProfile
from airflow_drift.stats.distributions import Bins
from airflow_drift.stats.ordered import quantiles, select, with_origin

MOST_RUNS = 5000
_DAY = LENGTHS["day"]
_HANDY_PERIODS = 120
"""Unless told, a replay takes the shortest periods of which there are at most this many."""
_LEAST_WINDOW = 12
_CYCLES = {"hour": 168, "day": 63}
"""The default windows that are longer. They hold each hour of the week, and each day of the month twice."""
_LONG_GAP = 30
"""Empty periods in a row. Past it, and past the window, the rows beyond are another era or a wrong date."""


@dataclass(frozen=True)
class Calendar:
    time: str
    unit: str
    zone: str | None
    window: int
    tested: list[int]
    """The periods that have a whole window before them."""
    unfinished_from: int
    """The first period whose rows stop early, or that is not over yet."""
    notes: list[str]


def find_calendar(
    engine: Engine,
    names: Sequence[str],
    policy: Policy,
    time: str | None,
    period: str | None,
    window: int | None,
) -> Calendar:
    """`engine` has the whole table as its test side. `time`, `period` and `window` are found if None."""
    if not _ask(engine, CountsOf("test", [])):
        raise UsageError("There are no rows to replay. Check the table and its filter.")
    time, *others = [time] if time else _time_columns(engine, names, policy)
    seconds = _seconds(engine, time)
    if not _holds_times(engine, time):
        raise UsageError(
            f"Column {time!r} holds no dates or times such as 2026-01-31 08:00. "
            "Name another as `time`, or cast this one in a query."
        )
    unit = period or policy.period or _choose_unit(engine, time, window or _LEAST_WINDOW)
    reach = _reach_of_periods(engine, time, unit)
    cycle = _CYCLES.get(unit, _LEAST_WINDOW)
    eras = list(_eras(list(reach), window or cycle))
    longest = max(map(len, eras))
    window = window or max(min(cycle, longest // 2), _LEAST_WINDOW)
    tested = [
        number for era in eras for number in era[window:] if not _is_skipped(number, unit, policy.timezone)
    ]
    _require_sensible_number(len(tested), longest, time, unit, window)

    notes = [f"The table's other times are {listing(others)}. To go by one, name it."] if others else []
    if seconds.missing:
        notes.append(
            f"Left out for want of a time in {time}: {plural(seconds.missing, 'row')} "
            f"({percent(seconds.missing / seconds.rows)})."
        )
    if gaps := [f"{label_of(old[-1], unit)} and {label_of(new[0], unit)}" for old, new in pairwise(eras)]:
        notes.append(f"No window spans a long gap, and there are no rows between {listing(gaps, 3)}.")
    first, *_, last = (number for era in eras if len(era) > window for number in era)
    starts_late, stops_early = _partial_ends({n: reach[n] for n in reach if first <= n <= last})
    if starts_late:
        notes.append(
            f"The rows begin partway through {label_of(first, unit)}, so the first train side is short."
        )
    # A run stored with a time that is still to come would pass for the check's latest.
    present = period_of(local_seconds(datetime.now(UTC), policy.timezone), unit)
    unfinished = min(present, last if stops_early else last + 1)
    if unfinished <= last:
        label = label_of(max(unfinished, tested[0]), unit)
        why = (
            f"{label} is not over yet" if unfinished == present else f"The rows stop partway through {label}"
        )
        notes.append(f"{why}. From there on, runs are shown, but neither counted nor stored.")
    return Calendar(time, unit, policy.timezone, window, tested, unfinished, notes)


def _ask(engine: Engine, request: Request[Summary]) -> Summary:
    return engine.summarise([request])[request]


def _seconds(engine: Engine, name: str) -> ColumnProfile:
    return _ask(engine, ProfileOf("test", [DerivedColumn(name, "seconds")]))[DerivedColumn(name, "seconds")]


def _holds_times(engine: Engine, name: str) -> bool:
    """Any number reads as an epoch, but a count or a year would lie within the first days of 1970."""
    numbers = _seconds(engine, name).numbers
    if not (numbers and numbers.bins.total):
        return False
    return bool(
        max(-numbers.bins.low[0] - numbers.origin, numbers.bins.high[-1] + numbers.origin) > LENGTHS["year"]
    )


def _time_columns(engine: Engine, names: Sequence[str], policy: Policy) -> list[str]:
    """The likeliest to be the row's own time comes first. Names only break ties."""
    times = {}
    for name, column in _ask(engine, ProfileOf("test", names)).columns.items():
        if (policy.rules_for(name).kind or infer_kind(Evidence(name, [column])).name) != "time":
            continue
        seconds = _seconds(engine, name)
        if (numbers := seconds.numbers) and numbers.bins.total:
            times[name] = with_origin(numbers, 0).bins, seconds.missing / seconds.rows
    if not times:
        raise UsageError(
            "A replay needs a column of dates or times, and found none. Name it as `time` (--time), "
            "or cast it in a query."
        )
    now = local_seconds(datetime.now(UTC), policy.timezone)
    latest = min(max(float(quantiles(bins, 0.95)) for bins, _ in times.values()), now)

    def rank(name: str) -> tuple[float, ...]:
        bins, missing = times[name]
        early, middle, late = quantiles(bins, [0.05, 0.5, 0.95])
        return (
            min(middle - early, late - middle) < 3600,  # One load stamped about half of the rows.
            round(missing, 1),
            late > now,
            (latest - late) // (10 * LENGTHS["year"]),  # Dates of birth are decades old.
            _tails(bins),
            -(middle // _DAY),  # A snapshot comes after all that it records.
            not (bins.low % _DAY).any(),  # A time says more than its own date.
            middle,
        )

    return sorted(sorted(times), key=rank)


def _tails(times: Bins) -> float:
    """How many days the first 2% of the rows take, and the last.

    A table is cut by its own time, which thus starts and stops sharply. Any other time lies a varying while
    before or after that, so it trails off.
    """
    early, late = quantiles(times, [0.02, 0.98])
    reach = late - early  # Further out lie wrong dates, such as 1970.
    kept = select(times, (times.high >= early - reach) & (times.low <= late + reach))
    first, early, late, last = quantiles(kept, [0, 0.02, 0.98, 1]) // _DAY
    return float(early - first + last - late)


def _choose_unit(engine: Engine, time: str, window: int) -> str:
    by_hour = _ask(engine, CountsOf("test", [DerivedColumn(time, "hour")]))
    hours = np.array([int(hour) for (hour,) in by_hour if hour is not None])
    filled = {unit: np.unique(periods_of(hours * 3600, unit)) for unit in LENGTHS}
    # Daily rows have an hour too, but the hours between them are empty.
    fitting = [unit for unit, found in filled.items() if len(found) < 2 or np.median(np.diff(found)) == 1]
    enough = [unit for unit in fitting if len(filled[unit]) > window]
    handy = [unit for unit in enough if len(filled[unit]) <= _HANDY_PERIODS]
    return (handy or enough[::-1] or fitting or ["year"])[0]


def _reach_of_periods(engine: Engine, time: str, unit: str) -> dict[int, tuple[float, float]]:
    """For each period with rows, the shares of its length before the first row and after the last."""
    seconds = DerivedColumn(time, "seconds")
    reach = {}
    for number, profile in _ask(engine, PeriodsOf("test", DerivedColumn(time, unit), [seconds])).items():
        numbers, start, end = profile[seconds].numbers, start_of(number, unit), end_of(number, unit)
        assert numbers
        first, last = numbers.bins.low[0] + numbers.origin, numbers.bins.high[-1] + numbers.origin
        reach[number] = (first - start) / (end - start), (end - last) / (end - start)
    return reach


def _partial_ends(reach: dict[int, tuple[float, float]]) -> tuple[bool, bool]:
    """By the other periods, since a table with no weekends is whole on Friday."""
    margins = np.array(list(reach.values()))
    return (
        bool(margins[0, 0] > np.quantile(margins[1:, 0], 0.9) + 0.02),
        bool(margins[-1, 1] > np.quantile(margins[:-1, 1], 0.9) + 0.02),
    )


def _is_skipped(number: int, unit: str, zone: str | None) -> bool:
    """As the hour in which summer time begins."""
    return moment_in(end_of(number, unit), zone) <= moment_in(start_of(number, unit), zone)


def _eras(filled: list[int], window: int) -> Iterator[range]:
    first = filled[0]
    for before, after in pairwise(filled):
        if after - before - 1 > max(window, _LONG_GAP):
            yield range(first, before + 1)
            first = after
    yield range(first, filled[-1] + 1)


def _require_sensible_number(runs: int, longest: int, time: str, unit: str, window: int) -> None:
    if not runs:
        remedies = [f"a `window` of at most {longest - 1}"] * (longest > 1)
        remedies += ["a shorter `period`"] * (unit != "hour")
        raise UsageError(
            f"Column {time!r} covers {plural(longest, unit)} in a row, and a window of {window} needs "
            f"{window + 1}. Replay more rows{''.join(f', or choose {each}' for each in remedies)}."
        )
    if runs > MOST_RUNS:
        raise UsageError(
            f"That would replay {plural(runs, unit)}, and the most is {MOST_RUNS:,}. "
            "Choose a longer `period`, or filter the table."
        )
