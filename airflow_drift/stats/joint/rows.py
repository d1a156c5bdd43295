"""Both sides' sampled rows in one order that depends on their values alone, dealt into parts and folds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from airflow_drift.stats.binning import run_edges
from airflow_drift.stats.distributions import Floats

Flags: TypeAlias = NDArray[np.bool_]
Indexes: TypeAlias = NDArray[np.intp]
Keys: TypeAlias = NDArray[np.uint64]

_MOST_PERIODS = 52
_PERIOD_ROWS = 40


@dataclass(frozen=True, eq=False)
class Rows:
    """Whatever is learnt from train's rows in one fold is tried on the rows of the other, of both sides.

    So held-out rows and test rows are scored alike. Periods, groups and duplicates stay in one fold, or a
    model that learnt them by heart would look better on train than it is.
    """

    source: Floats
    """Columns by rows, with NaN for missing."""
    places: Indexes
    """Of these rows in `source`. Most are thinned out, so their values are never copied."""
    is_levels: Flags
    """Whether each column holds codes and not amounts."""
    part: Indexes
    """Rising: 0 for train's rows in no recent period, then each period, and last the test side."""
    is_test: Flags
    fold: Flags
    half: Flags
    """Splits each fold again."""
    cluster: Indexes
    """Rows that share it are not independent."""
    times: Floats

    @cached_property
    def values(self) -> Floats:
        return self.source.take(self.places, axis=1)

    @cached_property
    def sides(self) -> tuple[slice, slice]:
        """Train's rows, and test's."""
        first = int(self.is_test.searchsorted(True))
        return slice(first), slice(first, None)

    @cached_property
    def edges(self) -> Indexes:
        """Where each part that has rows starts, and last their number."""
        return run_edges(self.part)

    @property
    def parts(self) -> list[slice]:
        return list(map(slice, self.edges[:-1], self.edges[1:]))

    @cached_property
    def are_independent(self) -> bool:
        return bool(np.bincount(self.cluster).max(initial=0) <= 1)

    def sums_by_part(self, numbers: Floats) -> Floats:
        """Along the last axis."""
        return np.add.reduceat(numbers, self.edges[:-1], axis=-1)

    @property
    def folds(self) -> list[tuple[Flags, Flags]]:
        """The rows to learn from, and the rows to score."""
        return [(~self.is_test & ~scored, scored) for scored in (self.fold, ~self.fold)]

    def take(self, chosen: Indexes | Flags) -> Self:
        indexes = np.arange(len(self.part))[chosen]
        by_row = ("places", "part", "is_test", "fold", "half", "cluster", "times")
        return replace(self, **{name: getattr(self, name).take(indexes, axis=-1) for name in by_row})

    def only(self, columns: list[int]) -> Self:
        return replace(self, source=self.source[columns], is_levels=self.is_levels[columns])

    def thinned(self, most: int) -> Self:
        """To this many rows a side."""
        chosen = np.concatenate(
            [evenly(np.flatnonzero(side), most) for side in (~self.is_test, self.is_test)]
        )
        return self if len(chosen) == len(self.part) else self.take(chosen)

    def with_swapped(self, first: int, second: int) -> Self:
        """With two columns exchanged in test."""
        values = self.values.copy()
        values[first, self.is_test] = self.values[second, self.is_test]
        values[second, self.is_test] = self.values[first, self.is_test]
        return replace(self, source=values, places=np.arange(len(self.part)))


def evenly(indexes: Indexes, most: int) -> Indexes:
    return indexes if len(indexes) <= most else indexes[np.arange(most) * len(indexes) // most]


def arrange(
    values: Floats,
    is_levels: Flags,
    is_test: Flags,
    periods: Floats,
    times: Floats,
    groups: Floats,
    inputs: int,
) -> Rows:
    """`periods`, `times` and `groups` are NaN if unknown. Duplicates agree on the first `inputs` columns."""
    duplicate_keys = keys_of(values[:inputs])
    part = _parts(periods, is_test)
    order = np.lexsort((keys_of(np.vstack([values[inputs:], times, groups])), duplicate_keys, part))
    part, is_test, groups = part[order], is_test[order], groups[order]

    keys = np.where(np.isnan(groups), duplicate_keys[order], keys_of(groups[None]))
    _, cluster, counts = np.unique(keys, return_inverse=True, return_counts=True)
    # Duplicates so common are a pattern that recurs by itself, and not copies of one row.
    is_pattern = np.isnan(groups) & (counts[cluster] > max(len(keys) / 200, 10))
    if is_pattern.any():
        keys = np.where(is_pattern, keys_of(np.arange(len(keys), dtype=float)[None]), keys)
        cluster = np.unique(keys, return_inverse=True)[1]

    # Not the highest bits, which set the order, nor the lowest, which mix worst.
    fold, half = ((keys >> np.uint64(bit)) % 2 == 1 for bit in (20, 21))
    by_period = np.where(is_test | (part == 0), fold, part % 2 == 1)
    if _is_fair(by_period, cluster, is_test):
        fold = by_period
    return Rows(values, order, is_levels, part, is_test, fold, half, cluster, times[order])


def _is_fair(fold: Flags, cluster: Indexes, is_test: Flags) -> bool:
    """Whether the folds are about even, and one knows no more of the other's groups than of test's."""
    if is_test.all() or not 0.3 < fold[~is_test].mean() < 0.7:
        return False
    is_known = np.isin(cluster, cluster[~is_test & fold])
    return bool(is_known[~is_test & ~fold].mean() < is_known[is_test].mean() + 0.25)


def keys_of(columns: Floats) -> Keys:
    """A hash of each row."""
    keys = np.zeros(columns.shape[1], dtype=np.uint64)
    for column in [*columns, np.ones(len(keys))]:
        canonical = column + 0.0
        np.putmask(canonical, np.isnan(column), np.nan)
        keys ^= canonical.view(np.uint64)
        keys ^= keys >> np.uint64(32)
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys


def _parts(periods: Floats, is_test: Flags) -> Indexes:
    """Neighbouring periods are joined if they have too few rows in the sample."""
    part = np.zeros(len(periods), dtype=np.intp)
    if (is_dated := ~is_test & ~np.isnan(periods)).any():
        _, index, counts = np.unique(periods[is_dated], return_inverse=True, return_counts=True)
        age = (len(counts) - 1 - index) // int(np.ceil(_PERIOD_ROWS / np.median(counts)))
        part[is_dated] = np.maximum(min(age.max() + 1, _MOST_PERIODS) - age, 0)
    part[is_test] = part.max() + 1
    return part
