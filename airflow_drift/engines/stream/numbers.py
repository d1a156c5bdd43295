"""Bins and moments of sorted values."""

import math
from collections.abc import Iterator

import numpy as np

from airflow_drift.engines.stream.cells import Array, subtract
from airflow_drift.engines.stream.ordering import Ordered
from airflow_drift.stats.binning import exact_bins
from airflow_drift.stats.distributions import (
    FINE,
    Bins,
    Floats,
    Numbers,
    Resolution,
    choose_origin,
)
from airflow_drift.stats.predictions import Moments

_MOST_EXACT = 2**16
_BINS_A_SIDE = 2**23
_OUTERMOST = 16
"""This many values at either end have exact bins, so that an outlier shares its bin with nothing."""


def affordable(profiles: int) -> Resolution:
    """The finest resolution for each of this many profiles, which are held at once."""
    exact = max(FINE.exact_values, min(_MOST_EXACT, _BINS_A_SIDE // max(profiles, 1)))
    return Resolution(exact, min(FINE.bin_share, 8 / exact), FINE.levels)


def summarise(ordered: Ordered, resolution: Resolution, single_precision: bool) -> Numbers:
    origin = choose_origin(ordered.least, ordered.greatest)
    centred = moments(ordered, origin)
    return Numbers(
        bins(ordered, resolution, origin),
        centred.mean,
        centred.variance,
        origin,
        _all_distinct_and_whole(ordered),
        single_precision,
    )


def moments(ordered: Ordered, origin: int = 0) -> Moments:
    """Of the finite values, in two passes. A variance too large for a float is infinite."""
    least, greatest = float(ordered.least - origin), float(ordered.greatest - origin)
    if least == greatest:
        return Moments(least + 0.0, 0.0)
    # Dividing by a power of two is exact, and keeps the squares from overflowing.
    scale = 2.0**600 if max(-least, greatest) > 1e140 else 1.0

    def scaled() -> Iterator[Floats]:
        return (window if scale == 1 else window / scale for window in _windows(ordered, origin))

    guess = math.fsum(window.sum() for window in scaled()) / ordered.finite
    sums, squares = [], []
    for window in scaled():
        deviations = window - guess
        sums.append(deviations.sum())
        squares.append(np.square(deviations, out=deviations).sum())
    correction = math.fsum(sums) / ordered.finite
    variance = max(math.fsum(squares) / ordered.finite - correction**2, 0.0)
    return Moments((guess + correction) * scale, variance * scale * scale)


def bins(ordered: Ordered, resolution: Resolution, origin: int = 0) -> Bins:
    parts = _exact_parts(ordered, resolution.exact_values, origin) or _cut_parts(
        ordered, resolution.bin_share, origin
    )
    if ordered.negative_infinite:
        parts.insert(0, _one_bin(-np.inf, ordered.negative_infinite))
    if ordered.positive_infinite:
        parts.append(_one_bin(np.inf, ordered.positive_infinite))
    whole = parts[0] if len(parts) == 1 else _join(parts or [exact_bins(np.empty(0))])
    if len(whole.counts) == ordered.total:  # all ones, which need not take up half of the profile
        return Bins(whole.low, whole.high, np.broadcast_to(np.int64(1), ordered.total))
    return whole


def _windows(ordered: Ordered, origin: int) -> Iterator[Floats]:
    return (subtract(window, origin) for window in ordered.windows())


def _one_bin(value: float, count: int) -> Bins:
    values = np.array([value])
    return Bins(values, values, np.array([count]))


def _exact_parts(ordered: Ordered, allowance: int, origin: int) -> list[Bins]:
    """Each window's exact bins, or none if there are too many."""
    distinct, previous = 0, np.nan
    for window in _windows(ordered, origin):
        distinct += int(window[0] != previous) + int(np.count_nonzero(window[1:] != window[:-1]))
        if distinct > allowance:
            return []
        previous = window[-1]
    return list(map(exact_bins, _windows(ordered, origin)))


def _cut_parts(ordered: Ordered, share: float, origin: int) -> list[Bins]:
    """Cut each window at even steps. A repeated value on a cut, as any frequent one is, gets its own bin."""
    step = max(1, int(ordered.finite * share))
    parts, before = [], 0
    for window in _windows(ordered, origin):
        size, after = len(window), ordered.finite - before - len(window)
        is_cut = np.zeros(size, dtype=bool)
        is_cut[::step] = True
        # The window's own first and last values are exact too, since they may go on in its neighbours.
        is_cut[: max(_OUTERMOST - before, 1)] = is_cut[-max(_OUTERMOST + 1 - after, 2) :] = True
        cuts = np.flatnonzero(is_cut)
        values = window.take(cuts)
        is_repeated = (values == window.take(cuts - 1, mode="clip")) & (cuts > 0)
        is_repeated |= (values == window.take(cuts + 1, mode="clip")) & (cuts < size - 1)
        is_edge = np.zeros(size + 1, dtype=bool)
        is_edge[0] = is_edge[cuts[~is_repeated] + 1] = True
        for end in ("left", "right"):
            is_edge[window.searchsorted(values[is_repeated], end)] = True
        edges = np.flatnonzero(is_edge)
        parts.append(Bins(window[edges[:-1]] + 0.0, window[edges[1:] - 1] + 0.0, edges[1:] - edges[:-1]))
        before += size
    return parts


def _join(parts: list[Bins]) -> Bins:
    """Put bins end to end, and merge those of a value that goes on from one window into the next."""
    low, high = np.concatenate([part.low for part in parts]), np.concatenate([part.high for part in parts])
    counts = np.concatenate([part.counts for part in parts])
    starts = np.flatnonzero(low != np.r_[np.nan, high[:-1]])
    low, high = low[starts], high[starts]
    return Bins(low, low if np.array_equal(low, high) else high, np.add.reduceat(counts, starts))


def _all_distinct_and_whole(ordered: Ordered) -> bool:
    previous: Array | None = None
    for window in ordered.windows():
        if window.dtype.kind == "f" and (np.floor(window) != window).any():
            return False
        if window[0] == previous or (window[1:] == window[:-1]).any():
            return False
        previous = window[-1]
    return 0 < ordered.finite == ordered.total
