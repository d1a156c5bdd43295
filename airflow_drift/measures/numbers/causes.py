"""What moved in a numeric column, in its own units, and the cause that the evidence points to."""

import math
from dataclasses import replace

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.profiles.disclosure import is_too_few, rows_with, shown, shown_range, with_public_moments
from airflow_drift.stats.distributions import Bins, Numbers
from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.ordered import count_of, finite, interquartile_range, quantiles, select
from airflow_drift.stats.shape import SENTINELS, Fences, kolmogorov_smirnov

TOO_FEW_TO_DESCRIBE = "too few values to describe"
_CONVERT = "Convert one side so that both use the same unit."
_TEMPERATURES = (("Celsius", "Fahrenheit", 1.8, 32.0), ("Celsius", "kelvin", 1.0, 273.15))
_UNIT_FACTORS = (60.0, 3600.0, 1024.0, *(10.0**power for power in (1, 2, 3, 4, 6, 9)))


def public_mean(numbers: Numbers) -> float | None:
    return None if is_too_few(numbers) else with_public_moments(numbers).mean + numbers.origin


@np.errstate(over="ignore")
def describe_move(train: Numbers, test: Numbers) -> str:
    sides = train, test
    before, after = (quantiles(side.bins, [0.25, 0.5, 0.75]) for side in sides)
    if not np.isfinite([before, after]).all():
        return "many values are infinite"
    if any(map(is_too_few, sides)):
        return TOO_FEW_TO_DESCRIBE
    medians = shown(train, before[1], test), shown(test, after[1], train)
    if medians[0] == medians[1] and train.mean != test.mean:
        means = [with_public_moments(side).mean for side in sides]
        text = f"mean {formatting.change(means[0], means[1], train.origin)}"
    else:
        text = f"median {' -> '.join(_spelt(each, side) for each, side in zip(medians, sides, strict=True))}"
    narrow, wide = sorted((before[2] - before[0], after[2] - after[0]))
    if not wide > 1.25 * narrow:
        return text
    spreads = shown(train, before[2]) - shown(train, before[0]), shown(test, after[2]) - shown(test, after[0])
    return f"{text}, IQR {formatting.change(*spreads)}"


def _spelt(value: float, numbers: Numbers) -> str:
    """A number from `shown`, whose digits must stay as they are: with fewer, it could be someone's."""
    return formatting.number(value, numbers.origin, 7 if rows_with(numbers, value) else 12)


@np.errstate(over="ignore", invalid="ignore")  # Trial conversions of extreme values may overflow.
def cause_of_move(train: Numbers, test: Numbers, gap: Estimate) -> str | None:
    """Name a change of unit only if undoing it makes the two sides agree."""
    old, new = finite(train.bins), finite(test.bins)
    if train.origin or min(len(old.counts), len(new.counts)) < 5:
        return None
    if _is_standard(train) != _is_standard(test) and (train.variance and test.variance):
        scale = math.sqrt(test.variance / train.variance)
        if not 0.25 < scale < 4 and _explains(old, new, scale, test.mean - scale * train.mean, gap):
            side = "train" if _is_standard(train) else "test"
            return f"Only {side} looks standardised. Apply the scaler that was fitted on train to both sides."
    if factor := _unit_factor(old, new, gap):
        return f"Test looks like train {factor}: a change of unit. {_CONVERT}"
    for first, second, scale, shift in _TEMPERATURES:
        for a, b, units in ((old, new, (first, second)), (new, old, (second, first))):
            if _could_be_celsius(a) and _explains(a, b, scale, shift, gap):
                return f"Train looks like {units[0]} and test like {units[1]}. {_CONVERT}"
    return None


def describe_main_outlier(train: Numbers, test: Numbers, outliers: Bins) -> str | None:
    """If one value is most of the outliers."""
    if (value := _main_outlier(outliers)) is None:
        return None
    name = formatting.number(value, train.origin, 12)
    return f"share of {name}: {_share_change(train.bins, test.bins, value)}"


def describe_fences(fences: Fences, usual: Numbers, suspect: Numbers) -> str:
    if is_too_few(usual):
        return "outside the usual range"
    low, high = (_spelt(fence, usual) for fence in shown_range(usual, fences.low, fences.high, suspect))
    return f"outside {low} to {high}"


