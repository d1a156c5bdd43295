"""The one rule. A period's step is its distance from the nearest good period before it.

Every past period is scored as today is. So a series that often jumps has large steps in its past, and needs
no rule of its own.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.novelty.build_up import built_up
from airflow_drift.stats.novelty.references import all_and_recent, expected_volume
from airflow_drift.stats.novelty.regimes import broken_periods
from airflow_drift.stats.novelty.series import (
    FEWEST_PERIODS,
    ROOM,
    Flags,
    Rule,
    Series,
    Standing,
    largest_ordinary,
)

_SWINGS = 4


@dataclass(frozen=True, eq=False)
class Judgement:
    is_good: Flags
    is_broken: Flags
    """The unjudged periods that lie across a break."""

    step: float
    limit: float
    novelty: float
    """The step over the most that the past makes usual. The limit adds half the least step to that."""

    nearest: int
    """The good period that today's step is taken from. Of several as near, one that was accepted."""

    expected: int
    """The period that best stands for what today should be."""

    is_far: Flags
    """The periods that are further than the limit from every good one."""

    like: int | None
    """If today is unusual, a period that is not good and that it is far nearer to."""

    built_up: float
    """How far today is from the anchor, where 1 is the limit."""

    anchor: int

    @property
    def is_unusual(self) -> bool:
        return bool(self.step > self.limit)


class _Score(NamedTuple):
    step: float
    usual: float
    limit: float
    nearest: int


def judge_series(series: Series, rule: Rule) -> Judgement | None:
    """None if no past period is good."""
    steps = np.maximum(series.distances, 0) if rule.is_fault else np.abs(series.distances)
    noise = _noise(series, rule)
    is_broken = broken_periods(series, rule, noise)
    is_good = (series.standings < (Standing.FAULTY if series.is_long else Standing.UNJUDGED)) & ~is_broken
    is_good[-1] = False
    if not is_good.any():
        return None
    is_scored = _past_the_first_turn(series, is_good)
    to_faulty = np.where((series.standings == Standing.FAULTY) | is_broken, abs(series.distances[-1]), np.inf)
    meanwhile = 0 if rule.is_fault else _move_over_the_gap(series, is_good)

    def score(references: Flags) -> _Score:
        among = np.where(references, steps, np.inf)
        own = among.min(axis=1)
        nearest = int(np.lexsort((series.standings != Standing.ACCEPTED, among[-1]))[0])
        usual = ROOM * largest_ordinary(own[is_scored & (own < np.inf)], rule.least) * series.is_long
        if to_faulty.min() > own[-1]:  # A trend went on while a fault lasted.
            usual = max(usual, ROOM * meanwhile)
        limit = max(rule.least, rule.least / 2 + usual) if series.is_long else rule.least / 2
        if rule.is_volume and series.distances[-1, nearest] > 0:
            usual, limit = min(usual, rule.glaring), min(limit, rule.glaring)
        usual = max(usual, noise[-1, nearest], rule.least / 10)
        return _Score(own[-1], usual * series.leeway, max(limit, usual) * series.leeway, nearest)

    views, expected = (
        expected_volume(series, rule, is_good)
        if rule.is_volume
        else (all_and_recent(series, rule, is_good), None)
    )
    step, usual, limit, nearest = max(
        map(score, views), key=lambda each: (each.step > each.limit, each.step / each.usual)
    )
    return Judgement(
        is_good,
        is_broken,
        step,
        limit,
        step / usual,
        nearest,
        nearest if expected is None else expected,
        steps[:, is_good].min(axis=1) > limit,
        int(to_faulty.argmin()) if step > limit and to_faulty.min() < step / ROOM else None,
        *built_up(series, rule, is_good, noise),
    )


def _noise(series: Series, rule: Rule) -> Floats:
    """The distances that chance can make: by sampling, or as a fault that comes and goes, like rain."""
    sampling: Floats = rule.noise * np.sqrt(np.add.outer(1 / series.rows, 1 / series.rows) / 2)
    past = np.flatnonzero(series.standings[:-1] < Standing.FAULTY)
    falls = series.distances[past[:-1], past[1:]][np.diff(series.positions[past]) > 0].clip(min=0)
    if not rule.is_fault or len(falls) < FEWEST_PERIODS - 1:
        return sampling
    return np.maximum(sampling, min(_SWINGS * float(np.quantile(falls, 0.75)), rule.glaring))


def _move_over_the_gap(series: Series, is_good: Flags) -> float:
    """How far the series usually moves in as many periods as lie between the last good one and today."""
    positions, good = series.positions, np.flatnonzero(is_good)
    gap = len(set(positions[positions > positions[good].max()]))
    ranks = np.unique(positions[good], return_inverse=True)[1]
    lag = min(gap, ranks.max() // 2)
    if gap < 2 or not lag:
        return 0
    return float(np.median(abs(series.distances[np.ix_(good, good)])[np.subtract.outer(ranks, ranks) == lag]))


def _past_the_first_turn(series: Series, is_good: Flags) -> Flags:
    """The first turn of a cycle has none before it, so its steps say nothing of later ones."""
    later = is_good & series.cycles[0][:, is_good].any(axis=1) if series.cycles else is_good
    return later if 2 * later.sum() >= max(is_good.sum(), 2 * FEWEST_PERIODS) else is_good
