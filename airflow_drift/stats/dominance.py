"""How often one side's values exceed the other's: Cliff's delta, and with it the ROC AUC."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from airflow_drift.stats.distributions import Bins, Counts, Floats
from airflow_drift.stats.estimate import Z_95, Estimate, normal_p_value


@dataclass(frozen=True, eq=False)
class Placements:
    """Where each bin of one side stands among the values of the other."""

    counts: Counts
    dominance: Floats
    """The other side's share that is lower, less the share that is higher."""
    tied: float
    """The share of all pairs that are equal or, lying in overlapping bins, count as equal."""
    unresolved: float
    """The share of all pairs whose order the bins hide."""

    @cached_property
    def mean(self) -> float:
        return float((self.dominance * self.counts).sum() / self.counts.sum())

    @property
    def variance(self) -> float:
        """Over the values, with ddof=1."""
        squares = np.sum(self.counts * (self.dominance - self.mean) ** 2)
        return float(squares / max(int(self.counts.sum()) - 1, 1))


def place(one: Bins, other: Bins) -> tuple[Placements, Placements]:
    """Each side among the other. Only the shorter is looked up, as that gives the longer's places too."""
    if len(one.counts) > len(other.counts):
        return place(other, one)[::-1]
    first, end = other.high.searchsorted(one.low, "left"), other.low.searchsorted(one.high, "right")

    def turned_round(indexes: Counts) -> Counts:
        return np.bincount(indexes, minlength=len(other.counts) + 1)[:-1].cumsum()

    return _placements(one, other, first, end), _placements(
        other, one, turned_round(end), turned_round(first)
    )


def _placements(bins: Bins, among: Bins, first: Counts, end: Counts) -> Placements:
    """Each bin overlaps those of `among` from `first` up to `end`."""
    lower, not_higher = among.cumulative.take(first), among.cumulative.take(end)
    pair_shares = (not_higher - lower) / among.total * (bins.counts / bins.total)
    unresolved = 0.0
    if not (bins.is_exact and among.is_exact):
        met = np.minimum(first, len(among.counts) - 1)
        unresolved = float(pair_shares[(bins.low != bins.high) | (among.low != among.high).take(met)].sum())
    dominance = (lower + not_higher - among.total) / among.total
    return Placements(bins.counts, dominance, float(pair_shares.sum()), unresolved)


def cliffs_delta(train: Bins, test: Bins) -> Estimate:
    """P(train > test) - P(train < test), with Cliff's consistent variance and asymmetric interval.

    >>> from airflow_drift.stats.binning import exact_bins
    >>> cliffs_delta(exact_bins(np.array([1.0, 3.0])), exact_bins(np.array([2.0, 3.0]))).value
    -0.25
    """
    rows, columns = place(train, test)
    m, n = train.total, test.total
    delta = (rows.mean - columns.mean) / 2  # Equal in theory; using both keeps a swap exact.
    pair_variance = max(1 - rows.tied - delta**2, 0) * m * n / max((m - 1) * (n - 1), 1)
    variance = ((n - 1) * rows.variance + (m - 1) * columns.variance + pair_variance) / (m * n)
    # A small side that happens to be all ties has no spread of its own, so the test also allows for the
    # spread that the pooled values would give (Mann-Whitney).
    pooled = _pooled_rank_squares(train, rows, n) + _pooled_rank_squares(test, columns, m)
    null_variance = pooled * (m + n) / (m * n * (m + n - 1))
    return Estimate(
        delta,
        _interval(delta, variance, min(m, n)),
        normal_p_value(delta, max(variance, null_variance)),
        rows.unresolved + 2 * (train.misplaced_share + test.misplaced_share),
    )


def _pooled_rank_squares(bins: Bins, placements: Placements, others: int) -> float:
    within = bins.cumulative[:-1] + bins.cumulative[1:] - bins.total
    return float(
        np.sum(bins.counts * ((within + placements.dominance * others) / (bins.total + others)) ** 2)
    )


def _interval(delta: float, variance: float, fewest: int) -> tuple[float, float]:
    if abs(delta) >= 1:  # No overlap, so no variance: Wilson's bound for the smaller side.
        bound = (fewest - Z_95**2) / (fewest + Z_95**2)
        return (bound, 1.0) if delta > 0 else (-1.0, -bound)
    room, noise = 1 - delta**2, Z_95**2 * variance
    margin = (noise * (room**2 + noise)) ** 0.5
    return (delta * room - margin) / (room + noise), (delta * room + margin) / (room + noise)
