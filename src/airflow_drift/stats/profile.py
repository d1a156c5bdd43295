"""The profile: all that an engine says about a column, and all that a measure may know.

Each side is profiled alone, so the two may come from different databases, engines or years.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Side: TypeAlias = Literal["train", "test"]
ValueType: TypeAlias = Literal["integer", "float", "boolean", "text", "time", "other"]
Floats: TypeAlias = NDArray[np.float64]
Counts: TypeAlias = NDArray[np.int64]

MAX_BIN_SHARE = 1 / 1024
"""The most that an inexact bin may hold. It keeps the error of delta, KS and AUC under 2/1024."""
EXACT_VALUES = 5000
"""An engine gives exact bins at least up to this many values, which Shapiro-Wilk needs."""
MAX_LEVELS = 10_000
MIN_NAMED_ROWS = 10
"""A text value that fewer rows share is never named in a message or in the history."""


@dataclass(frozen=True, eq=False)
class Bins:
    """Ascending, disjoint, non-empty bins, each with the least and the greatest value in it.

    A bin whose `low` equals its `high` is exact. Infinities sit in exact bins at the ends.
    """

    low: Floats
    high: Floats
    counts: Counts

    @property  # Not cached: that would double the memory of a table with many segments.
    def cumulative(self) -> Counts:
        """How many values lie before each bin; the last entry is the total."""
        return np.concatenate(([0], np.cumsum(self.counts)))

    @cached_property
    def total(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def is_exact(self) -> bool:
        return self.low is self.high or bool(np.array_equal(self.low, self.high))


@dataclass(frozen=True)
class Normality:
    """The outcome of a test of normality."""

    test: str
    is_normal: bool
    statistic: float | None = None
    p_value: float | None = None


@dataclass(frozen=True, eq=False)
class Numbers:
    """The non-missing values of a numeric column, less `origin`."""

    bins: Bins
    mean: float
    variance: float
    """Like `mean`, of the finite values; ddof=0. Both are 0 if there are none."""
    origin: int = 0
    """From `choose_origin`."""
    all_distinct: bool = False
    """Whether the values are whole numbers and none repeats, as with an identifier."""
    single_precision: bool = False
    normality: Normality | None = None
    """Set only in a stored profile, whose bins are too coarse to test again."""


@dataclass(frozen=True, eq=False)
class Levels:
    """The `MAX_LEVELS` most frequent values, compared byte for byte; ties go to the lower value."""

    counts: dict[str, int]
    distinct: int
    """How many values there are, named or not."""
    singletons: int
    """How many of them occur in one row only."""
    unnamed_rows: int = 0
    unnamed_ceiling: int = 0
    """No unnamed value occurs more often than this."""

    @cached_property
    def total(self) -> int:
        return sum(self.counts.values()) + self.unnamed_rows


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """One column of one side.

    Integer, float and boolean (0/1) columns have `numbers`; time and other columns only count `missing`.
    Text columns have `levels`, and also `numbers`, of the values that match `NUMBER_PATTERN`, if those are
    more than half of the non-blank values or were asked for.
    """

    type: ValueType
    type_name: str
    """The database's own word for the type."""
    rows: int
    missing: int
    """NULL and NaN."""
    numbers: Numbers | None = None
    levels: Levels | None = None
    blank: int = 0
    """Text that matches `BLANK_PATTERN`: a level like any other, but missing if the column is numeric."""
    mixed: bool = False
    """Some rows are stored as numbers and some as non-blank text, as SQLite allows. `type` is then text."""

    @property
    def distinct(self) -> int:
        """At least this many values differ; exactly, unless bins are inexact."""
        if self.levels:
            return self.levels.distinct
        return len(self.numbers.bins.counts) if self.numbers else 0


NUMBER_PATTERN = r"^ *[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?|[Ii]nf|Infinity) *$"
BLANK_PATTERN = r"^ *(NA|N/A|n/a|NaN|nan|NULL|null|None|\\N)? *$"


@dataclass(frozen=True, eq=False)
class TableProfile:
    """One side, or one segment of it."""

    rows: int
    columns: dict[str, ColumnProfile]
    segments: dict[str, dict[str | None, "TableProfile"]] = field(default_factory=dict)
    """By segment column, then by `level_name` of its value; None holds the rows where it is missing."""


@dataclass(frozen=True)
class Overlap:
    """How rows repeat, on some of their columns. Missing equals missing, and 1 equals 1.0 and true."""

    shared: int
    """Test rows that equal a train row."""
    train_twins: int
    """Train rows that equal another train row."""
    test_twins: int


def choose_origin(least: float, greatest: float) -> int:
    """What to subtract from finite values in this range so that float64 keeps their differences.

    Pass integers as `int`, and subtract before converting them. Floats subtract it exactly.
    """
    nearest_zero = min(least, greatest, key=abs)
    far_from_zero = abs(nearest_zero) > 1e6 and greatest - least < abs(nearest_zero) / 1000
    return int(nearest_zero) if far_from_zero else 0


def level_name(value: str | float) -> str:
    """A value as a level or segment name, the same whether it was stored as 1, 1.0 or true."""
    if isinstance(value, str):
        return value
    return str(int(value)) if isinstance(value, int) or float(value).is_integer() else repr(float(value))
