"""Standardised differences of means, train minus test, over the finite values."""

import math

import scipy

from airflow_drift.stats.distributions import Numbers
from airflow_drift.stats.estimate import Estimate, normal_interval
from airflow_drift.stats.ordered import finite

NO_VARIANCE = "no_variance"


def cohens_d(train: Numbers, test: Numbers) -> Estimate:
    """The difference over the root of the mean variance (ddof=0), with Bonett's interval and Welch's test."""
    if degenerate := _degenerate(train, test):
        return degenerate
    m, n = finite(train.bins).total - 1, finite(test.bins).total - 1
    variance = train.variance / 2 + test.variance / 2
    d = (train.mean - test.mean) / math.sqrt(variance)
    a, b = train.variance / variance, test.variance / variance
    of_means = a / m + b / n
    degrees = of_means**2 / ((a / m) ** 2 / m + (b / n) ** 2 / n)
    p_value = float(2 * scipy.special.stdtr(degrees, -abs(d) / math.sqrt(of_means)))
    interval = normal_interval(d, of_means + d * d * (a**2 / m + b**2 / n) / 8)
    return Estimate(d, interval, p_value, _error_bound(d, math.sqrt(variance), train, test))


def hedges_g(train: Numbers, test: Numbers) -> Estimate:
    """The difference over the pooled sd (ddof=1), corrected for small samples."""
    if degenerate := _degenerate(train, test):
        return degenerate
    m, n = finite(train.bins).total, finite(test.bins).total
    degrees = m + n - 2
    pooled = math.sqrt(m / degrees * train.variance + n / degrees * test.variance)
    d = (train.mean - test.mean) / pooled
    correction = 1 - 3 / (4 * degrees - 1)
    variance = correction**2 * (1 / m + 1 / n + d * d / (2 * (m + n)))
    p_value = float(2 * scipy.special.stdtr(degrees, -abs(d) / math.sqrt(1 / m + 1 / n)))
    return Estimate(
        correction * d,
        normal_interval(correction * d, variance),
        p_value,
        _error_bound(d, pooled, train, test),
    )


def _error_bound(d: float, scale: float, train: Numbers, test: Numbers) -> float:
    blur = train.blur + test.blur
    return blur * (1 + 1.5 * abs(d)) / (scale - 1.5 * blur) if scale > 1.5 * blur else math.inf


def _degenerate(train: Numbers, test: Numbers) -> Estimate | None:
    if min(finite(train.bins).total, finite(test.bins).total) < 2:
        return Estimate(None, reason="too_few_values")
    if not math.isfinite(train.variance + test.variance + train.mean - test.mean):
        return Estimate(None, reason="overflow")
    if train.variance / 2 + test.variance / 2 > 0:
        return None
    return Estimate(0.0, (0.0, 0.0), 1.0) if train.mean == test.mean else Estimate(None, reason=NO_VARIANCE)
