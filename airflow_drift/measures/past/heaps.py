"""The signatures of rows that are massed on one value."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.remembering import remembered
from airflow_drift.measures.past.signatures import Readings, Series, Signature, angle, level_shares, of_shares
from airflow_drift.stats.distributions import Bins, Floats, Numbers
from airflow_drift.stats.ordered import finite, quantiles
from airflow_drift.stats.precedents import Flags
from airflow_drift.stats.rounding import decimals_of, is_rounded


@dataclass(frozen=True, eq=False)
class _Heaps:
    """Every value that is among the three most frequent of some profile. Shares are profiles by values."""

    shares: Floats
    likely: Floats
    """With about what a stored run hides of it."""
    rows: Floats
    is_inside: Flags
    """A season's new high is new as well, but a filled-in mean lies among the old values."""
    is_made_up: Callable[[int], bool] = lambda place: False
    """Whether the value in this place has more decimals than any of the past, as a mean does."""


def _heaps(series: Series) -> _Heaps:
    return _of_numbers(series) if series.column.kind.compared_as == "numeric" else _of_levels(series)


def _of_levels(series: Series) -> _Heaps:
    names, shares = level_shares(levels := series.levels, 3)
    return _Heaps(shares, shares, np.array([each.total for each in levels], float), np.ones(len(names), bool))


def _of_numbers(series: Series) -> _Heaps:
    values = np.unique(np.concatenate(list(map(_three_most_frequent, series.bins))))
    known, hidden = np.stack(
        [_rows_with(values, *each) for each in zip(series.bins, series.numbers, strict=True)], 1
    )
    rows = np.array([[bins.total] for bins in series.bins], float)
    low, high = quantiles(series.bins[-2], [0.05, 0.95])
    # Beside stored runs, test shows no more than it will once it is stored.
    shown = known * (known >= formatting.MIN_NAMED_ROWS) if hidden.any() else known
    likely = (known + hidden) / rows
    of_past, train = values[likely[:-2].any(axis=0)], series.numbers[-2]

    def is_made_up(place: int) -> bool:
        own, frequent = (decimals_of(each, train.single_precision) for each in (values[[place]], of_past))
        others = _decimals(train)
        return frequent is not None and others is not None and (own is None or own > max(frequent, others))

    return _Heaps(shown / rows, likely, rows.ravel(), (low < values) & (values < high), is_made_up)


def _decimals(numbers: Numbers) -> int | None:
    """The most that its values have, or, if it was stored, those that it hides. None if there may be any."""
    if numbers.tails:
        return numbers.rare.decimals if numbers.rare else None
    return decimals_of(finite(numbers.bins).low, numbers.single_precision)


@remembered
def _three_most_frequent(bins: Bins) -> Floats:
    rows, places = bins.counts * (bins.low == bins.high), []
    for _ in rows[:3]:
        places.append(rows.argmax())
        rows[places[-1]] = -1
    return bins.low[places]


def _rows_with(values: Floats, bins: Bins, numbers: Numbers) -> Floats:
    """Those in exact bins, and about those in inexact ones. A mean has too many decimals to be there."""
    places = np.minimum(bins.high.searchsorted(values), len(bins.counts) - 1)
    low, high, counts = bins.low[places], bins.high[places], bins.counts[places]
    found = np.zeros((2, len(values)))
    found[0] = counts * ((low == values) & (high == values))
    if rare := numbers.rare:
        may_hide = (low < values) & (values < high)
        if rare.decimals is not None:
            may_hide &= is_rounded(values, rare.decimals, numbers.single_precision)
        found[1] = np.minimum(counts, rare.ceiling) // 2 * may_hide
    return found


def _top_share(series: Series) -> Readings:
    heaps = _heaps(series)
    return of_shares(heaps.shares.max(axis=1, initial=0), heaps.rows)


def _spikes(series: Series) -> Readings:
    """How far one value stands over its share in the other periods; and the most taken by a value they
    lack.
    """
    heaps = _heaps(series)
    # A value that a stored run hides is no spike in that run, but neither is it new to the others.
    shares, past = heaps.shares, heaps.likely[:-2]
    others = np.vstack(
        [(past.sum(axis=0) - past) / max(len(past) - 1, 1), heaps.likely[-2], past.mean(axis=0)]
    )
    excess = np.where(shares > 2 * others, angle(shares) - angle(others), 0)
    largest = excess.max(axis=1, initial=0)
    typical = shares.max(axis=1, where=(excess == largest[:, None]) & (excess > 0), initial=0)
    # Other periods have none of it, or the same spike. What a run hides is fainter than any spike.
    faintest = np.where(past > 0, shares[:-2], 1).min(axis=0)
    is_new = ((past > 0).sum(axis=0) <= len(past) / 2) & (faintest >= shares / 2)
    unheard_of = angle(shares) * (heaps.is_inside & is_new)
    if unheard_of[-1].any() and heaps.is_made_up(int(unheard_of[-1].argmax())):
        unheard_of[:-2] = 0  # A reading that was merely new is no precedent for a made-up value.
    return Readings(np.column_stack([largest, unheard_of.max(axis=1, initial=0)]), typical, heaps.rows)


TOP_SHARE = Signature("most frequent value", _top_share, 1, is_fault=True, finds_broken=False)
SPIKES = Signature("largest new spike", _spikes, 0.6, is_fault=True, leeway=0.4)
