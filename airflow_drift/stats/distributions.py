"""The values of one column in brief: numbers as bins, and text as levels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from airflow_drift.stats.membership import BloomFilter

Floats: TypeAlias = NDArray[np.float64]
Counts: TypeAlias = NDArray[np.int64]

MAX_BIN_SHARE = 1 / 1024
"""The most that an inexact bin may hold. It keeps the error of delta, KS and AUC under 2/1024."""
EXACT_VALUES = 5000
"""An engine gives exact bins at least up to this many values, which Shapiro-Wilk needs."""
MAX_LEVELS = 10_000


@dataclass(frozen=True)
class Resolution:
    """How much detail a profile has at least."""

    exact_values: int
    bin_share: float
    levels: int


FINE = Resolution(EXACT_VALUES, MAX_BIN_SHARE, MAX_LEVELS)
COARSE = Resolution(256, 1 / 128, 200)
"""For periods, of which there may be hundreds."""


@dataclass(frozen=True, eq=False)
class Bins:
    """Ascending, disjoint, non-empty bins, each with bounds on the values in it.

    An engine's bounds are the least and the greatest value. In a stored or merged profile they are wider, and
    inexact neighbours may share one. A bin whose `low` equals its `high` is exact. Infinities sit in exact
    bins at the ends.
    """

    low: Floats
    high: Floats
    counts: Counts
    misplaced: int = 0
    """At any point, the values below it may be this many more or fewer than the bins allow."""
    displaced: float = 0.0
    """If misplaced values lie beyond the outer bins: at most how far, summed and divided by `total`."""

    @property
    def cumulative(self) -> Counts:
        """How many values lie before each bin; the last entry is the total."""
        return _cumulative(self)

    @property
    def middles(self) -> Floats:
        return self.low if self.low is self.high else self.low / 2 + self.high / 2

    @cached_property
    def total(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def is_exact(self) -> bool:
        return not self.misplaced and (self.low is self.high or bool(np.array_equal(self.low, self.high)))

    @property
    def misplaced_share(self) -> float:
        return self.misplaced / max(self.total, 1)


@lru_cache(maxsize=32)  # Keeping them all would double the memory of a table with many segments.
def _cumulative(bins: Bins) -> Counts:
    before = np.zeros(len(bins.counts) + 1, bins.counts.dtype)
    bins.counts.cumsum(out=before[1:])
    before.flags.writeable = False
    return before


@dataclass(frozen=True)
class Normality:
    """The outcome of a test of normality."""

    test: str
    is_normal: bool
    statistic: float | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class RareValues:
    """What a stored profile keeps of the numbers in its inexact bins."""

    ceiling: int
    """None of them occurs more often than this."""
    decimals: int | None
    """None of them has more. None if there is no such limit."""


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
    blur: float = 0.0
    """How far `mean` and the standard deviation may be off, where exact ones would give a row away."""
    tails: tuple[float, float] | None = None
    """Near the 1st and 99th percentiles. Only in a stored profile, whose outer bins are too wide."""
    outliers: int = 0
    """With `tails`: the values that are far outside them."""
    masks: int = 0
    """How many rows lie in segments too small to store. This segment's mean is blurred to hide them."""
    rare: RareValues | None = None
    """Only in a stored profile that was made from exact bins."""


@dataclass(frozen=True)
class RareLevels:
    """What a stored profile keeps of the levels that it may not name."""

    bloom: BloomFilter
    singletons: int
    rows: int
    """Like `singletons`, counted in the one profile that the filter was made from, even after a merge."""


@dataclass(frozen=True, eq=False)
class Levels:
    """The most frequent values, compared byte for byte; ties go to the lower value."""

    counts: dict[str, int]
    distinct: int
    """How many values there are, named or not; at least, if unnamed ones were merged."""
    singletons: int
    """How many of them occur in one row only."""
    unnamed_rows: int = 0
    unnamed_ceiling: int = 0
    """No unnamed value occurs more often than this."""
    uncounted: int = 0
    """In a merged profile, at most this many of the unnamed rows have a named value after all."""
    rare: RareLevels | None = None

    @cached_property
    def total(self) -> int:
        return sum(self.counts.values()) + self.unnamed_rows

    @cached_property
    def by_frequency(self) -> list[str]:
        return by_frequency(self.counts)


def by_frequency(counts: Mapping[str, int]) -> list[str]:
    """The most frequent first. Ties go to the lower value."""
    return sorted(sorted(counts), key=counts.__getitem__, reverse=True)


def choose_origin(least: float, greatest: float) -> int:
    """What to subtract from finite values in this range so that float64 keeps their differences.

    Pass integers as `int`, and subtract before converting them. Floats subtract it exactly.
    """
    nearest_zero = min(least, greatest, key=abs)
    far_from_zero = abs(nearest_zero) > 1e6 and greatest - least < abs(nearest_zero) / 1000
    return int(nearest_zero) if far_from_zero else 0
