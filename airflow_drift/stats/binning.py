"""From values to bins, and from fine bins to coarse ones."""

from bisect import bisect_right

import numpy as np

from airflow_drift.stats.distributions import Bins, Floats


def exact_bins(ordered: Floats) -> Bins:
    """One bin for each distinct value of an ascending array without NaN."""
    is_first = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    starts = np.flatnonzero(is_first)
    values = ordered[starts] + 0.0  # -0.0 and 0.0 tie, in either order
    return Bins(values, values, np.diff(starts, append=len(ordered)))


def coarsen(bins: Bins, max_share: float) -> Bins:
    """Merge neighbours, so that no merged bin holds over `max_share` of the values.

    Frequent values and infinities stay exact. About ``1 / max_share`` to ``2 / max_share`` bins remain.
    """
    capacity = int(bins.total * max_share)
    if capacity < 2 or len(bins.counts) * max_share <= 2:
        return bins
    finite_end = int(np.searchsorted(bins.high, np.inf))
    before = bins.cumulative
    ranks = before.data  # Bisecting a memoryview is several times quicker than a call into NumPy.
    starts = [0, 1] if bins.low[0] == -np.inf else [0]
    while starts[-1] < len(bins.counts):
        start = starts[-1]
        reach = bisect_right(ranks, ranks[start] + capacity, start, min(start + capacity, finite_end) + 1) - 1
        starts.append(max(start + 1, reach))
    edges = np.array(starts)
    return Bins(bins.low[edges[:-1]], bins.high[edges[1:] - 1], np.diff(before[edges]))
