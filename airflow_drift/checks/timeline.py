"""Finding the time column, and the length of period that test stands for."""

from collections.abc import Mapping

from airflow_drift.checks.plan import Plan
from airflow_drift.engines.contract import Engine
from airflow_drift.errors import PolicyError
from airflow_drift.measures.past.periods import Timeline
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.profiles.periods import LENGTHS, period_of
from airflow_drift.profiles.requests import Aspect, ProfileOf
from airflow_drift.profiles.tables import ColumnProfile, Side
from airflow_drift.stats.ordered import quantiles

Span = tuple[float, float]
_YEAR_1971 = 365 * 86_400


def find_timeline(
    columns: Mapping[str, ColumnPair], plan: Plan, engine: Engine, sides: list[Side]
) -> tuple[Timeline, Span | None] | None:
    """With train's span, if the engine has train. Among several columns, the one with the finest times."""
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
    requests = {side: ProfileOf(side, [Aspect(name, "seconds") for name in names]) for side in sides}
    summaries = engine.summarise(requests.values())
    candidates = []
    for name in names:
        times = {side: summaries[request][Aspect(name, "seconds")] for side, request in requests.items()}
        if policy.time:
            _require_times(name, times["test"], columns.get(name))
        train, test = span_of(times.get("train")), span_of(times["test"])
        if test and (policy.time or "train" not in sides or _lies_after(times["test"], times["train"])):
            unit = policy.period or _unit_of(test, train)
            # Without train to go by, a batch's own time is the one that spans least, unlike a date of birth.
            rank = -times["train"].distinct if train else test[1] - test[0]
            candidates.append((rank, name, Timeline(name, unit, bool(policy.period), *test), train))
    return min(candidates)[2:] if candidates else None


def span_of(seconds: ColumnProfile | None) -> Span | None:
    """From the first time to the last, but for the odd row dated 1970 or 2099."""
    if not (seconds and seconds.numbers and seconds.numbers.bins.total):
        return None
    bins, origin = seconds.numbers.bins, seconds.numbers.origin
    low, high = quantiles(bins, [0.02, 0.98])
    reach = (high - low) / 2
    first, last = bins.low[bins.low >= low - reach], bins.high[bins.high <= high + reach]
    return float(first.min(initial=low)) + origin, float(last.max(initial=high)) + origin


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


def _lies_after(test: ColumnProfile, train: ColumnProfile) -> bool:
    if not (train.numbers and test.numbers and train.numbers.bins.total) or 2 * test.missing > test.rows:
        return False
    middle, late = quantiles(train.numbers.bins, [0.5, 0.98]) + train.numbers.origin
    early = quantiles(test.numbers.bins, 0.05) + test.numbers.origin
    return bool(early >= late and early > middle)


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
