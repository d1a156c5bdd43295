"""Small steps that add up: today against the anchor, which is the first good periods or an accepted one."""

import numpy as np

from airflow_drift.stats.distributions import Counts, Floats
from airflow_drift.stats.novelty.series import FEWEST_PERIODS, LAST_FEW, ROOM, Flags, Rule, Series, Standing


def built_up(series: Series, rule: Rule, is_good: Flags, noise: Floats) -> tuple[float, int]:
    """How far today is from the nearest anchor, where 1 is the limit, and that anchor.

    What has come and gone may come again, so the limit grows by twice the largest past recovery.
    """
    good, away = _comparable(series, rule, is_good), np.maximum(series.distances, 0)
    if not (rule.builds_up and len(good)):
        return 0, int(is_good.argmax())
    # What was accepted holds only while it lasts.
    has_ended = (series.standings[good] == Standing.ACCEPTED) & (
        series.distances[good, good[-1]] > rule.least
    )
    good = good[~(has_ended & (rule.is_fault or rule.is_volume))]
    first = good[: min(max(len(good) // 4, 1), LAST_FEW)]
    middle = first[np.argsort(away[-1, first], kind="stable")[(len(first) - 1) // 2]]
    anchors = np.append(middle, good[series.standings[good] == Standing.ACCEPTED])
    anchor = int(anchors[away[-1, anchors].argmin()])
    course = away[:, anchors].min(axis=1)
    past, today = course[good], course[-1]
    # A leap is judged as a step or a break, so it does not count here.
    changes = np.diff(past)
    leaps = max(changes[abs(changes) > rule.least / (ROOM if rule.is_volume else 1)].sum(), 0)
    is_gradual = changes.max(initial=today - past[-1]) < today / ROOM
    least = rule.least_gradual if is_gradual and rule.least_gradual else rule.least
    if past[-1] - leaps < least / 4:
        return 0, anchor
    recovery = (np.maximum.accumulate(past) - past).max()
    limit = max(least, least / 2 + ROOM * recovery, noise[-1, anchor]) * series.leeway
    return float(max(today - leaps, 0) / limit), anchor


def _comparable(series: Series, rule: Rule, is_good: Flags) -> Counts:
    """The good periods or, if rows go by a cycle, those at today's point of it since the last acceptance."""
    good = np.flatnonzero(is_good)
    if not (rule.is_volume and series.cycles and len(good) > FEWEST_PERIODS):
        return good
    cycle, changes = series.cycles[0], abs(series.distances)
    pairs = cycle & np.outer(is_good, is_good)
    if not pairs.any() or changes[pairs].mean() > changes[good[1:], good[:-1]].mean():
        return good
    is_on_point = cycle[-1].copy()
    for period in range(len(cycle) - 2, -1, -1):
        is_on_point |= cycle[period] & is_on_point[period]
    since = np.flatnonzero(series.standings == Standing.ACCEPTED).max(initial=0)
    return np.flatnonzero(is_good & is_on_point & (np.arange(len(cycle)) >= since))
