"""The signature of values that lie far out."""

from dataclasses import replace

import numpy as np

from airflow_drift.measures.past.signatures import Readings, Series, Signature, median_of, of_shares
from airflow_drift.stats.distributions import Bins, Numbers
from airflow_drift.stats.ordered import count_of, finite, with_origin
from airflow_drift.stats.shape import Fences

_TAIL = 0.01
"""The share that lies beyond each of a stored profile's `tails`."""
_WILD = 5
"""In widths of the range between the fences."""


def _outliers(series: Series) -> Readings:
    """Beyond train's fences, which go along with each period's median: a move of the bulk is no outlier.

    Those that are wild, or sentinels, count again, so that a heavy tail does not excuse them. A sentinel
    that is not wild counts by itself: it may be a true value, and a true 99 says nothing for a -1.
    """
    train = series.column.train.numbers
    assert train
    fences, centre = Fences.around(train, series.column.slack), median_of(series.bins[-2])
    reach = _WILD * (fences.high - fences.low)
    near = [value for value in fences.sentinels if fences.low - reach < value < fences.high + reach]

    def shares_of(bins: Bins, numbers: Numbers) -> list[float]:
        median = median_of(bins)
        own = fences.widened(max(centre - median, 0), max(median - centre, 0))
        under, over, again = 0, 0, [0] * (1 + len(near))
        if own.count(bins):
            outliers = replace(own.outside(bins), misplaced=0)  # Whole bins count, as in `Fences.count`.
            under = int(outliers.counts[outliers.high < median].sum())
            over, sentinels = outliers.total - under, [count_of(outliers, value) for value in near]
            again = [own.widened(reach, reach).count(outliers) - sum(sentinels), *sentinels]
        low, high = _hidden(with_origin(numbers, train.origin), own) if numbers.tails else (0, 0)
        return [max(under / bins.total, low), max(over / bins.total, high), *(n / bins.total for n in again)]

    shares = np.array([shares_of(*each) for each in zip(series.bins, series.numbers, strict=True)])
    found = of_shares(shares, [bins.total for bins in series.bins])
    weights = [1, 1] + [2] * (1 + len(near))
    return replace(found, vectors=found.vectors * weights, typical=shares[:, :2].sum(axis=1))


def _hidden(numbers: Numbers, fences: Fences) -> tuple[float, float]:
    """About the shares that lie under and over, where the wide outer bins of a stored profile hide them."""
    assert numbers.tails
    bins, own = finite(numbers.bins), Fences.around(numbers, 0)
    # It counted the values beyond its own fences, but not at which end they lie.
    ends = (bins.low.item(0) < own.low) + (bins.high.item(-1) > own.high)
    counted = max(numbers.outliers - own.rate(numbers.bins).hits, 0) / bins.total / max(ends, 1)
    mirrored = Bins(-bins.high[::-1], -bins.low[::-1], bins.counts[::-1])
    return (
        _over(-fences.low, mirrored, -numbers.tails[0], -own.low, counted),
        _over(fences.high, bins, numbers.tails[1], own.high, counted),
    )


def _over(fence: float, bins: Bins, tail: float, own_fence: float, counted: float) -> float:
    """The top hundredth thins out from `tail` to the last edge, and `counted` of it lies past `own_fence`."""
    if fence < tail:
        return _TAIL
    if fence >= (edge := bins.high.item(-1)):
        return 0
    share = min(counted, _TAIL) * (edge > own_fence)
    if fence < (end := min(own_fence, edge)):
        share += (_TAIL - share) * ((end - fence) / (end - tail)) ** 2
    else:
        share *= (edge - fence) / (edge - own_fence)
    return min(share, int(bins.counts[bins.high > fence].sum()) / bins.total)


OUTLIERS = Signature("far out", _outliers, 0.6, is_fault=True, leeway=0.6)
