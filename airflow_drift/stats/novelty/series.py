"""A series as the judge takes it, and the rule that it is judged by."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from airflow_drift.stats.distributions import Counts, Floats

Flags = NDArray[np.bool_]

FEWEST_PERIODS = 6
"""Fewer say too little of how much periods differ."""

ROOM = 2
"""A step is unusual if it is this many times the largest ordinary one."""

BREAK = 3
"""A step or a gap that is this many times the next largest is a break, and not ordinary."""

LAST_FEW = 3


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

    most: float | None = None
    """The largest step that can be a habit, where that is not twice `least`."""

    is_fault: bool = False
    """Only a rise is bad, and no trend excuses it."""

    is_volume: bool = False
    """It is held against what its point of the cycle should have. Nothing excuses a rise past `most`."""

    has_regimes: bool = True
    """Whether periods that lie apart from the others have something in common."""

    builds_up: bool = True
    """Whether small steps can add up to something."""

    least_gradual: float | None = None
    """The smallest change that matters if it came in small steps, where that is not `least`."""

    @property
    def glaring(self) -> float:
        return self.most or ROOM * self.least


@dataclass(frozen=True, eq=False)
class Series:
    """Periods, oldest first, with today last."""

    distances: Floats
    """From each row's period to each column's. Of one number it is signed, and worse is higher."""

    rows: Floats
    positions: Counts
    """In time. A run and the slice that it became share one."""

    standings: Counts
    cycles: Sequence[Flags] = ()
    """For each cycle, shortest first: whether the column's period is at the row's point of it."""

    is_long: bool = True
    """Whether the table has enough past to learn from. If not, only judged periods are precedents."""

    leeway: float = 1
    """Today's limits are this many times as wide, as on a holiday."""


def largest_ordinary(steps: Floats, least: float) -> float:
    """What happened once is no habit, so a step that dwarfs all the others is left out.

    >>> largest_ordinary(np.array([0.1, 0.2, 5]), 0.5), largest_ordinary(np.array([0.1, 4, 5]), 0.5)
    (0.2, 5.0)
    """
    ranked = [*np.sort(steps)[::-1].tolist(), 0.0, 0.0]
    while ranked[0] > max(least, BREAK * ranked[1]):
        del ranked[0]
    return float(ranked[0])
