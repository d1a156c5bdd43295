"""Reading a distribution off its bins."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from airflow_drift.stats.distributions import Bins, Floats, Numbers


def values_at(bins: Bins, ranks: Sequence[int]) -> Floats:
    """The values at these 0-based whole ranks, taking an inexact bin's values as evenly spaced."""
    before, values = bins.cumulative, []
    # The ranks are few, so a loop is several times quicker than NumPy.
    for rank, after in zip(ranks, before.searchsorted(ranks, "right").tolist(), strict=True):
        low, high = bins.low.item(after - 1), bins.high.item(after - 1)
        along = (rank - before.item(after - 1)) / max(bins.counts.item(after - 1) - 1, 1)
        values.append(low if low == high else low * (1 - along) + high * along)
    return np.array(values)


def quantiles(bins: Bins, shares: ArrayLike) -> Floats:
    """The least values at or under which these shares of the values lie."""
    shares, total = np.asarray(shares), bins.total
    ranks = [min(max(math.ceil(share * total - 1e-9), 1), total) - 1 for share in shares.ravel().tolist()]
    return values_at(bins, ranks).reshape(shares.shape)


def count_at_most(bins: Bins, points: ArrayLike) -> Floats:
    """How many values are at or under each point, interpolated within an inexact bin."""
    points = np.asarray(points, dtype=float)
    whole = bins.high.searchsorted(points, "right")
    index = np.minimum(whole, len(bins.counts) - 1)
    low, high = bins.low[index], bins.high[index]
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        part = 1 + (bins.counts[index] - 1) * (points - low) / (high - low)
    part = np.fmin(part, bins.counts[index])  # It overflows in a bin that spans most of all floats.
    return np.asarray(bins.cumulative[whole] + np.where((low <= points) & (points < high), part, 0))


def count_of(bins: Bins, value: float) -> int:
    """How many values are known to equal this one."""
    index = min(int(np.searchsorted(bins.low, value)), len(bins.counts) - 1)
    return (
        max(int(bins.counts[index]) - bins.misplaced, 0)
        if bins.low[index] == value == bins.high[index]
        else 0
    )


def select(bins: Bins, which: slice | NDArray[np.bool_ | np.intp]) -> Bins:
    return Bins(bins.low[which], bins.high[which], bins.counts[which], bins.misplaced, bins.displaced)


def finite(bins: Bins) -> Bins:
    low = bins.low
    if not len(low) or -np.inf < low[0] <= low[-1] < np.inf:
        return bins
    return select(bins, slice(low.searchsorted(-np.inf, "right"), low.searchsorted(np.inf)))


def interquartile_range(bins: Bins) -> float:
    lower, upper = quantiles(bins, [0.25, 0.75])
    return float(upper) - float(lower)


def is_constant(bins: Bins) -> bool:
    return len(bins.counts) == 1 and bins.is_exact


@overload
def on_one_scale(train: Numbers, test: Numbers, /) -> tuple[Numbers, Numbers]: ...
@overload
def on_one_scale(*sides: Numbers) -> tuple[Numbers, ...]: ...
def on_one_scale(*sides: Numbers) -> tuple[Numbers, ...]:
    """Give all the same origin and precision, so that equal values compare equal."""
    if len({side.single_precision for side in sides}) > 1:
        return tuple(_as_single(with_origin(side, 0)) for side in sides)
    origin = sides[0].origin if all(side.origin for side in sides) else 0
    return tuple(with_origin(side, origin) for side in sides)


def with_origin(numbers: Numbers, origin: int) -> Numbers:
    if numbers.origin == origin:
        return numbers
    shift, bins = float(numbers.origin - origin), numbers.bins
    moved = _rejoin(bins.low + shift, bins.high + shift, bins)
    tails = numbers.tails and (numbers.tails[0] + shift, numbers.tails[1] + shift)
    return replace(numbers, bins=moved, mean=numbers.mean + shift, origin=origin, tails=tails)


def _as_single(numbers: Numbers) -> Numbers:
    with np.errstate(over="ignore"):
        low, high = (np.float32(edge).astype(float) for edge in (numbers.bins.low, numbers.bins.high))
    bins = _rejoin(np.asarray(low), np.asarray(high), numbers.bins)
    if is_constant(bins) and np.isfinite(bins.low[0]):
        return replace(numbers, bins=bins, mean=float(bins.low[0]), variance=0.0)
    return replace(numbers, bins=bins)


def _rejoin(low: Floats, high: Floats, bins: Bins) -> Bins:
    """Rounding can make neighbours meet; merge those, unless they shared an edge already."""
    if not bins.total:
        return bins
    is_apart = (low[1:] > high[:-1]) | (
        (low[1:] < high[1:]) & (bins.low[1:] == bins.high[:-1]) & (low[:-1] < high[:-1])
    )
    edges = np.flatnonzero(np.concatenate(([True], is_apart, [True])))
    return replace(
        bins, low=low[edges[:-1]], high=high[edges[1:] - 1], counts=np.diff(bins.cumulative[edges])
    )
