"""Differences between two numeric distributions other than a shift."""

import math
import sys
from dataclasses import dataclass

import numpy as np
import scipy

from airflow_drift.stats.distributions import Bins, Floats, Numbers
from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.ordered import (
    count_at_most,
    finite,
    interquartile_range,
    quantiles,
    select,
    values_at,
)
from airflow_drift.stats.rates import Rate


def kolmogorov_smirnov(train: Bins, test: Bins, slack: float = 0.0) -> Estimate:
    """The largest gap between the two distribution functions, once each value may move by `slack`.

    The interval, from the Dvoretzky-Kiefer-Wolfowitz bound, is conservative; so is the test where values tie.
    """
    gap = most = max(_lead(a.high + slack, a, b.low, b) for a, b in ((train, test), (test, train)))
    if not (train.is_exact and test.is_exact):
        most = max(_lead(a.low + slack, a, b.high, b) for a, b in ((train, test), (test, train)))
    if off := train.misplaced_share + test.misplaced_share:
        gap, most = max(gap - off, 0), min(most + off, 1)
    noise = math.sqrt(1 / train.total + 1 / test.total)
    margin = noise * math.sqrt(math.log(2 / 0.05) / 2)
    interval = max(gap - margin, 0), min(most + margin, 1)
    return Estimate(gap, interval, float(scipy.special.kolmogorov(gap / noise)), most - gap)


def _lead(positions: Floats, bins: Bins, other_positions: Floats, other: Bins) -> float:
    """How far the first distribution function gets ahead, with each bin's values all at its position."""
    # The lead is largest just before the other function rises.
    reached = bins.cumulative[positions.searchsorted(other_positions)] / bins.total
    return float((reached - other.cumulative[:-1] / other.total).max())


def negligible_move(bins: Bins, origin: int) -> float:
    """How far a value may move unnoticed: 1% of the IQR.

    A frequent sentinel would stretch that and a frequent zero would empty it, so the IQR of the other values
    is taken where it is narrower, or the only one.
    """
    bins = finite(bins)
    if not bins.total:
        return 0.0
    others = select(bins, bins.counts < bins.total / 5) if bins.counts.max() >= bins.total / 5 else bins
    spreads = {interquartile_range(part) for part in {bins, others} if part.total} - {0}
    usual = float(quantiles(bins, 0.5))
    # A zero that went through arithmetic comes back as 1e-16.
    size = usual + origin if abs(usual + origin) > 1e-12 else 1e3
    rounding = 2 * math.ulp(size) if origin == 0 or not usual.is_integer() else 0.0
    return min(spreads) / 100 if spreads else rounding


def wasserstein(train: Bins, test: Bins) -> Estimate:
    """The mean distance that the finite values must move, in the column's own units."""
    train, test = finite(train), finite(test)
    if not (train.total and test.total):
        return Estimate(None, reason="too_few_values")
    centres = np.concatenate([bins.middles for bins in (train, test)])
    order = np.argsort(centres, kind="stable")  # Merges the two ascending runs in linear time.
    in_train = np.cumsum(np.concatenate((train.counts, np.zeros_like(test.counts)))[order])
    in_test = np.cumsum(np.concatenate((np.zeros_like(train.counts), test.counts))[order])
    gaps = np.abs(in_train / train.total - in_test / test.total)[:-1]
    bound = 0.0
    for bins in (train, test):
        bound += float(np.sum((bins.high / 2 - bins.low / 2) * (bins.counts / bins.total)))
        if bins.misplaced:
            bound += bins.misplaced_share * (float(bins.high[-1]) - float(bins.low[0])) + bins.displaced
    distance = 2 * float(np.sum(gaps * np.diff(centres[order] / 2)))
    return Estimate(distance, error_bound=bound) if distance < math.inf else Estimate(None, reason="overflow")


def counts_by_decile(train: Bins, test: Bins) -> tuple[Floats, Floats]:
    """Both sides counted between train's deciles."""
    edges = np.unique(np.append(quantiles(train, np.arange(1, 10) / 10), np.inf))
    return np.diff(count_at_most(train, edges), prepend=0), np.diff(count_at_most(test, edges), prepend=0)


