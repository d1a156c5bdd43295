"""Finding broken periods among those that no run has judged."""

import numpy as np
import scipy

from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.novelty.series import Flags, Rule, Series, Standing, largest_ordinary

_QUORUM = 0.25
"""Of the periods. So many without a fault show that the others have one."""


def broken_periods(series: Series, rule: Rule, noise: Floats) -> Flags:
    """Single linkage cuts the past at its breaks. A regime is broken unless it is the main one or a habit."""
    is_broken = np.zeros(len(series.rows), bool)
    past = np.flatnonzero(series.standings[:-1] < Standing.FAULTY)
    is_vouched, signed = series.standings[past] < Standing.UNJUDGED, series.distances[np.ix_(past, past)]
    gaps = np.maximum(abs(signed), abs(signed.T))
    gaps *= gaps > noise[np.ix_(past, past)]
    can_tell = rule.has_regimes and (series.is_long or is_vouched.any())
    if is_vouched.all() or not can_tell or gaps.max() <= rule.least:
        return is_broken
    tree = scipy.cluster.hierarchy.linkage(gaps[np.triu_indices(len(past), 1)], "single")
    labels = scipy.cluster.hierarchy.fcluster(tree, largest_ordinary(tree[:, 2], rule.least), "distance")
    regimes = [labels == label for label in dict.fromkeys(labels)]
    main = _main_regime(regimes, is_vouched, signed, rule)
    like_today = past[np.abs(series.distances[-1, past]).argmin()]
    for regime in (each for each in regimes if each is not main and not is_vouched[each].any()):
        is_better = rule.is_fault and signed[regime][:, main].mean() <= signed[main][:, regime].mean()
        spells = np.count_nonzero(np.diff(regime, prepend=False) & regime)
        is_habit = spells > 1 and gaps[regime][:, main].min() <= rule.glaring
        members = np.isin(np.arange(len(is_broken)), past[regime])
        if not (is_better or is_habit or _recurs(np.append(members[:-1], members[like_today]), series)):
            is_broken |= members
    return is_broken


def _main_regime(regimes: list[Flags], is_vouched: Flags, distances: Floats, rule: Rule) -> Flags:
    """The largest. But a column that died stays a fault, even when most periods have it."""
    main = max(regimes, key=lambda each: (is_vouched[each].sum(), each.sum()))
    for regime in regimes if rule.is_fault else ():
        if regime.mean() >= _QUORUM and distances[main][:, regime].min() > rule.glaring:
            main = regime
    return main


def _recurs(members: Flags, series: Series) -> bool:
    """Whether these periods come round with a cycle, and leave room in it for others."""
    inside = series.positions[members]
    has_room = ((series.positions > inside.min()) & (series.positions < inside.max()) & ~members).any()
    both, one = np.logical_and.outer(members, members), np.not_equal.outer(members, members)
    one[-1] &= members[-1]  # Today may be the fault, by lacking what always came.
    return bool(has_room) and any((cycle & both).sum() > (cycle & one).sum() for cycle in series.cycles)