@np.errstate(over="ignore", invalid="ignore")
def cause_of_outliers(usual: Numbers, suspect: Numbers, fences: Fences, outliers: Bins) -> str | None:
    if (value := _main_outlier(outliers)) is not None:
        if math.isinf(value):
            return "It looks like a division by zero or an overflow upstream. Fix the source."
        name = formatting.number(value, usual.origin, 12)
        advice = f"{name} looks like a sentinel for missing values. Store NULL instead."
        return advice if _is_sentinel(value, usual, fences) else None
    are_all = outliers.total > 0.7 * (suspect.bins.total - count_of(suspect.bins, 0))
    if not are_all and (factor := _partial_factor(usual, outliers, fences)):
        return f"Some values look multiplied by {factor:,}. Use one unit at the source."
    return None


def _main_outlier(outliers: Bins) -> float | None:
    exact_counts = outliers.counts * (outliers.low == outliers.high)
    if exact_counts.max(initial=0) < max(0.8 * outliers.total, MIN_NAMED_ROWS):
        return None
    return float(outliers.low[exact_counts.argmax()])


def _partial_factor(train: Numbers, outliers: Bins, fences: Fences) -> int | None:
    """The power of ten that turns usual values into ones that are spread just like the outliers."""
    if train.origin or outliers.total < MIN_NAMED_ROWS:
        return None
    usual, outlier = _typical_size(train.bins), _typical_size(outliers)
    if not (usual and outlier):
        return None
    factor: int = 10 ** min(max(round(math.log10(outlier) - math.log10(usual)), 1), 12)
    expected = fences.outside(_converted(train.bins, factor, 0))
    if expected.total < (train.bins.total - count_of(train.bins, 0)) / 2:
        return None
    return factor if _agree(kolmogorov_smirnov(expected, outliers, outlier / 1e6)) else None


def _is_sentinel(value: float, usual: Numbers, fences: Fences) -> bool:
    """One of the common stand-ins, or so far out of a varying column that it cannot be a measurement."""
    is_far = max(fences.low - value, value - fences.high) > 10 * (fences.high - fences.low)
    return value + usual.origin in SENTINELS or (is_far and len(usual.bins.counts) > 1)


def _share_change(train: Bins, test: Bins, value: float) -> str:
    return formatting.percent_change(count_of(train, value) / train.total, count_of(test, value) / test.total)


def _could_be_celsius(bins: Bins) -> bool:
    """Of weather, a room or a body."""
    low, high = quantiles(bins, [0.01, 0.99])
    return bool(low > -60 and high < 60)


def _is_standard(numbers: Numbers) -> bool:
    return abs(numbers.mean) < 0.1 and abs(numbers.variance - 1) < 0.2


def _typical_size(bins: Bins) -> float:
    """The median absolute value, zeros aside."""
    bins = finite(bins)
    bins = select(bins, (bins.low != 0) | (bins.high != 0))
    if not bins.total:
        return 0.0
    sizes = np.abs(bins.middles)
    order = np.argsort(sizes, kind="stable")
    return float(sizes[order][np.searchsorted(np.cumsum(bins.counts[order]), bins.total / 2)])


def _unit_factor(old: Bins, new: Bins, gap: Estimate) -> str | None:
    before, after = _typical_size(old), _typical_size(new)
    if not (before and after):
        return None
    small, large, verb = (old, new, "times") if after > before else (new, old, "divided by")
    ratio = max(after / before, before / after)
    factor = min(_UNIT_FACTORS, key=lambda factor: abs(math.log(factor) - math.log(ratio)))
    if abs(ratio / factor - 1) < 0.25 and _explains(small, large, factor, 0, gap):
        return f"{verb} {factor:,.0f}"
    return None


def _explains(old: Bins, new: Bins, scale: float, shift: float, gap: Estimate) -> bool:
    converted = _converted(old, scale, shift)
    if (gap.value or 0) > 0.99 and _roughly_alike(converted, new):
        return True
    left = kolmogorov_smirnov(converted, new, interquartile_range(new) / 100)
    return _agree(left) and (left.value or 0) < (gap.value or 0) / 4


def _roughly_alike(one: Bins, other: Bins) -> bool:
    """In centre and in spread, which is as well as a week ever agrees with the months before it."""
    narrow, wide = sorted(map(interquartile_range, (one, other)))
    return bool(wide < 1.5 * narrow and abs(quantiles(one, 0.5) - quantiles(other, 0.5)) < wide / 2)


def _converted(bins: Bins, scale: float, shift: float) -> Bins:
    return replace(bins, low=bins.low * scale + shift, high=bins.high * scale + shift)


def _agree(gap: Estimate) -> bool:
    return (gap.p_value or 0) > 0.001 or (gap.value or 0) < 0.03
