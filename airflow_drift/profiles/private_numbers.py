"""Numbers as they may be stored: each bin has at least ten rows, and no edge is a rare value."""

import math
import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np

from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.profiles.disclosure import shown_range, with_public_moments
from airflow_drift.stats.binning import standing_for
from airflow_drift.stats.distributions import Bins, Counts, Floats, Numbers, RareValues
from airflow_drift.stats.ordered import finite, select, with_origin
from airflow_drift.stats.rounding import decimals_of, power_of_ten, roundest_between
from airflow_drift.stats.shape import Fences, tails_of

_ALWAYS_EXACT = 4 * MIN_NAMED_ROWS
"""A value of fewer rows may share its bin, so that a few rare neighbours have one to go to."""
_LARGEST = sys.float_info.max


def private(
    numbers: Numbers, share: float, whole: Numbers | None = None, has_segments: bool = False
) -> Numbers:
    """For ten finite values or more. A bin holds up to about `share`. A segment names its `whole`."""
    numbers = with_origin(numbers, _round_origin(whole or numbers))
    others = [with_origin(whole, numbers.origin)] if whole else []
    bins, inner = numbers.bins, finite(numbers.bins)
    if not (inner.is_exact and not numbers.origin and len(inner.counts) <= 2 and set(inner.low) <= {0, 1}):
        # Rounding a count to tens must leave ten rows in each bin.
        kept = _regrouped(inner, share, MIN_NAMED_ROWS * 3 // 2 if has_segments else MIN_NAMED_ROWS)
        kept = _clear_of(kept, others[0].bins) if others else kept
        kept = standing_for(_in_tens(kept) if has_segments else kept, inner)
        below, above = select(bins, bins.low == -np.inf), select(bins, bins.low == np.inf)
        bins = Bins(
            np.concatenate([below.low, kept.low, above.low]),
            np.concatenate([below.high, kept.high, above.high]),
            np.concatenate([below.counts, kept.counts, above.counts]),
            kept.misplaced,
            10 * power_of_ten(kept.displaced),
        )
    tails = shown_range(numbers, *tails_of(numbers), *others)
    stored = replace(with_public_moments(numbers), bins=bins, tails=tails, masks=0)
    outliers = Fences.around(stored, 0).rate(numbers.bins).hits
    return replace(stored, outliers=outliers, rare=_rare_values(numbers, finite(bins)))


def _rare_values(numbers: Numbers, kept: Bins) -> RareValues | None:
    if not (bins := finite(numbers.bins)).is_exact:
        return None
    is_rare = np.ones(len(bins.counts), dtype=bool)
    is_rare[bins.low.searchsorted(kept.low[kept.low == kept.high])] = False
    return RareValues(
        int(bins.counts.max(where=is_rare, initial=0)),
        decimals_of(bins.low[is_rare], numbers.single_precision),
    )


def _round_origin(numbers: Numbers) -> int:
    """An engine's origin is the value that is nearest to zero. This one is round, and nearer still."""
    if not numbers.origin:
        return 0
    bins = finite(numbers.bins)
    step = max(10 * int(power_of_ten(float(bins.high[-1] - bins.low[0]))), 10)
    nearest = abs(numbers.origin + int(bins.low[0] if numbers.origin > 0 else bins.high[-1]))
    return (nearest - 1) // step * step * (1 if numbers.origin > 0 else -1)


def _regrouped(bins: Bins, share: float, fewest: int) -> Bins:
    """Frequent values stay exact, and the stretches between them are cut into runs of bins.

    A stretch of under ten rows has nowhere to hide, so its rows count as the nearest frequent value.
    """
    most = max(int(bins.total * share), fewest * 3 // 2)
    is_exact, before = bins.low == bins.high, bins.cumulative
    is_frequent = is_exact & (bins.counts > max(most, _ALWAYS_EXACT))
    frequent = np.flatnonzero(is_frequent)
    is_kept = np.ones(len(is_exact), bool)
    is_first = is_frequent.copy()
    for previous, end in pairwise([-1, *frequent.tolist(), len(is_exact)]):
        if before[end] - before[previous + 1] < MIN_NAMED_ROWS:
            is_kept[previous + 1 : end] = False
        else:
            stretch = select(bins, slice(previous + 1, end))
            is_first[previous + 1 : end][_cuts(stretch, most, fewest)] = True

    counts = bins.counts * is_kept
    if not is_kept.all():
        values = bins.low[frequent]
        nearest = np.searchsorted(values[:-1] / 2 + values[1:] / 2, bins.low[~is_kept])
        np.add.at(counts, frequent[nearest], bins.counts[~is_kept])
    firsts = np.flatnonzero(is_first[is_kept])
    low, high = bins.low[is_kept][firsts], bins.high[is_kept][np.append(firsts[1:], is_kept.sum()) - 1]
    return _with_round_edges(low, high, np.add.reduceat(counts[is_kept], firsts))


def _cuts(stretch: Bins, most: int, fewest: int) -> list[int]:
    """The first bin of each run, which has at least `fewest` rows and seldom over `most`.

    The rows are taken in even steps. Early in each, the cut goes where the gap between values is widest, as
    that has the roundest number in it. A value with enough rows gets a run of its own where it can.
    """
    before, step = stretch.cumulative, max(most * 2 // 3, fewest * 5 // 4)
    steps = before[1:-1] // step
    into = before[1:-1] - steps * step
    gaps = np.where(
        into <= min(step // 2, step - fewest), stretch.low[1:] / 2 - stretch.high[:-1] / 2, -1.0 - into
    )
    firsts = np.flatnonzero(np.diff(steps, prepend=-1))
    is_widest = gaps == np.repeat(np.maximum.reduceat(gaps, firsts), np.diff(firsts, append=len(gaps)))
    widest = np.flatnonzero(is_widest)
    is_own = (stretch.low == stretch.high) & (stretch.counts >= max(fewest, step // 2))
    is_cut = is_own[:-1] | is_own[1:]
    is_cut[widest[np.diff(steps[widest], prepend=0) > 0]] = True
    places = np.flatnonzero(is_cut & (before[1:-1] <= stretch.total - fewest)) + 1
    own_rows = stretch.counts * is_own
    starts, reached = [0], 0
    for place, rank in zip(places.tolist(), before[places].tolist(), strict=True):
        if rank - reached >= fewest:
            starts.append(place)
            reached = rank
        elif reached and own_rows[place] > own_rows[starts[-1] - 1]:
            starts[-1], reached = place, rank  # The few rows between join the less frequent neighbour.
    return starts


def _with_round_edges(low: Floats, high: Floats, counts: Counts) -> Bins:
    """Move the edges of inexact bins out to round numbers. The outer ones go up to a bin's width away."""
    least, greatest = float(low[0]), float(high[-1])
    floor = max(least - (float(high[0]) - least), -_LARGEST)
    ceiling = min(greatest + (greatest - float(low[-1])), _LARGEST)
    below, above = np.append(floor, high), np.append(low, ceiling)
    edges = roundest_between(below, above)
    # Values of one sign keep it.
    edges[0], edges[-1] = 0 if floor <= 0 < least else edges[0], 0 if greatest < 0 <= ceiling else edges[-1]
    # Between neighbouring floats there is no number, so inexact bins are joined there.
    is_exact, is_tight = low == high, np.isnan(edges) & (below < above)
    firsts = np.flatnonzero(np.append(True, ~is_tight[1:-1] | is_exact[1:] | is_exact[:-1]))
    low = np.where(is_exact, low, np.where(np.isnan(edges[:-1]), np.nextafter(below[:-1], low), edges[:-1]))
    high = np.where(is_exact, high, np.where(np.isnan(edges[1:]), np.nextafter(above[1:], high), edges[1:]))
    return Bins(low[firsts], np.maximum.reduceat(high, firsts), np.add.reduceat(counts, firsts))


def _clear_of(bins: Bins, whole: Bins) -> Bins:
    """A segment's round edge may be the rare value of a row in another segment. Then it moves a little."""
    rare = whole.low[(whole.low == whole.high) & (whole.counts < MIN_NAMED_ROWS) & np.isfinite(whole.low)]
    edges = np.column_stack([bins.low, bins.high]).ravel()
    is_free = np.repeat(bins.low < bins.high, 2)
    with np.errstate(over="ignore"):
        widths = np.diff(np.unique(edges))
    nudge = min(power_of_ten(float(widths.min(initial=math.inf)) / 10), 1) / 2
    while (
        len(rare)
        and (
            taken := is_free
            & (rare[np.minimum(rare.searchsorted(edges), len(rare) - 1)] == edges)
            & (edges + nudge > edges)
        ).any()
    ):
        edges[taken] += nudge
        nudge /= 10
    return Bins(edges[::2], edges[1::2], bins.counts)


def _in_tens(bins: Bins) -> Bins:
    """Round the rows below each edge, so that taking a segment away tells nothing finer than ten rows."""
    before, is_inexact = bins.cumulative.copy(), bins.low < bins.high
    rounded = (before[1:-1] + MIN_NAMED_ROWS // 2) // MIN_NAMED_ROWS * MIN_NAMED_ROWS
    before[1:-1] = np.where(is_inexact[:-1] & is_inexact[1:], rounded, before[1:-1])
    return replace(bins, counts=np.diff(before))
