"""From values to bins, and from fine bins to coarse ones."""

import numpy as np

from airflow_drift.stats.profile import Bins, Floats


def exact_bins(ordered: Floats) -> Bins:
    """One bin for each distinct value of an ascending array without NaN."""
    is_first = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    starts = np.flatnonzero(is_first)
    values = ordered[starts] + 0.0  # -0.0 and 0.0 tie, in either order
    return Bins(values, values, np.diff(starts, append=len(ordered)))


def coarsen(bins: Bins, max_share: float) -> Bins:
    """Merge neighbours, so that no merged bin holds over `max_share` of the values.

    Frequent values and infinities stay exact. At most ``2 / max_share`` bins remain, and about half of
    that where no value is frequent.
    """
    capacity = int(bins.total * max_share)
    if capacity < 2 or len(bins.counts) * max_share <= 1:
        return bins
    finite_end = int(np.searchsorted(bins.high, np.inf))
    before = bins.cumulative
    reach = np.minimum(np.searchsorted(before, before + capacity, "right") - 1, finite_end)
    starts = [0, 1] if bins.low[0] == -np.inf else [0]
    while starts[-1] < len(bins.counts):
        starts.append(max(starts[-1] + 1, reach.item(starts[-1])))
    edges = np.array(starts)
    return Bins(bins.low[edges[:-1]], bins.high[edges[1:] - 1], np.diff(before[edges]))
