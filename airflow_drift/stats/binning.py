"""From values to bins, and from several sets of bins to one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airflow_drift.stats.distributions import Bins, Counts, Floats, Resolution
from airflow_drift.stats.ordered import finite

_OUTERMOST = 16


def exact_bins(ordered: Floats) -> Bins:
    """One bin for each distinct value of an ascending array without NaN."""
    edges = run_edges(ordered)
    values = ordered.take(edges[:-1]) + 0.0  # -0.0 and 0.0 tie, in either order
    return Bins(values, values, edges[1:] - edges[:-1])


def run_edges(ordered: NDArray[Any]) -> Counts:
    """Where each run of equal values starts, and last the length of the array."""
    is_edge = np.ones(len(ordered) + 1, dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    return is_edge.nonzero()[0]


def pool(parts: Sequence[Bins], resolution: Resolution) -> Bins:
    """The bins of all the parts' values. Each bin goes whole to where its middle lies.

    Where the parts' bins overlap, that puts some values on the wrong side of an edge: see `misplaced`.
    """
    if len(parts) == 1:
        return parts[0]
    low, high, counts = _joined(parts)
    middles = np.where(low == high, low, low / 2 + high / 2)
    order = np.argsort(middles, kind="stable")
    low, high, counts, middles = low[order], high[order], counts[order], middles[order]

    places = np.flatnonzero(np.concatenate(([True], middles[1:] != middles[:-1])))
    is_exact = np.logical_or.reduceat(low == high, places)
    starts = np.arange(len(places))
    if len(places) > (resolution.exact_values if is_exact.all() else 1 / resolution.bin_share):
        starts = _starts_of_runs(np.add.reduceat(counts, places), resolution.bin_share)
    is_exact = is_exact[starts] & (np.diff(starts, append=len(places)) == 1)
    firsts = places[starts]
    least = np.where(is_exact, middles[firsts], np.minimum.reduceat(low, firsts))
    greatest = np.where(is_exact, middles[firsts], np.maximum.reduceat(high, firsts))

    with np.errstate(invalid="ignore"):  # between two infinities
        cuts = middles[firsts[1:] - 1] / 2 + middles[firsts[1:]] / 2
    # Between inexact bins, a cut on an edge that they share misplaces nothing.
    cuts = np.where(is_exact[:-1] | is_exact[1:], cuts, np.clip(cuts, least[1:], greatest[:-1]))
    overlaps = greatest[:-1] >= least[1:]
    greatest[:-1][overlaps] = np.minimum(greatest[:-1], cuts)[overlaps]
    least[1:][overlaps] = np.maximum(least[1:], cuts)[overlaps]
    pooled = Bins(least, greatest, np.add.reduceat(counts, firsts))
    return standing_for(pooled, *parts)


def standing_for(bins: Bins, *parts: Bins) -> Bins:
    """`bins`, with how far they can be from the values of `parts`, which are as many."""
    low, high, counts = _joined(parts)
    before, size = bins.cumulative, len(bins.counts)
    maybe_below = np.bincount(bins.low.searchsorted(low, "right"), counts, size + 1)[:size].cumsum()
    surely_within = np.bincount(bins.high.searchsorted(high, "left"), counts, size + 1)[:size].cumsum()
    misplaced = int(max((maybe_below - before[:-1]).max(), (before[1:] - surely_within).max(), 0))

    beyond, is_finite, inner = 0.0, np.isfinite(low), finite(bins)
    if misplaced:
        with np.errstate(over="ignore"):
            gaps = np.maximum(inner.low[0] - low[is_finite], 0) + np.maximum(
                high[is_finite] - inner.high[-1], 0
            )
            beyond = float(gaps @ counts[is_finite])
    return replace(
        bins,
        misplaced=misplaced + sum(part.misplaced for part in parts),
        displaced=(beyond + sum(part.displaced * finite(part).total for part in parts if part.displaced))
        / max(inner.total, 1),
    )


def _joined(parts: Sequence[Bins]) -> tuple[Floats, Floats, Counts]:
    """The low edges, the high edges and the counts, end to end."""
    low, high = np.concatenate([part.low for part in parts]), np.concatenate([part.high for part in parts])
    return low, high, np.concatenate([part.counts for part in parts])


def _starts_of_runs(counts: Counts, share: float) -> NDArray[np.intp]:
    """Join light neighbours into runs of under `share` of the values. The outermost few stay alone."""
    step = max(counts.sum() * share / 2, 1)
    is_alone = counts > step
    is_alone[:_OUTERMOST] = is_alone[-_OUTERMOST:] = True
    steps = (np.cumsum(counts) - counts) // step
    return np.flatnonzero(np.concatenate(([True], is_alone[1:] | is_alone[:-1] | (steps[1:] != steps[:-1]))))
