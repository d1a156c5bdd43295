"""How a period is described for one kind of change, so that the distance between two periods can be taken."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, starmap, zip_longest
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from airflow_drift.core import formatting
from airflow_drift.core.findings import Finding
from airflow_drift.core.remembering import remembered
from airflow_drift.measures.kinds.contents import levels_of
from airflow_drift.measures.past.periods import Period
from airflow_drift.measures.subjects import ColumnPair, TablePair
from airflow_drift.profiles.disclosure import is_too_few, shown, with_public_moments
from airflow_drift.profiles.tables import ColumnProfile, TableProfile
from airflow_drift.stats.categories import rows_in_new_levels
from airflow_drift.stats.dependence import spearman
from airflow_drift.stats.distributions import Bins, Floats, Levels, Numbers
from airflow_drift.stats.ordered import centres_with_mean, finite, quantiles
from airflow_drift.stats.precedents import Flags

_SLABS = np.linspace(0, 1, 21)
_MOST_LEVELS = 200


@dataclass(frozen=True)
class Series:
    """One column through time. The profiles are the past's, oldest first, then train's, then test's."""

    column: ColumnPair
    profiles: Sequence[TableProfile]
    finding: Finding
    tables: TablePair
    periods: Sequence[Period]

    @property
    def columns(self) -> list[ColumnProfile]:
        return [profile.columns[self.column.name] for profile in self.profiles]

    @cached_property
    def numbers(self) -> list[Numbers]:
        return [each.numbers for each in self.columns if each.numbers]

    @cached_property
    def bins(self) -> list[Bins]:
        """The finite values of each, all less train's origin."""
        origin = self.column.train.numbers.origin if self.column.train.numbers else 0
        found = [(finite(each.bins), each.origin - origin) for each in self.numbers]
        return [
            Bins(bins.low + shift, bins.high + shift, bins.counts) if shift else bins for bins, shift in found
        ]

    @property
    def levels(self) -> list[Levels]:
        return [levels_of(each, self.column.kind.name) for each in self.columns]


@dataclass(frozen=True, eq=False)
class Readings:
    """A row of `vectors`, a `typical` value for people to read, and a count of `rows`, for each profile."""

    vectors: Floats
    typical: Floats
    rows: Floats
    noise: float = 2
    """Two samples of one source are seldom further apart than this times the root of 1/n + 1/m."""
    name: str = ""
    """What `typical` is, if the signature's own name does not say."""


@dataclass(frozen=True, eq=False)
class Signature:
    name: str
    read: Callable[[Series], Readings] | None = None
    """None for a measure of the whole table, which takes its own readings."""
    least: float = 0
    """The smallest distance that can be a break: about that of its measures' block limit."""
    is_fault: bool = False
    """Whether more of it is always worse, so that no trend excuses it."""
    is_capped: bool = False
    """Whether `least` beyond its nearest precedent is too far, however much the past varies."""
    wanders: bool = False
    """Whether it swings at random, so that test may lie beyond the past by as much as the past spans."""
    leeway: float = 0
    """For what comes in bursts: a period may exceed a precedent by this share of it, however steady the
    past.
    """
    show: Callable[[float], str] = formatting.percent
    norm: Literal[1, 2] = 1
    can_read: Callable[[ColumnPair, TableProfile], bool] = lambda column, profile: has_values(column, profile)
    """Whether a period has enough to say."""
    derived_column: str | None = None
    """It reads this derived column of the column in place of the column itself."""
    finds_broken: bool = True
    """Whether train's own periods are searched with it."""
    glaring: float = math.inf
    """A distance that only a fault covers, so that periods this far off are no habit of the table's."""
    is_dead: Callable[[Floats], Flags] = lambda vectors: np.zeros(len(vectors), dtype=bool)
    """Which of these periods have lost their content."""
    follows_time: bool = True
    """Whether it may change freely in a feature that restates the time column."""


def has_values(column: ColumnPair, profile: TableProfile) -> bool:
    found = profile.columns.get(column.name)
    if found and column.kind.compared_as == "numeric":
        return bool(found.numbers and finite(found.numbers.bins).total >= formatting.MIN_NAMED_ROWS)
    return bool(found and levels_of(found, column.kind.name).total >= formatting.MIN_NAMED_ROWS)


