"""Which figures of a column would give one row's number away, and what may be said instead.

Like bins, all values here are less the column's origin.
"""

import math
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.core.remembering import remembered
from airflow_drift.profiles.requests import DerivedColumn, Field
from airflow_drift.profiles.tables import TableProfile
from airflow_drift.stats.distributions import Numbers
from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.ordered import count_at_most, finite, interquartile_range, quantiles, values_at
from airflow_drift.stats.rounding import power_of_ten, round_step, to_step


def is_small_count(values: ArrayLike) -> bool:
    """A whole number under 100 is a flag, a class or a count, which identifies no one."""
    sizes = np.abs(values)
    return bool(sizes.max() < 100 and (np.floor(sizes) == sizes).all())


def is_too_few(numbers: Numbers) -> bool:
    """Whether nothing may be said of its values."""
    return finite(numbers.bins).total < MIN_NAMED_ROWS


def rows_with(numbers: Numbers, value: float) -> int:
    """The rows of the exact bin that has this value, or has it but for the noise of a float."""
    bins, noise = numbers.bins, min(abs(value), 1e300) * (1e-7 if numbers.single_precision else 1e-15)
    index = int(bins.low.searchsorted(value - noise))
    if index == len(bins.counts) or not bins.low[index] == bins.high[index] <= value + noise:
        return 0
    return int(bins.counts[index])


