"""Whether the newest period of a series is like the earlier ones. Arrays in, bounds out.

A period's step is its distance from the nearest good period before it. Every past period is scored as today
is, so a series that often jumps has large steps in its past, and needs no rule of its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from airflow_drift.stats.distributions import Counts, Floats

Flags = NDArray[np.bool_]

FEWEST_PERIODS = 6
"""Fewer say too little of how much periods differ."""

ROOM = 2
"""A step is unusual if it is this many times the largest ordinary one."""

BREAK = 3
"""A step or a gap that is this many times the next largest is a break, and not ordinary."""

_LAST_FEW = 3
_SWINGS = 4
_QUORUM = 0.25
"""Of the periods. So many without a fault show that the others have one."""


class Standing(IntEnum):
    ACCEPTED = 0
    GOOD = 1
    UNJUDGED = 2
    """Good, unless it lies across a break from the others."""

    FAULTY = 3


@dataclass(frozen=True)
class Rule:
    least: float
    """The smallest step that matters."""

    noise: float = 3
    """Sampling alone seldom makes a step of over this, divided by the root of the rows."""

    most: float = np.inf
    """No past, however wild, excuses a larger step for the worse."""

    is_fault: bool = False
    """Only a rise is bad, and no trend excuses it."""

    is_volume: bool = False
    """It is held against what its point of the cycle should have. No trend excuses a rise."""

    has_regimes: bool = True
    """Whether periods that lie apart from the others have something in common."""

    builds_up: bool = True
    """Whether small steps can add up to something."""

    least_gradual: float | None = None
    """The smallest change that matters if it came in small steps, where that is not `least`."""


@dataclass(frozen=True, eq=False)
class Series:
    """Periods, oldest first, with today last."""

    distances: Floats
    """From each row's period to each column's. Of one number it is signed, and worse is higher."""

    rows: Floats
    positions: Counts
    """In time. Two views of one period share one."""

    standings: Counts
    cycles: Sequence[Flags] = ()
    """For each cycle: whether the column's period is at the row's point of it, a turn or two earlier."""

    is_long: bool = True
    """Whether the table has enough past to learn from. If not, only judged periods are precedents."""

    leeway: float = 1
    """Today's limits are this many times as wide, as on a holiday."""


@dataclass(frozen=True, eq=False)
class Judgement:
    is_good: Flags
    is_broken: Flags
    """The unjudged periods that lie across a break."""

    step: float
    limit: float
    novelty: float
    """The step over the most that the past makes usual. The limit adds the least step to that."""

    nearest: int
    """The good period that today's step is taken from."""

    is_far: Flags
    """The periods that are further than the limit from every good one."""

    like: int | None
    """If today is unusual, a period that is not good and that it is nearer to."""

    built_up: float
    """How far today is from the anchor, where 1 is the limit."""

    anchor: int
    expected: int
    """The period that best stands for what today should be."""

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
    noise = rule.noise * np.sqrt(np.add.outer(1 / series.rows, 1 / series.rows) / 2)
    noise = np.maximum(noise, min(_SWINGS * _swing(series), ROOM * rule.least)) if rule.is_fault else noise
    is_broken = _broken(series, rule, noise)
    is_good = (series.standings < (Standing.FAULTY if series.is_long else Standing.UNJUDGED)) & ~is_broken
    is_good[-1] = False
    if not is_good.any():
        return None

    # The first turn of a cycle has no turn before it, so its steps say nothing of later ones.
    is_scored = is_good & series.cycles[0][:, is_good].any(axis=1) if series.cycles else is_good
    is_scored = is_scored if 2 * is_scored.sum() >= max(is_good.sum(), 2 * FEWEST_PERIODS) else is_good

    def score(references: Flags) -> _Score:
        among = np.where(references, steps, np.inf)
        own, nearest = among.min(axis=1), int(among[-1].argmin())
        usual = ROOM * _largest_ordinary(own[is_scored & (own < np.inf)], rule.least) * series.is_long
        limit = max(rule.least, rule.least / 2 + usual) if series.is_long else rule.least / 2
        if series.distances[-1, nearest] > 0:
            usual, limit = min(usual, rule.most), min(limit, rule.most)
        usual = max(usual, noise[-1, nearest], rule.least / 10)
        return _Score(own[-1], usual * series.leeway, max(limit, usual) * series.leeway, nearest)

    expected = _expected(series, rule, is_good) if rule.is_volume else None
    scores = map(score, _views(series, is_good, expected))
    step, usual, limit, nearest = max(
        scores, key=lambda each: (each.step > each.limit, each.step / each.usual)
    )
    to_faulty = np.where((series.standings == Standing.FAULTY) | is_broken, abs(series.distances[-1]), np.inf)
    return Judgement(
        is_good,
        is_broken,
        step,
        limit,
        step / usual,
        nearest,
        steps[:, is_good].min(axis=1) > limit,
        int(to_faulty.argmin()) if step > limit and to_faulty.min() < step / ROOM else None,
        *_built_up(series, rule, is_good, noise),
        nearest if expected is None else int(expected[-1].nonzero()[0][-1]),
    )