SENTINELS = (
    0.0,
    -1.0,
    -99.9,
    -999.9,
    *(sign * (10.0**digits - 1) for digits in range(2, 10) for sign in (1, -1)),
)
"""Values that commonly stand in for a missing one."""


def tails_of(numbers: Numbers) -> tuple[float, float]:
    """The 1st and 99th percentiles of the finite values, of which there must be some."""
    bins = finite(numbers.bins)
    low, high = numbers.tails or values_at(bins, [_tail_rows(bins), bins.total - 1 - _tail_rows(bins)])
    return float(low), float(high)


def _tail_rows(bins: Bins) -> int:
    """Rounded inwards, so that one outlier in a small table cannot set a percentile."""
    return min(math.ceil((bins.total - 1) / 100), (bins.total - 1) // 2)


@dataclass(frozen=True)
class Fences:
    """What makes a value more than merely unusual: lying outside this range, or being one of `sentinels`."""

    low: float
    high: float
    sentinels: tuple[float, ...] = ()

    @classmethod
    def around(cls, usual: Numbers, slack: float) -> "Fences":
        """The 1st to 99th percentiles, widened by that span each way, or by the whole range if it is 0."""
        bins, largest = finite(usual.bins), sys.float_info.max
        if not bins.total:
            return cls(-largest, largest)
        low, high = tails_of(usual)
        span = max(high - low or float(bins.high[-1]) - float(bins.low[0]), slack)
        # Sentinels count only in a wide column, where -9999 may lie inside the fences. In a narrow one, such
        # as a count from 1 to 5, 0 is an ordinary value.
        has_room = not usual.origin and span >= 10
        sentinels = tuple(value for value in SENTINELS if has_room and not low - 1 < value < high + 1)
        return cls(max(low - span, -largest), min(high + span, largest), sentinels)

    def outside(self, bins: Bins) -> Bins:
        places = [np.arange(each.start, each.stop) for each in self._outside(bins)]
        return select(bins, np.concatenate([np.empty(0, np.intp), *places]))

    def count(self, bins: Bins) -> int:
        """The values in the bins that are outside."""
        return sum(int(bins.counts[each].sum()) for each in self._outside(bins))

    def rate(self, bins: Bins) -> Rate:
        infinite = bins.total - finite(bins).total
        return Rate(max(self.count(bins) - bins.misplaced, infinite), bins.total)

    def own_rate(self, usual: Numbers) -> Rate:
        """Of the numbers that the fences are around. A stored profile's outer bins hide its outliers."""
        return Rate(usual.outliers, usual.bins.total) if usual.tails else self.rate(usual.bins)

    def unresolved_share(self, bins: Bins) -> float:
        """The share of values in inexact bins that lie across a fence or a sentinel."""
        if bins.is_exact:
            return 0.0
        first, end = self._inside(bins)
        under = range(first, int(bins.low.searchsorted(self.low)))
        over = range(int(bins.high.searchsorted(self.high, "right")), end)
        across = {at for at in (*under, *over, *self._holding_sentinels(bins)) if not _is_exact(bins, at)}
        unsure = bins.misplaced * 2 * (1 + len(self.sentinels))
        return min((sum(map(bins.counts.item, across)) + unsure) / bins.total, 1)

    def _outside(self, bins: Bins) -> list[slice]:
        first, end = self._inside(bins)
        sentinels = [at for at in self._holding_sentinels(bins) if first <= at < end and _is_exact(bins, at)]
        stretches = (0, first), *((at, at + 1) for at in sentinels), (end, len(bins.counts))
        return [slice(start, stop) for start, stop in stretches if start < stop]

    def _inside(self, bins: Bins) -> tuple[int, int]:
        """Where the bins that reach between the fences start and end."""
        return int(bins.high.searchsorted(self.low)), int(bins.low.searchsorted(self.high, "right"))

    def _holding_sentinels(self, bins: Bins) -> list[int]:
        least, greatest = (bins.low.item(0), bins.high.item(-1)) if len(bins.low) else (math.inf, -math.inf)
        places = (
            (value, int(bins.high.searchsorted(value)))
            for value in self.sentinels
            if least <= value <= greatest
        )
        return sorted({at for value, at in places if bins.low.item(at) <= value})


def _is_exact(bins: Bins, place: int) -> bool:
    return bins.low.item(place) == bins.high.item(place)
