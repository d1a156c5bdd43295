"""Whether a column is normal enough for Cohen's d to be its primary effect."""

import math
from typing import Literal

import numpy as np
import scipy

from airflow_drift.core.remembering import remembered
from airflow_drift.stats.distributions import EXACT_VALUES, Floats, Normality, Numbers
from airflow_drift.stats.ordered import finite

ALPHA = 0.05


def assess_normality(numbers: Numbers, small_sample_test: Literal["shapiro", "anderson"]) -> Normality:
    if numbers.normality:
        return numbers.normality
    if small_sample_test not in (known := _outcomes(numbers)):
        known[small_sample_test] = _assess(numbers, small_sample_test)
    return known[small_sample_test]


@remembered
def _outcomes(_: Numbers) -> dict[str, Normality]:
    """By test. A column is asked about once to be measured, and again to be stored."""
    return {}


def _assess(numbers: Numbers, small_sample_test: str) -> Normality:
    bins = numbers.bins
    if len(bins.counts) < 3 or finite(bins) is not bins or not 0 < numbers.variance < math.inf:
        return Normality("not_tested", False)

    def standardised(edges: Floats) -> Floats:
        return (edges - numbers.mean) / math.sqrt(numbers.variance)

    if bins.total > EXACT_VALUES or not bins.is_exact:
        shares, at_low = bins.cumulative / bins.total, scipy.special.ndtr(standardised(bins.low))
        at_high = at_low if bins.is_exact else scipy.special.ndtr(standardised(bins.high))
        distance = float(max((at_low - shares[:-1]).max(), (shares[1:] - at_high).max()))
        distance = max(distance - bins.misplaced_share, 0)
        return Normality("lilliefors", distance < _lilliefors_critical(bins.total), distance)
    test = _shapiro_wilk if small_sample_test == "shapiro" else _anderson_darling
    statistic, p_value = test(np.repeat(standardised(bins.low), bins.counts))
    return Normality(small_sample_test, p_value >= ALPHA, statistic, p_value)


def _lilliefors_critical(values: int) -> float:
    """Stephens' 5% point. Over 5,000 values are held to that of 5,000, so size alone never rejects."""
    root = math.sqrt(min(values, EXACT_VALUES))
    return 0.895 / (root - 0.01 + 0.85 / root)


def _shapiro_wilk(ordered: Floats) -> tuple[float, float]:
    result = scipy.stats.shapiro(ordered)
    return float(result.statistic), float(result.pvalue)


def _anderson_darling(ordered: Floats) -> tuple[float, float]:
    """With D'Agostino and Stephens' p-value; SciPy's own stops at 0.01 and 0.15."""
    n = len(ordered)
    z = ordered * math.sqrt((n - 1) / n)
    weights = 2 * np.arange(n) + 1
    statistic = float(-n - np.mean(weights * (scipy.special.log_ndtr(z) + scipy.special.log_ndtr(-z[::-1]))))
    a = min(statistic * (1 + 0.75 / n + 2.25 / n**2), 10)
    if a >= 0.6:
        return statistic, math.exp(1.2937 - 5.709 * a + 0.0186 * a**2)
    if a >= 0.34:
        return statistic, math.exp(0.9177 - 4.279 * a - 1.38 * a**2)
    if a >= 0.2:
        return statistic, 1 - math.exp(-8.318 + 42.796 * a - 59.938 * a**2)
    return statistic, 1 - math.exp(-13.436 + 101.14 * a - 223.73 * a**2)
