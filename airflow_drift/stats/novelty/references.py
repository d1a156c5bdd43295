"""Which earlier periods a step may be taken to. Each view is a matrix, and today must be usual in all."""

import numpy as np

from airflow_drift.stats.distributions import Counts
from airflow_drift.stats.novelty.series import LAST_FEW, ROOM, Flags, Rule, Series, Standing

_RECENT = 5


def all_and_recent(series: Series, rule: Rule, is_good: Flags) -> list[Flags]:
    """The second view is why a cold March is no excuse for Celsius in June."""
    earlier, ago = _earlier(series, is_good)
    # A fault that was accepted and has ended is a fault again when it comes back.
    is_again = np.any(
        [*series.cycles, earlier & (series.standings == Standing.ACCEPTED) & (not rule.is_fault)], axis=0
    )
    is_near = (ago <= LAST_FEW) | is_again & _is_in_step(series, is_good)
    return [earlier, earlier & is_near]


def expected_volume(series: Series, rule: Rule, is_good: Flags) -> tuple[list[Flags], int]:
    """The median of the last five periods, and the same points of the cycles. And today's likeliest.

    A point that was twice unlike that median takes its place, and that of any shorter cycle.
    """
    earlier, ago = _earlier(series, is_good)
    values, found, recent = series.distances[:, 0], np.zeros_like(earlier), earlier & (ago <= _RECENT)
    for period in np.flatnonzero(earlier.any(axis=1)):
        last = np.flatnonzero(recent[period])
        usual = likeliest = last[np.argsort(values[last], kind="stable")[(len(last) - 1) // 2]]
        found[period, usual] = True
        for cycle in series.cycles:
            same = np.flatnonzero(cycle[period] & is_good)
            offsets = values[same] - values[usual]
            is_twice = len(set(series.positions[same])) > 1
            if is_twice and abs(offsets).min() > max(np.ptp(offsets), rule.least / ROOM):
                found[period], likeliest = False, same[-1]
            found[period, same] = True
    return [found | recent & (series.standings == Standing.ACCEPTED)], int(likeliest)


def _earlier(series: Series, is_good: Flags) -> tuple[Flags, Counts]:
    """Which good periods came before each, and how many good ones ago."""
    rank = np.searchsorted(np.unique(series.positions[is_good]), series.positions)
    ago = np.subtract.outer(rank, rank)
    return (ago > 0) & is_good, ago


def _is_in_step(series: Series, is_good: Flags) -> Flags:
    """Whether the period before each is like a neighbour of the earlier one. A rising counter's is not."""
    places, apart = np.arange(len(is_good)), abs(series.distances)
    last = np.maximum.accumulate(np.append(0, (places * is_good)[:-1]))
    before, after = (apart[last][:, (places + side).clip(0, places[-2])] for side in (-1, 1))
    return np.asarray(np.minimum(before, after) <= apart[places, last][:, None] / ROOM)
