"""Signals of how a column's rows are shared among its values."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.signals.readings import Reading
from airflow_drift.signals.signal import Signal, Trace
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.novelty import BREAK, Rule

_MOST_RANKED = 24
_UNNAMED = formatting.MIN_NAMED_ROWS / 2
"""A value that is too rare to be named may still have about so many rows."""


def _shares(readings: Sequence[Reading]) -> tuple[list[str], Floats, Floats]:
    """The named values, their shares as periods by values, and the values behind each period."""
    names = sorted({name for each in readings for name in each.values})
    place, rows = (
        {name: at for at, name in enumerate(names)},
        np.array([each.count for each in readings], float),
    )
    counts = np.zeros((len(readings), len(names)))
    for period, each in zip(counts, readings, strict=True):
        period[[place[name] for name in each.values]] = list(each.values.values())
    return names, counts / np.maximum(rows, 1)[:, None], rows


def _told(names: list[str], shares: Floats, rows: Floats, distances: Floats, moved: Floats) -> Trace:
    """Told by the value that moved most."""
    if not names:
        return Trace("rare values", distances, np.ones(len(rows)), rows)
    at = int(moved.argmax())
    return Trace(
        f"share of {formatting.level(names[at], formatting.MIN_NAMED_ROWS)}", distances, shares[:, at], rows
    )


def _mix(readings: Sequence[Reading]) -> Iterator[Trace]:
    """The share of rows that would have to change level. Those that may not be named are one."""
    names, shares, rows = _shares(readings)
    rest = 1 - shares.sum(axis=1)
    common = np.array([np.minimum(shares[:, own > 0], own[own > 0]).sum(axis=1) for own in shares])
    # In a small period, the rest may be levels that a larger one names.
    room = (shares == 0) * (_UNNAMED / np.maximum(rows, 1))[:, None]
    hidden = np.minimum([np.minimum(room[:, own > 0], own[own > 0]).sum(axis=1) for own in shares], rest)
    distances = np.maximum(1 - common - np.minimum(rest + hidden.T, rest[:, None] + hidden), 0)
    # A flag of the whole period, such as a holiday, is one observation however many rows repeat it.
    *earlier, today = shares.max(axis=1, initial=0)
    is_of_periods = bool(earlier) and np.median(earlier) == 1 == today
    yield _told(names, shares, rows, distances * (not is_of_periods), abs(shares[-1] - shares[0]))


def _rates(readings: Sequence[Reading]) -> Iterator[Trace]:
    """Cohen's h for many levels, in which a rare class counts too."""
    names, shares, rows = _shares(readings)
    roots = np.sqrt(np.column_stack([shares, np.maximum(1 - shares.sum(axis=1), 0)]))
    distances = 2 * np.sqrt(np.maximum(2 - 2 * roots @ roots.T, 0))
    yield _told(names, shares, rows, distances, abs(roots[-1] - roots[0])[:-1])


def _point_mass(readings: Sequence[Reading], by_rank: bool = True) -> Iterator[Trace]:
    """The most that one value has gained by growing threefold, as a share of all rows.

    `by_rank`, it is at most what the shares gained rank by rank. So a mass that only moves to another value,
    as a rate, a version or the day's offer does, is no step.
    """
    names, shares, rows = _shares(readings)
    is_all_named = (rows * (1 - shares.sum(axis=1))).max() < 2 * formatting.MIN_NAMED_ROWS
    if not names or (set(names) <= {"0", "1"} and is_all_named):  # A flag has no room for a made-up value.
        return
    # A group booking may fill a column that is mostly NULL, so all count by how full today's is.
    filled = rows[-1] / max(readings[-1].rows, 1)
    unnamed = (_UNNAMED * filled / np.maximum(rows, 1))[:, None]
    shares = shares * filled
    ranked = -np.sort(-shares, axis=1)[:, :_MOST_RANKED]

    def steps(own: Floats, own_ranked: Floats) -> Floats:
        others, own = shares[:, own > 0], own[own > 0]
        has_grown = own > BREAK * np.maximum(others, unnamed)
        gains = ((own - others) * has_grown).max(axis=1, initial=0)
        return np.asarray(
            np.minimum(gains, np.maximum(own_ranked - ranked, 0).sum(axis=1)) if by_rank else gains
        )

    yield _told(
        names, shares, rows, np.array(list(map(steps, shares, ranked))), shares[-1] - shares.min(axis=0)
    )


def _unnamed(readings: Sequence[Reading]) -> Iterator[Trace]:
    """The values of a derived column are codes, which mean nothing to a reader."""
    return (replace(each, name="the share of one sort") for each in _mix(readings))


_by_value = partial(_point_mass, by_rank=False)
_MIXED = Rule(0.15, noise=3)
_MASSED = Rule(0.13, noise=1.4, is_fault=True)

MIX = Signal(("total_variation",), _mix, _MIXED)
SIGNALS = (
    MIX,
    Signal(("odds_ratio",), _rates, Rule(0.05), is_watched=False),
    Signal(("spike",), _point_mass, _MASSED, follows_bulk=True),
    Signal(("unseen",), _point_mass, replace(_MASSED, least=0.08, builds_up=False)),
    Signal(
        ("unseen",),
        partial(_point_mass, by_rank=False),
        replace(_MASSED, least=0.08, has_regimes=False),
        is_watched=False,
    ),
    # A level that train has too may take more of the rows before that alone is a fault.
    Signal(("unseen",), _point_mass, replace(_MASSED, least=0.17, builds_up=False), is_proof=True),
    Signal(("characters",), _unnamed, _MIXED, is_watched=False, part="characters"),
    Signal(("vocabulary",), _unnamed, _MIXED, is_watched=False, part="word"),
    Signal(("time_of_day",), _unnamed, _MIXED, is_watched=False, part="hour_of_day"),
)
