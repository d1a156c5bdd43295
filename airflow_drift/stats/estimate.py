"""A statistic with its uncertainty."""

from dataclasses import dataclass

import scipy

Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    value: float | None
    """None if it is undefined, and then `reason` says why."""
    interval: tuple[float, float] | None = None
    """At 95%."""
    p_value: float | None = None
    """Two-sided, against no difference."""
    error_bound: float = 0.0
    """How far binning can have moved `value`, at the very most. Infinite if that is not known."""
    reason: str | None = None


def normal_interval(value: float, variance: float) -> tuple[float, float]:
    margin = Z_95 * variance**0.5
    return value - margin, value + margin


def normal_p_value(difference: float, variance: float) -> float:
    if variance <= 0:
        return float(difference == 0)
    return float(2 * scipy.special.ndtr(-abs(difference) / variance**0.5))