def _swing(series: Series) -> float:
    """How far a fault usually falls back from one period to the next, as rain does, and a ramp does not."""
    past = np.flatnonzero(series.standings[:-1] < Standing.FAULTY)
    changes = series.distances[past[:-1], past[1:]][np.diff(series.positions[past]) > 0]
    return (
        float(np.quantile(np.maximum(changes, 0), 0.75))
        if len(past) >= FEWEST_PERIODS and len(changes)
        else 0
    )


def _views(series: Series, is_good: Flags, expected: Flags | None) -> Iterator[Flags]:
    """The periods that each step may be taken to. Today must be usual in every view."""
    earlier, ago = _earlier(series, is_good)
    is_accepted = series.standings == Standing.ACCEPTED
    if expected is not None:
        yield expected | earlier & (_any(series.cycles, earlier) | is_accepted & (ago <= ROOM * _LAST_FEW))
        return
    yield earlier
    # So a cold March is no excuse for Celsius in June.
    yield earlier & ((ago <= _LAST_FEW) | is_accepted | _any(series.cycles, earlier))


def _earlier(series: Series, is_good: Flags) -> tuple[Flags, Counts]:
    """Which good periods came before each, and how many good ones ago."""
    rank = np.searchsorted(np.unique(series.positions[is_good]), series.positions)
    ago = np.subtract.outer(rank, rank)
    return (ago > 0) & is_good, ago


def _any(flags: Sequence[Flags], like: Flags) -> Flags:
    return np.asarray(np.any(flags, axis=0)) if flags else np.zeros_like(like)