def angle(shares: ArrayLike) -> Floats:
    """Shares on the scale of Cohen's h, where noise is the same for rare and common events."""
    return np.asarray(2 * np.arcsin(np.sqrt(np.clip(shares, 0, 1))))


def of_shares(shares: ArrayLike, rows: ArrayLike) -> Readings:
    """For one share of each profile, or several."""
    by_profile = np.array(shares, dtype=float).reshape(len(np.asarray(rows)), -1)
    return Readings(angle(by_profile), by_profile.sum(axis=1), np.asarray(rows, dtype=float))


@remembered
def _marks(bins: Bins) -> Floats:
    """A tail, the quartiles and the other tail, with the median in the middle."""
    return quantiles(bins, [0.02, 0.25, 0.5, 0.75, 0.98])


def median_of(bins: Bins) -> float:
    return float(_marks(bins)[2])


@np.errstate(over="ignore", invalid="ignore")
def of_bins(all_bins: Sequence[Bins], origin: int = 0, means: Sequence[float | None] = ()) -> Readings:
    """The mean of each twentieth of the values, on a scale that is linear nearby and logarithmic far out.

    Ranks cannot tell summer from a change of unit, as both put all of test above train. This can.
    Where `means` has one, it says where in their bins the values lie.
    """
    marks = np.array([_marks(bins) for bins in all_bins])
    past = marks[:-2] if len(marks) > 2 else marks
    centre, quartiles, tails = np.median(
        [past[:, 2], past[:, 3] - past[:, 1], past[:, 4] - past[:, 0]], axis=1
    )
    medians = np.percentile(past[:, 2], [25, 75])
    scale = (
        2 * (max(quartiles, tails / 6) + medians[1] - medians[0]) or np.ptp(marks[:-1]) or np.ptp(marks) or 1
    )

    def sums_below(bins: Bins, mean: float | None) -> Floats:
        centres = bins.middles if mean is None else centres_with_mean(bins, mean)
        scaled = ((centres - centre) / scale).clip(-1e300, 1e300)
        sums = np.zeros(len(scaled) + 1)
        (np.arcsinh(scaled) * bins.counts).cumsum(out=sums[1:])
        return np.interp(_SLABS * bins.total, bins.cumulative, sums)

    rows = np.array([bins.total for bins in all_bins], dtype=float)
    vectors = np.diff(list(starmap(sums_below, zip_longest(all_bins, means)))) / rows[:, None]
    spread = np.diff(vectors[: len(past)], axis=1) @ np.sqrt(_SLABS * (1 - _SLABS))[1:-1] * (len(_SLABS) - 1)
    noise = 2 * float(np.median(spread))
    if np.ptp(marks[:, 2]):
        return Readings(vectors, marks[:, 2] + origin, rows, noise)
    # The median never moves, and so says nothing.
    typical = np.array([bins.middles @ (bins.counts / bins.total) for bins in all_bins])
    return Readings(vectors, typical + origin, rows, noise, "mean")


def of_levels(all_levels: Sequence[Levels]) -> Readings:
    """Twice the roots of the shares: Cohen's h for many levels.

    Those that any profile leaves unnamed are one.
    """
    names, shares = level_shares(all_levels)
    hidden = max(each.unnamed_ceiling / each.total for each in all_levels)
    named = np.where(shares > hidden, shares, 0)
    vectors = 2 * np.sqrt(np.column_stack([named, np.maximum(1 - named.sum(axis=1), 0)]))
    rows = np.array([each.total for each in all_levels], dtype=float)
    noise = np.sqrt(np.median(np.count_nonzero(vectors, axis=1))) + 1
    if not names:
        return Readings(vectors, np.zeros(len(rows)), rows, noise)
    moved = int(np.abs(shares[-1] - shares[-2]).argmax())
    name = formatting.level(names[moved], max(each.counts.get(names[moved], 0) for each in all_levels))
    return Readings(vectors, shares[:, moved], rows, noise, name)


def level_shares(all_levels: Sequence[Levels], most: int = _MOST_LEVELS) -> tuple[list[str], Floats]:
    """Of the levels that are among the most frequent of any profile."""
    names = sorted({name for each in all_levels for name in each.by_frequency[:most]})
    counts = np.array([[each.counts.get(name, 0) for name in names] for each in all_levels], dtype=float)
    return names, counts / np.array([[each.total] for each in all_levels])


