"""A signal describes one column in one period. A trace is a signal over periods, ready for the judge."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from airflow_drift.core import formatting
from airflow_drift.signals.readings import Reading
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.novelty import Rule


@dataclass(frozen=True, eq=False)
class Trace:
    """Periods, oldest first, with today last."""

    name: str
    """What `typical` is."""

    distances: Floats
    typical: Floats
    """One number for people to read."""

    rows: Floats
    """What each rests on. A period with none says nothing."""

    show: Callable[[float], str] = formatting.percent

    def stated(self, values: Floats) -> str:
        return " to ".join(dict.fromkeys(map(self.show, (values.min(), values.max()))))


@dataclass(frozen=True, eq=False)
class Signal:
    measures: tuple[str, ...]
    """Those whose findings are usual only if it is. It applies to the columns that the first does."""

    traces: Callable[[Sequence[Reading]], Iterable[Trace]]
    rule: Rule
    is_watched: bool = True
    """Whether it is also searched for faults that last or build up, which train has too."""

    is_proof: bool = False
    """Whether an unusual step blocks by itself, however little test differs from train as a whole."""

    part: str | None = None
    """It reads this derived column in place of the column itself."""

    follows_time: bool = True
    """Whether it may change freely in a column that restates the time."""

    is_of_level: bool = False
    """Whether it says how high the values are, which counts even where a period has few of them."""

    follows_bulk: bool = False
    """Whether a move of all the values can bring it about, so that it is then a trend and no fault."""


def of_numbers(name: str, values: ArrayLike, typical: ArrayLike, rows: ArrayLike) -> Trace:
    values = np.nan_to_num(np.asarray(values, float))
    return Trace(name, np.subtract.outer(values, values), np.asarray(typical, float), np.asarray(rows, float))


def angle(shares: ArrayLike) -> Floats:
    """Shares on the scale of Cohen's h, where noise is the same for rare and common events."""
    return np.asarray(2 * np.arcsin(np.sqrt(np.clip(shares, 0, 1))))


def of_shares(
    name: str, hits: ArrayLike, rows: ArrayLike, scale: Callable[[Floats], Floats] = angle
) -> Trace:
    shares = np.asarray(hits, float) / np.maximum(rows, 1)
    return of_numbers(name, scale(shares), shares, rows)


def show_number(value: float) -> str:
    return formatting.number(value, digits=7)
