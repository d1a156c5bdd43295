"""Whether a period has a precedent: an earlier good one that is no further from it than periods usually are.

Each past period is taken at its distance from the nearest one before it. That one idea covers trends
(near the last period), seasons (near last year's) and weekly cycles.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from airflow_drift.stats.distributions import Floats

Flags = NDArray[np.bool_]

ROOM = 1.75
"""A period may be this many times further from its nearest one than any good period was."""
BREAK = 2.0
"""A gap this many times wider than the others, and by a margin, parts two regimes."""
STARK_BREAK = 4.0
"""A regime that has ended is called broken only across so wide a gap: storms and holidays come and go."""
_HABIT_EPISODES = 3
_HABIT_SHARE = 0.3
_CELLS_AT_ONCE = 2**16
_LIVING_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Regimes:
    """The past, cut at its breaks."""

    labels: NDArray[np.intp]
    """For each period, the index of the first one in its regime."""
    widest_gap: float
    """Within any regime."""


def distances_between(vectors: Floats, norm: int) -> Floats:
    """From each row to each other."""
    step = max(_CELLS_AT_ONCE // vectors.size, 1)
    blocks = (vectors[start : start + step, None] for start in range(0, len(vectors), step))
    return np.concatenate([np.linalg.norm(vectors - block, norm, axis=2) for block in blocks])


def find_regimes(distances: Floats, least: float) -> Regimes:
    """Periods are of one regime if a chain of ordinary steps joins them. A break is wider by `least`."""
    count = len(distances)
    if not distances.any():  # No period has the fault, which is the common case.
        return Regimes(np.zeros(count, dtype=np.intp), 0.0)
    order, parents, gaps = _spanning_tree(distances)
    widest = _largest_ordinary(gaps, least)
    labels = np.arange(count)
    for index in order:
        if gaps[index] <= widest:
            labels[index] = labels[parents[index]]
    return Regimes(np.asarray((labels[:, None] == labels).argmax(axis=1)), widest)


def _largest_ordinary(gaps: Floats, least: float) -> float:
    """Leaving out up to a quarter of them, if those stand well clear of the rest."""
    ranked = np.append(np.sort(gaps)[::-1], 0)
    most = min(max(1, len(gaps) // 4), len(gaps) - 4)
    breaks = [k for k in range(1, most + 1) if ranked[k - 1] > BREAK * ranked[k] + least]
    return float(ranked[max(breaks, default=0)])


def _spanning_tree(distances: Floats) -> tuple[list[int], NDArray[np.intp], Floats]:
    """Prim's: the periods in the order in which they join, the one that each joins, and across what gap."""
    parents, gaps = np.zeros(len(distances), dtype=np.intp), distances[0].copy()
    order, is_left = [], np.arange(len(distances)) > 0
    for _ in range(len(distances) - 1):
        order.append(joining := int(np.where(is_left, gaps, np.inf).argmin()))
        is_left[joining] = False
        is_nearer = is_left & (distances[joining] < gaps)
        parents[is_nearer] = joining
        np.copyto(gaps, distances[joining], where=is_nearer)
    return order, parents, gaps


def largest_step(distances: Floats, regimes: Regimes, counts: Flags, least: float) -> float:
    """Of the periods that count, from each to the nearest earlier one of its regime."""
    is_earlier = np.tri(len(distances), k=-1, dtype=bool)
    steps = np.where(is_earlier & (regimes.labels == regimes.labels[:, None]), distances, np.inf).min(axis=1)
    return _largest_ordinary(steps[counts & np.isfinite(steps)], 2 * least)


def broken_periods(
    distances: Floats,
    regimes: Regimes,
    numbers: NDArray[np.int64],
    cycles: Sequence[int],
    is_accepted: Flags,
    like_test: int,
    is_dead: Flags,
    glaring: float,
) -> Flags:
    """The periods of regimes that are neither the main one, nor accepted, nor a season or a habit.

    `numbers` are the calendar's, and end with the test's own. `like_test` is the period nearest to test.
    What `is_dead`, or is `glaring` far from the main regime, is no habit however often it came.
    """
    labels = regimes.labels
    if not labels.any():  # All are of one regime, which is the common case.
        return np.zeros(len(labels), dtype=bool)
    main = int(np.bincount(labels).argmax())
    # A feed that died does not become the normal one by staying dead.
    living = labels[~is_dead & (labels != main)]
    if is_dead[like_test] and is_dead[labels == main].all() and len(living) >= _LIVING_SHARE * len(labels):
        main = int(np.bincount(living).argmax())
    # What came before an accepted change was the normal of its day.
    settled = {main, *labels[: np.flatnonzero(is_accepted).max(initial=-1) + 1]}
    broken = np.zeros(len(labels), dtype=bool)
    for label in set(labels) - settled:
        members = labels == label
        gap = distances[members][:, labels == main].min()
        is_stark = gap >= STARK_BREAK * regimes.widest_gap
        is_mild = not members[-1] and members.mean() < _HABIT_SHARE and not is_stark
        episodes = np.count_nonzero(np.diff(members, prepend=False) & members)
        is_habit = episodes >= _HABIT_EPISODES and members.mean() < _HABIT_SHARE
        is_habit &= not (is_stark and (gap >= glaring or is_dead[members].all()))
        with_test = np.append(members, members[like_test])
        broken |= members & (not (is_mild or is_habit or any(_recurs(with_test, numbers, n) for n in cycles)))
    return broken


def _recurs(members: Flags, numbers: NDArray[np.int64], cycle: int) -> bool:
    """Whether these periods come round with a cycle, and leave room in it for others."""
    inside, outside = set(numbers[members].tolist()), set(numbers[~members].tolist())

    def repeats(group: set[int], other: set[int]) -> int:
        return sum(number + cycle in group for number in group) - sum(
            number + cycle in other for number in group
        )

    outliers = sum(number + cycle in inside for number in outside)
    return repeats(inside, outside) > outliers and max(inside) - min(inside) >= max(cycle, len(inside))


def worsening(levels: Floats, least: float, is_accepted: Flags) -> Flags:
    """The last periods, for as long as each has more of a fault than the usual period.

    They excuse nothing.
    """
    is_worse = (levels > np.median(levels) + least) & ~is_accepted
    return np.asarray(np.logical_and.accumulate(is_worse[::-1])[::-1])
