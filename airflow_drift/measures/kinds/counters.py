"""Telling whole numbers that count upwards, such as a sequence or a clock, from measurements."""

import numpy as np

from airflow_drift.stats.distributions import Numbers
from airflow_drift.stats.ordered import quantiles

_CHANCE_REPEATS = 12
"""If random values would repeat this many times and these never do, they are not random."""
_ODD_SHARE = 0.01


def are_whole(numbers: Numbers) -> bool:
    ends = np.concatenate([numbers.bins.low, numbers.bins.high])
    return bool(len(ends) and np.isfinite(ends).all() and (ends == np.floor(ends)).all())


def span(numbers: Numbers) -> float:
    return float(numbers.bins.high[-1] - numbers.bins.low[0]) + 1


def is_dealt_out(numbers: Numbers) -> bool:
    """Whether the values look handed out by a counter: each occurs once, or the same few times."""
    bins, total = numbers.bins, numbers.bins.total
    chance_repeats = total**2 / (2 * span(numbers))
    if numbers.all_distinct:
        return span(numbers) < 1.5 * total or chance_repeats >= _CHANCE_REPEATS
    rows_each = bins.counts / (bins.high - bins.low + 1)
    usual = float(np.median(rows_each))
    odd = int((rows_each != usual).sum())
    is_regular = usual in (1, 2, 3, 4, 5) and odd <= max(len(rows_each) * _ODD_SHARE, 1)
    return is_regular and len(rows_each) >= 100 and chance_repeats >= _CHANCE_REPEATS * (1 + odd)


def goes_on(earlier: Numbers, later: Numbers) -> bool:
    """Whether `later` takes up where `earlier` stops, with its values as evenly and as thickly spread."""
    if min(earlier.bins.total, later.bins.total) < 20 or not (_is_even(earlier) and _is_even(later)):
        return False
    jump = float(later.bins.low[0] - earlier.bins.high[-1]) + (later.origin - earlier.origin)
    steps = [span(side) / side.bins.total for side in (earlier, later)]
    room = 1.25 + 4 / min(earlier.bins.total, later.bins.total) ** 0.5
    return (
        abs(jump) <= 0.1 * span(earlier) + 5 * steps[0]
        and max(steps) <= room * min(steps)
        and (float(quantiles(later.bins, 0.25) - earlier.bins.high[-1]) + (later.origin - earlier.origin) > 0)
    )


def _is_even(numbers: Numbers) -> bool:
    shares = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
    along = (quantiles(numbers.bins, shares) - numbers.bins.low[0]) / span(numbers)
    return bool(np.abs(along - shares).max() < 0.06 + 1.5 / numbers.bins.total**0.5)
