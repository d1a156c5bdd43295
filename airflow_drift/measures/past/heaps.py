"""The signatures of rows that are heaped on one value."""

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.remembering import remembered
from airflow_drift.measures.past.signatures import Readings, Series, Signature, angle, level_shares, of_shares
from airflow_drift.stats.distributions import Bins, Floats
from airflow_drift.stats.ordered import quantiles
from airflow_drift.stats.rounding import is_rounded


@remembered
def _three_most_frequent(bins: Bins) -> Floats:
    rows, places = bins.counts * (bins.low == bins.high), []
    for _ in rows[:3]:
        places.append(rows.argmax())
        rows[places[-1]] = -1
    return bins.low[places]


def _frequent(series: Series) -> Floats:
    """The numbers that are among the three most frequent of some profile. Levels have none."""
    is_numeric = series.column.kind.compared_as == "numeric"
    return np.unique(np.concatenate(list(map(_three_most_frequent, series.bins))) if is_numeric else [])


def _frequent_values(series: Series, values: Floats) -> tuple[Floats, list[int]]:
    """Each profile's share of every value that is among the three most frequent of some profile."""
    if series.column.kind.compared_as == "categorical":
        levels = series.levels
        return level_shares(levels, 3)[1], [each.total for each in levels]
    all_bins, shares = series.bins, []
    for bins in all_bins:
        places = np.minimum(bins.low.searchsorted(values), len(bins.counts) - 1)
        is_exact = (bins.low[places] == values) & (bins.high[places] == values)
        shares.append(bins.counts[places] * is_exact / bins.total)
    return np.array(shares), [bins.total for bins in all_bins]


def _hidden_shares(series: Series, values: Floats) -> Floats:
    """About what each one's inexact bins hold of those numbers. A mean has too many decimals to be there."""
    sides = [each.numbers for each in series.columns if each.numbers]
    shares = np.zeros((len(sides), len(values)))
    for own, bins, numbers in zip(shares, series.bins, sides, strict=True):
        if rare := numbers.rare:
            places = np.minimum(bins.high.searchsorted(values), len(bins.counts) - 1)
            may_hide = (bins.low[places] < values) & (values < bins.high[places])
            if rare.decimals is not None:
                may_hide &= is_rounded(values, rare.decimals, numbers.single_precision)
            own[may_hide] = np.minimum(bins.counts[places[may_hide]], rare.ceiling) // 2 / bins.total
    return shares


def _top_share(series: Series) -> Readings:
    shares, rows = _frequent_values(series, _frequent(series))
    return of_shares(shares.max(axis=1, initial=0), rows)


def _spikes(series: Series) -> Readings:
    """How far one value stands over its share in the other periods; and the most taken by a value they
    lack.
    """
    values = _frequent(series)
    shares, rows = _frequent_values(series, values)
    is_numeric = series.column.kind.compared_as == "numeric"
    # A value that a stored run hides is no spike in that run, but neither is it new to the others.
    likely = shares + _hidden_shares(series, values) if is_numeric else shares
    if (likely > shares).any():  # Then test, too, may show only what a stored run could.
        shares = shares * (shares >= formatting.MIN_NAMED_ROWS / np.array(rows)[:, None])
    shares, likely = (np.column_stack([each, np.zeros(len(rows))]) for each in (shares, likely))
    past = likely[:-2]
    others = np.vstack([(past.sum(axis=0) - past) / max(len(past) - 1, 1), likely[-2], past.mean(axis=0)])
    excess = np.where(shares > 2 * others, angle(shares) - angle(others), 0)
    typical = shares[np.arange(len(rows)), excess.argmax(axis=1)] * excess.any(axis=1)
    # A season's new high is new as well, but a filled-in mean lies among the old values.
    is_inside = np.ones(shares.shape[1], dtype=bool)
    if is_numeric:
        low, high = quantiles(series.bins[-2], [0.05, 0.95])
        is_inside[:-1] = (low < values) & (values < high)
    # Other periods have none of it, or the same spike.
    faintest = np.where(past > 0, past, 1).min(axis=0)
    is_new = ((past > 0).sum(axis=0) <= len(past) / 2) & (faintest >= shares / 2)
    unheard_of = np.where(is_inside & is_new, angle(shares), 0)
    return Readings(
        np.column_stack([excess.max(axis=1), unheard_of.max(axis=1)]), typical, np.array(rows, dtype=float)
    )


TOP_SHARE = Signature("most frequent value", _top_share, 1, is_fault=True, finds_broken=False)
SPIKES = Signature("largest new spike", _spikes, 0.6, is_fault=True, leeway=0.4)