def _expected(series: Series, rule: Rule, is_good: Flags) -> Flags:
    """For each period, the median of the last five, unless its point of a cycle was twice unlike that."""
    earlier, ago = _earlier(series, is_good)
    values, found = series.distances[:, 0], np.zeros_like(earlier)
    for period in np.flatnonzero(earlier.any(axis=1)):
        recent = np.flatnonzero(earlier[period] & (ago[period] < ROOM * _LAST_FEW))
        usual = recent[np.argsort(values[recent], kind="stable")[(len(recent) - 1) // 2]]
        for cycle in series.cycles:
            same = np.flatnonzero(cycle[period] & is_good)
            offsets = values[same] - values[usual]
            is_twice = len(same) > 1 and np.ptp(series.positions[same]) > 0
            if is_twice and abs(offsets).min() > max(np.ptp(offsets), rule.least / ROOM):
                found[period, same] = True
        found[period, usual] |= not found[period].any()
    return found


def _largest_ordinary(steps: Floats, least: float) -> float:
    """What happened once is no habit, so a step that dwarfs all the others is left out."""
    ranked = [*np.sort(steps)[::-1].tolist(), 0.0, 0.0]
    while ranked[0] > max(least, BREAK * ranked[1]):
        del ranked[0]
    return float(ranked[0])


def _broken(series: Series, rule: Rule, noise: Floats) -> Flags:
    """Single linkage cuts the past at its breaks. Unjudged periods outside the main regime are broken."""
    is_broken = np.zeros(len(series.rows), bool)
    past = np.flatnonzero(series.standings[:-1] < Standing.FAULTY)
    standings, signed = series.standings[past], series.distances[np.ix_(past, past)]
    is_vouched = standings < Standing.UNJUDGED
    gaps = np.maximum(abs(signed), abs(signed.T))
    gaps *= gaps > noise[np.ix_(past, past)]
    can_tell = rule.has_regimes and (series.is_long or is_vouched.any())
    if is_vouched.all() or not can_tell or gaps.max() <= rule.least:
        return is_broken
    tree = scipy.cluster.hierarchy.linkage(gaps[np.triu_indices(len(past), 1)], "single")
    labels = scipy.cluster.hierarchy.fcluster(tree, _largest_ordinary(tree[:, 2], rule.least), "distance")
    regimes = [labels == label for label in dict.fromkeys(labels)]
    main = _main_regime(regimes, is_vouched, signed, rule)
    like_today = past[np.abs(series.distances[-1, past]).argmin()]
    for regime in regimes:
        is_better = rule.is_fault and not _is_worse(regime, main, signed)
        if not (regime is main or is_better or is_vouched[regime].any()):
            members = np.isin(np.arange(len(is_broken)), past[regime])
            is_glaring = gaps[regime][:, main].min() > ROOM * rule.least
            is_habit = not is_glaring and np.count_nonzero(np.diff(regime, prepend=False) & regime) > 1
            is_broken |= members & (
                not is_habit and not _recurs(np.append(members[:-1], members[like_today]), series)
            )
    return is_broken


def _main_regime(regimes: list[Flags], is_vouched: Flags, distances: Floats, rule: Rule) -> Flags:
    """The largest. But a column that died stays a fault, even when most periods have it."""
    main = max(regimes, key=lambda each: (is_vouched[each].sum(), each.sum()))
    for regime in regimes if rule.is_fault else ():
        if regime.mean() >= _QUORUM and _is_worse(main, regime, distances):
            main = regime
    return main


def _is_worse(one: Flags, other: Flags, distances: Floats) -> bool:
    return bool(distances[one][:, other].mean() > distances[other][:, one].mean())


def _recurs(members: Flags, series: Series) -> bool:
    """Whether these periods come round with a cycle, and leave room in it for others."""
    inside = series.positions[members]
    has_room = ((series.positions > inside.min()) & (series.positions < inside.max()) & ~members).any()
    both, one = np.logical_and.outer(members, members), np.not_equal.outer(members, members)
    return bool(has_room) and any((cycle & both).sum() > (cycle & one).sum() for cycle in series.cycles)


def _comparable(series: Series, rule: Rule, is_good: Flags) -> Counts:
    """The good periods or, if rows go by a cycle, those at today's point since the last acceptance."""
    good = np.flatnonzero(is_good)
    if not (rule.is_volume and series.cycles and len(good) > FEWEST_PERIODS):
        return good
    cycle, changes = series.cycles[0], abs(series.distances)
    if (
        not (pairs := cycle & np.outer(is_good, is_good)).any()
        or changes[pairs].mean() > changes[good[1:], good[:-1]].mean()
    ):
        return good
    is_on_point = cycle[-1].copy()
    for period in range(len(cycle) - 2, -1, -1):
        is_on_point |= cycle[period] & is_on_point[period]
    since = np.flatnonzero(series.standings == Standing.ACCEPTED).max(initial=0)
    return good[is_on_point[good] & (good >= since)]


def _built_up(series: Series, rule: Rule, is_good: Flags, noise: Floats) -> tuple[float, int]:
    """Today against the anchor: the first good periods, or any accepted one that is nearer.

    What has come and gone before may come again, so the limit is twice the largest past recovery.
    """
    good, away = _comparable(series, rule, is_good), np.maximum(series.distances, 0)
    if not len(good):
        return 0, int(is_good.argmax())
    first = good[: min(max(len(good) // 4, 1), _LAST_FEW)]
    middle = first[np.argsort(away[-1, first], kind="stable")[(len(first) - 1) // 2]]
    anchors = np.append(middle, good[series.standings[good] == Standing.ACCEPTED])
    anchor = int(anchors[away[-1, anchors].argmin()])
    course = away[:, anchors].min(axis=1)[np.append(good, -1)]
    rises = np.diff(course[:-1], prepend=course[0])
    # A leap is judged as a step or a break, so only what came in small steps counts.
    leaps = rises[rises > rule.least / (ROOM if rule.is_volume else 1)].sum()
    recovery = (np.maximum.accumulate(course[:-1]) - course[:-1]).max()
    is_gradual = np.diff(course).max() < course[-1] / ROOM
    least = rule.least_gradual if is_gradual and rule.least_gradual else rule.least
    if course[-2] - leaps < least / 4 or not rule.builds_up:
        return 0, anchor
    return float(
        max(course[-1] - leaps, 0)
        / series.leeway
        / max(least, least / 2 + ROOM * recovery, noise[-1, anchor])
    ), anchor
