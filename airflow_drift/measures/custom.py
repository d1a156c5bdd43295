"""`@measure`: a check of one's own, in a few lines."""

import math
import traceback
from collections.abc import Callable, Collection
from dataclasses import dataclass
from numbers import Real

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import DEFINED_BY_USERS, Measure
from airflow_drift.core.findings import Direction, Finding
from airflow_drift.errors import UsageError
from airflow_drift.measures.kinds.contents import levels_of
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.profiles.tables import ColumnProfile, level_name
from airflow_drift.stats.distributions import Numbers
from airflow_drift.stats.ordered import values_at


@dataclass(frozen=True)
class ColumnSummary:
    """One column on one side. Its numbers are NumPy's, so dividing by a zero gives infinity or NaN."""

    name: str
    count: int
    """The rows that have a value."""
    missing: int
    """The rows that have none."""
    _profile: ColumnProfile
    _kind: str

    @property
    def mean(self) -> float:
        """Of the finite values."""
        return np.float64(self._numbers.mean + self._numbers.origin)

    @property
    def std(self) -> float:
        """Of the finite values, with ddof=1 as in pandas."""
        return np.float64(math.sqrt(self._numbers.variance * self.count / max(self.count - 1, 1)))

    def quantile(self, q: float) -> float:
        """As NumPy's, to within a bin of the profile."""
        if not 0 <= q <= 1:
            raise UsageError(f"quantile takes a share from 0 to 1, such as 0.95, not {q!r}.")
        rank = q * (self._numbers.bins.total - 1)
        low, high = values_at(self._numbers.bins, [math.floor(rank), math.ceil(rank)])
        return np.float64((low if low == high else low + (high - low) * (rank % 1)) + self._numbers.origin)

    def share(self, level: str | float) -> float:
        """The share of the values that equal this one."""
        levels = levels_of(self._profile, self._kind)
        return np.float64(levels.counts.get(level_name(level), 0)) / levels.total

    @property
    def _numbers(self) -> Numbers:
        if self._profile.numbers is None:
            raise UsageError("It has no numbers. Give the measure kinds='numeric'.")
        return self._profile.numbers


def measure(
    *,
    kinds: str | Collection[str] = ("numeric", "categorical"),
    warn: float | None = None,
    block: float | None = None,
    direction: Direction = "above",
) -> Callable[[Callable[[ColumnSummary, ColumnSummary], float | None]], Measure]:
    """Make a function of train's and test's `ColumnSummary` a measure, named after the function.

    Name it in a policy's `measures`, or in the entry point group ``airflow_drift.measures``.

    :param kinds: The kinds of column that it is for. "categorical" includes booleans.
    :param warn: A result this far from 0 warns. The policy can set other limits.
    :param block: A result this far from 0 blocks. None as a result skips the column, and NaN warns.
    :param direction: With "below", a result under a limit is the bad one.

    >>> @measure(kinds="numeric", warn=0.1, block=0.3)
    ... def p95_change(train, test):
    ...     return test.quantile(0.95) / train.quantile(0.95) - 1
    """
    wanted = [kinds] if isinstance(kinds, str) else list(kinds)
    if direction not in ("above", "below"):
        raise UsageError(f"A measure's direction is 'above' or 'below', not {direction!r}.")
    if warn is not None and block is not None and (warn < block if direction == "below" else warn > block):
        raise UsageError("This measure would block before it warns: swap `warn` and `block`.")

    def define(function: Callable[[ColumnSummary, ColumnSummary], float | None]) -> Measure:
        name = function.__name__
        if not name.isidentifier() or len(name) > 64:
            raise UsageError(f"A measure is a named function of at most 64 characters, not {name!r}.")

        def compute(column: ColumnPair) -> Finding:
            sides = (
                ColumnSummary(
                    column.name,
                    side.rows - (missing := column.missing_rows(side)),
                    missing,
                    side,
                    column.kind.name,
                )
                for side in (column.train, column.test)
            )
            return _finding(made, call_users_measure(function, repr(column.name), *sides))

        made = Measure(
            name=name,
            about=function.__doc__ or "",
            compute=compute,
            kinds=wanted,
            warn=warn,
            block=block,
            direction=direction,
        )
        DEFINED_BY_USERS[f"{function.__module__}:{name}"] = made
        return made

    return define


def call_users_measure(function: Callable[..., object], where: str, *arguments: object) -> float | None:
    try:
        with np.errstate(all="ignore"):
            result = function(*arguments)
        if result is not None and not isinstance(result, Real | np.bool_):
            raise UsageError(f"It must return a number or None, not a {type(result).__name__}.")
    except Exception as error:
        # The words of another's exception may hold a value from the data.
        last = traceback.extract_tb(error.__traceback__)[:2][-1]
        cause = (
            error if isinstance(error, UsageError) else f"Line {last.lineno} raised {type(error).__name__}."
        )
        raise UsageError(f"The measure {function.__name__!r} failed on {where}. {cause}") from None
    return None if result is None else float(result)


def _finding(made: Measure, value: float | None) -> Finding:
    if value is None:
        return Finding(measure=made.name, reason="undefined", message=f"{made.name} has no value here")
    message = f"{made.name} is {formatting.number(value)}"
    if math.isnan(value):
        # It could hide a fault, so it does not pass; but its size is past no limit either.
        size = 0 if made.direction == "above" else 1e300
        return Finding(measure=made.name, size=size, at_least="warn", reason="not_a_number", message=message)
    size = abs(value) if made.direction == "above" else value
    return Finding(measure=made.name, value=value, size=max(min(size, 1e300), -1e300), message=message)
