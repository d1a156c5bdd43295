"""Round numbers."""

import math
import sys

import numpy as np
from numpy.typing import ArrayLike, NDArray

from airflow_drift.stats.distributions import Floats

_LARGEST = sys.float_info.max
_MOST_DECIMALS = 6


def power_of_ten(size: float) -> float:
    """The greatest that is not over this size; 0 for 0."""
    return float(f"1e{math.floor(math.log10(min(size, _LARGEST)))}") if size > 0 else 0.0


def round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, 20 and so on, at any scale, that is at least this."""
    power = math.floor(math.log10(least))
    return next(step for digit in (1, 2, 5, 10) if (step := float(f"{digit}e{power}")) >= least)


def to_step(value: float, step: float) -> float:
    """The nearest multiple of a round step, without the noise that multiplying floats leaves."""
    if not (0 < step < math.inf and abs(value) / step < 1e15):
        return value
    return float(f"{round(value / step) * step:.15g}") + 0.0


def roundest_between(low: ArrayLike, high: ArrayLike) -> Floats:
    """For each pair, the number with the fewest digits that is well clear of both; NaN if there is no room.

    >>> roundest_between([52_217, -3, 41], [52_460, 8, 42]).tolist()
    [52300.0, 0.0, 41.5]
    """
    low, high = np.asarray(low, float), np.asarray(high, float)
    with np.errstate(all="ignore"):
        middle, room = low / 2 + high / 2, (high / 2 - low / 2) * 0.8
        found, power = np.full(middle.shape, np.nan), np.ceil(np.log10(room) + 0.31)
        for digit, lower in ((1, 0), (5, 1), (1, 1), (5, 2), (1, 2)):
            # Whole powers of ten are exact, so dividing by one gives the float that the digits spell.
            up, down = digit * 10 ** np.maximum(power - lower, 0), 10 ** np.maximum(lower - power, 0)
            near = np.round(middle * down / up) * up / down + 0.0
            fits = np.isnan(found) & (np.abs(near - middle) <= room) & (low < near) & (near < high)
            found[fits] = near[fits]
    return found


def is_rounded(values: Floats, decimals: int, single_precision: bool) -> NDArray[np.bool_]:
    """Whether each has no more decimals than these, but for the noise of a float."""
    with np.errstate(over="ignore", invalid="ignore"):
        off = np.abs(values - values.round(decimals))
    return np.asarray(off <= np.abs(values) * (1e-7 if single_precision else 1e-13))


def decimals_of(values: Floats, single_precision: bool) -> int | None:
    """The most that any has, or None if that is more than readings have."""
    parts = values[:: len(values) // 32 + 1], values  # Try a few values first, for speed.
    for decimals in range(_MOST_DECIMALS + 1):
        if all(is_rounded(part, decimals, single_precision).all() for part in parts):
            return decimals
    return None