def _nulls(series: Series) -> Readings:
    columns = series.columns
    return of_shares(
        [series.column.missing_rows(each) / each.rows for each in columns], [each.rows for each in columns]
    )


def _new_levels(series: Series) -> Readings:
    """The share of each period in levels that no earlier one had. To the first periods all is new."""
    levels, seen, shares = series.levels, set[str](), []
    for before, each in pairwise([levels[0], *levels[:-2]]):
        shares.append(rows_in_new_levels(before, each, each.counts.keys() - seen) / each.total)
        seen |= each.counts.keys()
    early = max(len(shares) // 3, 1)
    shares[:early] = [min(shares[early:], default=0)] * early
    found = series.finding.test_value or 0
    return of_shares([*shares, 0, found], [each.total for each in levels])


@remembered
def public_median(numbers: Numbers) -> float | None:
    """Among distinct values the median is someone's, so this is a round number near it."""
    if is_too_few(numbers):
        return None
    return shown(numbers, median_of(finite(numbers.bins))) + numbers.origin


@remembered
def _rounded_mean(numbers: Numbers) -> float:
    return 0 if is_too_few(numbers) else rounded(with_public_moments(numbers).mean + numbers.origin)


def _distribution(series: Series) -> Readings:
    origin = series.column.train.numbers.origin if series.column.train.numbers else 0
    sides = series.numbers
    # A stored profile's outer bins reach well beyond its values.
    means = [each.mean + (each.origin - origin) if each.tails and not each.blur else None for each in sides]
    found = of_bins(series.bins, origin, means)
    if found.name == "mean":
        typical = list(map(_rounded_mean, sides))
    else:
        typical = [public_median(each) or 0 for each in sides]
    return replace(found, typical=np.array(typical))


def _correlations(series: Series) -> Readings:
    """A slice's comes from its rows in the sample, and a run's is stored."""
    finding, tables = series.finding, series.tables
    pair = [finding.feature or "", finding.other_feature or ""]

    def of(period: Period, profile: TableProfile) -> tuple[float, float]:
        if (stored := profile.correlations) and set(pair) <= set(stored.names):
            place = tuple(map(stored.names.index, pair))
            return stored.values[place], stored.rows[place]
        if period not in tables.past.slices:
            return np.nan, 1
        is_own = tables.sample_periods == period.number
        found = spearman([tables.sample.by_side["train"][name][is_own] for name in pair])
        return (
            (found.value[0, 1], found.rows[0, 1])
            if found.rows[0, 1] >= formatting.MIN_NAMED_ROWS
            else (np.nan, 1)
        )

    sides = [(finding.train_value, finding.n_train), (finding.test_value, finding.n_test)]
    values, rows = np.array([*map(of, series.periods, series.profiles), *sides], dtype=float).T
    return Readings(values[:, None], values, rows)


def _has_rows(column: ColumnPair, profile: TableProfile) -> bool:
    return column.name in profile.columns and profile.rows >= formatting.MIN_NAMED_ROWS


def rounded(value: float) -> float:
    return float(f"{value:.3g}")


def show_number(value: float) -> str:
    return formatting.number(value, digits=7)


DISTRIBUTION = Signature(
    "median",
    _distribution,
    0.15,
    show=show_number,
    glaring=1.5,
    is_dead=lambda vectors: np.ptp(vectors, axis=1) < 1e-9,
)
LEVELS = Signature(
    "share",
    lambda series: of_levels(series.levels),
    0.4,
    norm=2,
    is_dead=lambda vectors: vectors[:, :-1].max(axis=1, initial=0) > 1.999,
)
NULLS = Signature(
    "NULL",
    _nulls,
    0.5,
    is_fault=True,
    is_capped=True,
    can_read=_has_rows,
    is_dead=lambda vectors: vectors[:, 0] > angle(0.4),
    follows_time=False,
)
NEW_LEVELS = Signature("new levels", _new_levels, 0.45, is_fault=True, is_capped=True, finds_broken=False)
CORRELATION = Signature("correlation", _correlations, 0.5, wanders=True, show="{:.2f}".format)
