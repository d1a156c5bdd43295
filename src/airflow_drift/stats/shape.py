"""Differences between two numeric distributions other than a shift."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.ordered import (
    count_at_most,
    finite,
    interquartile_range,
    quantiles,
    select,
    values_at,
)
from airflow_drift.stats.profile import Bins, Floats
from airflow_drift.stats.rates import Rate


def kolmogorov_smirnov(train: Bins, test: Bins, slack: float = 0.0) -> Estimate:
    """The largest gap between the two distribution functions, once each value may move by `slack`.

    The interval, from the Dvoretzky-Kiefer-Wolfowitz bound, is conservative; so is the test where values tie.
    """
    gap = most = max(_lead(a.high + slack, a, b.low, b) for a, b in ((train, test), (test, train)))
    if not (train.is_exact and test.is_exact):
        most = max(_lead(a.low + slack, a, b.high, b) for a, b in ((train, test), (test, train)))
    noise = math.sqrt(1 / train.total + 1 / test.total)
    margin = noise * math.sqrt(math.log(2 / 0.05) / 2)
    interval = max(gap - margin, 0), min(most + margin, 1)
    return Estimate(gap, interval, float(special.kolmogorov(gap / noise)), most - gap)


def _lead(positions: Floats, bins: Bins, other_positions: Floats, other: Bins) -> float:
    """How far the first distribution function gets ahead, with each bin's values all at its position."""
    behind = other.cumulative[np.searchsorted(other_positions, positions, "right")] / other.total
    return max(float((bins.cumulative[1:] / bins.total - behind).max()), 0.0)


def negligible_move(bins: Bins, origin: int) -> float:
    """How far a value may move unnoticed: 1% of the IQR, taken without a value that fills it."""
    bins = finite(bins)
    if not bins.total:
        return 0.0
    if spread := interquartile_range(bins):
        return spread / 100
    usual = float(quantiles(bins, 0.5))
    others = select(bins, bins.low != usual)
    rounding = 2 * math.ulp(usual + origin) if origin == 0 or not usual.is_integer() else 0.0
    return max(interquartile_range(others) / 100 if others.total else 0.0, rounding)


def wasserstein(train: Bins, test: Bins) -> Estimate:
    """The mean distance that the finite values must move, in the column's own units."""
    train, test = finite(train), finite(test)
    if not (train.total and test.total):
        return Estimate(None, reason="too_few_values")
    centres = np.concatenate([bins.low / 2 + bins.high / 2 for bins in (train, test)])
    order = np.argsort(centres, kind="stable")  # Merges the two ascending runs in linear time.
    in_train = np.cumsum(np.concatenate((train.counts, np.zeros_like(test.counts)))[order])
    in_test = np.cumsum(np.concatenate((np.zeros_like(train.counts), test.counts))[order])
    gaps = np.abs(in_train / train.total - in_test / test.total)[:-1]
    bound = sum(np.sum((bins.high / 2 - bins.low / 2) * (bins.counts / bins.total)) for bins in (train, test))
    distance = 2 * float(np.sum(gaps * np.diff(centres[order] / 2)))
    return (
        Estimate(distance, error_bound=float(bound))
        if distance < math.inf
        else Estimate(None, reason="overflow")
    )


def counts_by_decile(train: Bins, test: Bins) -> tuple[Floats, Floats]:
    """Both sides counted between train's deciles."""
    edges = np.unique(np.append(quantiles(train, np.arange(1, 10) / 10), np.inf))
    return np.diff(count_at_most(train, edges), prepend=0), np.diff(count_at_most(test, edges), prepend=0)


@dataclass(frozen=True)
class Fences:
    """The range beyond which a value is not merely unusual."""

    low: float
    high: float

    @classmethod
    def around(cls, train: Bins, slack: float) -> "Fences":
        """The 1st to 99th percentiles, widened by that span each way, or by the whole range if it is 0."""
        bins = finite(train)
        if not bins.total:
            return cls(float(-np.finfo(float).max), float(np.finfo(float).max))
        # Rounded inwards, so that one outlier in a small table cannot set them.
        tail = min(math.ceil((bins.total - 1) / 100), (bins.total - 1) // 2)
        low, high = map(float, values_at(bins, [tail, bins.total - 1 - tail]))
        span = max(high - low or float(bins.high[-1]) - float(bins.low[0]), slack)
        largest = float(np.finfo(float).max)
        return cls(max(low - span, -largest), min(high + span, largest))

    def outside(self, bins: Bins) -> Bins:
        return select(bins, (bins.high < self.low) | (bins.low > self.high))

    def rate(self, bins: Bins) -> Rate:
        return Rate(self.outside(bins).total, bins.total)

    def unresolved_share(self, bins: Bins) -> float:
        """The share of values in bins that lie across a fence."""
        across = ((bins.low < self.low) & (self.low <= bins.high)) | (
            (bins.low <= self.high) & (self.high < bins.high)
        )
        return int(bins.counts[across].sum()) / bins.total