def shown(numbers: Numbers, value: float, *others: Numbers) -> float:
    """A quantile or an extreme as it may be shown: itself if enough rows share it, or else a round number.

    That is as close as ten rows spread, to three digits or so, and is no rare value here or in `others`.
    """
    bins = finite(numbers.bins)
    if not (math.isfinite(value) and bins.total):
        return float(value)
    rank = round(float(count_at_most(bins, value)))
    first = max(min(rank - MIN_NAMED_ROWS // 2, bins.total - MIN_NAMED_ROWS), 0)
    low, high = map(float, values_at(bins, [first, min(first + MIN_NAMED_ROWS, bins.total) - 1]))
    three_digits = power_of_ten(abs(value)) / 100
    fine = min(three_digits, power_of_ten(interquartile_range(bins) / 10) or three_digits)
    return _nobodys(float(value), max(power_of_ten(high - low), fine), numbers, *others)


@remembered
def public_median(numbers: Numbers) -> float | None:
    """A round number near the median, since the median itself may be one person's value."""
    if is_too_few(numbers):
        return None
    return shown(numbers, float(quantiles(finite(numbers.bins), 0.5))) + numbers.origin


def shown_range(numbers: Numbers, low: float, high: float, *others: Numbers) -> tuple[float, float]:
    """The ends of a range, likewise, to about a twentieth of its width."""
    step = round_step(min(max((high / 2 - low / 2 or abs(high)) / 10, 1e-300), 1e300))
    ends = [_nobodys(end, step, numbers, *others) for end in (low, high)]
    return min(ends), max(ends)


def _nobodys(value: float, step: float, numbers: Numbers, *others: Numbers) -> float:
    if rows_with(numbers, value) >= MIN_NAMED_ROWS:
        return value
    near = _rounded(value, step, numbers.origin)
    # If that is someone's, go to a point between two round numbers.
    for nudge in (0, *(math.copysign(step / 2 / 10**digits, value - near) for digits in range(9))):
        found = _rounded(near + nudge, abs(nudge), numbers.origin)
        if not any(0 < rows_with(side, found) < MIN_NAMED_ROWS for side in (numbers, *others)):
            break
    return found


def _rounded(value: float, step: float, origin: int) -> float:
    """Round with the origin added, which is someone's number too."""
    excess = origin % int(step) if 1 <= step < math.inf else 0
    return to_step(value + excess, step) - excess


def exposure(numbers: Numbers) -> float:
    """How far a row would have to be blurred for the mean and variance not to give it away; mostly 0."""
    as_mask = 2 * numbers.masks * math.sqrt(numbers.variance) if numbers.masks else 0
    return max(_own_exposure(numbers), as_mask)


@remembered
def _own_exposure(numbers: Numbers) -> float:
    """How far the farthest value is from the mean, if the mean and variance would reveal it; or else 0.

    They would if under ten rows have rare values, or if two rows make up nine tenths of their spread.
    """
    bins = finite(numbers.bins)
    if numbers.tails or not bins.total:  # It is blurred already.
        return 0.0
    is_rare = (bins.low < bins.high) | (bins.counts < MIN_NAMED_ROWS)
    values, counts = bins.middles[is_rare], bins.counts[is_rare]
    if not len(values) or (not numbers.origin and is_small_count(values)):
        return 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        reach = max(float(bins.high[-1]) - numbers.mean, numbers.mean - float(bins.low[0]))
        squares = ((values - numbers.mean) / reach) ** 2
        outer = [*range(min(len(values), 2)), *range(max(len(values) - 2, 2), len(values))]
        ends = squares[outer].repeat(np.minimum(counts[outer], 2))
        stands_out = np.sort(ends)[-2:].sum() > 0.9 * (squares @ counts)
    return max(reach, 0.0) if stands_out or counts.sum() < MIN_NAMED_ROWS else 0.0


def with_public_moments(numbers: Numbers) -> Numbers:
    """If they would give a row away, the mean and the spread, rounded by what that row adds to them."""
    if not 0 < (reach := exposure(numbers)) < math.inf:
        return numbers
    rows, spread = finite(numbers.bins).total, math.sqrt(numbers.variance)
    steps = [round_step(max(reach / rows, 1e-300))]
    if 0 < spread < math.inf:
        steps.append(round_step(max(min(reach / spread * reach / rows, spread) / 2, 1e-300)))
        spread = to_step(spread, steps[1])
    return replace(
        numbers,
        mean=_rounded(numbers.mean, steps[0], numbers.origin),
        variance=spread * spread,
        blur=numbers.blur + max(steps) / 2,
        masks=0,
    )


def public_estimate(
    estimate: Estimate, train: Numbers, test: Numbers, is_standardised: bool = False
) -> Estimate:
    """A distance between the sides, rounded by what a row adds to it if it would give that row away.

    One that is in standard deviations says less. It is cut to three, if a row makes half the variance.
    """

    def is_told(side: Numbers) -> bool:
        least = math.sqrt(side.variance * side.bins.total / 2) if is_standardised else 0
        return _own_exposure(side) > least

    few = [is_too_few(side) for side in (train, test)]
    if all(few) or not estimate.value or not (any(few) or is_told(train) or is_told(test)):
        return estimate  # With both sides unknown, their distance says nothing of either.
    step = power_of_ten(abs(estimate.value)) / (100 if is_standardised and not any(few) else 1)
    if not (is_standardised or any(few)):
        added = max(exposure(side) / finite(side.bins).total for side in (train, test))
        step = min(step, round_step(min(max(2 * added, 1e-300), 1e300)))
    low, high = estimate.interval or (0, 0)
    return replace(
        estimate,
        value=to_step(estimate.value, step),
        interval=estimate.interval and (to_step(low - step / 2, step), to_step(high + step / 2, step)),
        p_value=estimate.p_value and float(f"{estimate.p_value:.1e}"),
        error_bound=to_step(estimate.error_bound + step, step / 2),
    )


def with_masks(profile: TableProfile) -> TableProfile:
    """Mark a segment to be blurred wherever subtraction would reveal a few rows.

    The whole table's sum, less the sums of the stored segments, is the sum of the segments too small to
    store. If those have under ten rows, one large segment's mean is rounded to hide them.
    """
    if not profile.segments:
        return profile
    segments = {by: dict(parts) for by, parts in profile.segments.items()}
    wholes = {name: each.numbers for name, each in profile.profiled.items() if each.numbers}
    for parts, (name, whole) in product(segments.values(), wholes.items()):
        kept = {
            value: its
            for value, part in parts.items()
            if (its := _numbers(part, name)) and not is_too_few(its)
        }
        sizes = {value: finite(numbers.bins).total for value, numbers in kept.items()}
        hidden = finite(whole.bins).total - sum(sizes.values())
        if kept and 0 < hidden < MIN_NAMED_ROWS and not whole.tails:  # A stored one is masked already.
            value = max(kept, key=lambda value: (kept[value].variance > 0, sizes[value]))
            masking = replace(parts[value][name], numbers=replace(kept[value], masks=hidden))
            parts[value] = TableProfile.of(parts[value].rows, {**parts[value].profiled, name: masking})
    return replace(profile, segments=segments)


def _numbers(table: TableProfile, name: Field) -> Numbers | None:
    """A merged segment may lack a column."""
    return (
        table[name].numbers
        if name in (table.derived if isinstance(name, DerivedColumn) else table.columns)
        else None
    )
