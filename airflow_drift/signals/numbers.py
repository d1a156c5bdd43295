"""Signals of where a column's numbers lie."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from airflow_drift.profiles.vectors import COORDINATES
from airflow_drift.signals.readings import SLABS, Reading, spread_out
from airflow_drift.signals.signal import Signal, Trace, of_numbers, of_shares, show_number
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.novelty import Rule

_REACHES = (1, 4, 32)
"""In widths of the middle nine tenths. Each is a series, so that a heavy tail excuses no wild value."""


def _slabs_of(readings: Sequence[Reading]) -> tuple[Floats, Floats]:
    """Periods by slabs, and the values behind each period. One with none has zeros."""
    slabs = np.nan_to_num(np.array([spread_out(each.slabs) for each in readings]))
    return slabs, np.array([each.count * bool(each.slabs) for each in readings], float)


def _of_the_past(values: Floats, rows: Floats) -> Floats:
    known = values[:-1][rows[:-1] > 0]
    return np.asarray(np.median(known if len(known) else values, axis=0))


def _quartile_ranges(slabs: Floats) -> Floats:
    return np.asarray((slabs[:, -5:-3] - slabs[:, 3:5]).mean(axis=1))


def _typical(readings: Sequence[Reading], slabs: Floats, rows: Floats) -> tuple[str, Floats]:
    medians = np.array([each.median or 0 for each in readings], float)
    if len(set(medians[rows > 0])) > 1:
        return "median", medians
    return "trimmed mean", np.array([float(f"{mean:.3g}") for mean in slabs.mean(axis=1)])


def _distribution(readings: Sequence[Reading]) -> Iterator[Trace]:
    """How far the values must move on average, in interquartile ranges."""
    slabs, rows = _slabs_of(readings)
    # A period of one value has no spread, so a move counts by its size.
    spreads = np.maximum(_quartile_ranges(slabs), np.ptp(slabs, axis=1) / 4)
    spreads = np.where(spreads > 0, spreads, np.maximum(abs(slabs[:, 0]) / 10, 1e-9))
    # Slabs far out in a tail swing most, so they count less.
    reach = abs(slabs - np.median(slabs, axis=1, keepdims=True)) / spreads[:, None]
    weights = 1 / np.maximum(_of_the_past(reach, rows), 1) / SLABS
    # The usual spread is the steadier unit, but is none for two periods in another unit.
    wider = np.maximum.outer(spreads, spreads)
    units = np.clip(_of_the_past(spreads, rows), wider / 2, wider * 2)
    moves = np.array([abs(slabs - period) @ weights for period in slabs])
    name, typical = _typical(readings, slabs, rows)
    yield Trace(name, moves / units, typical, rows, show_number)


def _size(readings: Sequence[Reading]) -> Iterator[Trace]:
    """The logarithm of the values' usual size, in which a change of unit is one large step."""
    slabs, rows = _slabs_of(readings)
    sizes, (name, typical) = abs(slabs).mean(axis=1), _typical(readings, slabs, rows)
    found = of_numbers(
        name, np.log(np.maximum(sizes, 1e-300)), typical, rows * (slabs[:, 0] * slabs[:, -4] != 0)
    )
    yield replace(found, show=show_number)


def _others(readings: Sequence[Reading]) -> Iterator[Trace]:
    def without_commonest(each: Reading) -> Reading:
        top = max(each.values.values(), default=0)
        is_sparse = 4 * top >= each.count
        return (
            Reading(count=each.count - top, slabs=each.other_slabs) if is_sparse else replace(each, median=0)
        )

    return _distribution(list(map(without_commonest, readings)))


def _outliers(readings: Sequence[Reading]) -> Iterator[Trace]:
    """The share far from each period's own median, as a move of the bulk makes no outlier."""
    slabs, rows = _slabs_of(readings)
    others = np.nan_to_num(np.array([spread_out(each.other_slabs) for each in readings]))
    reach = abs(others - np.median(slabs, axis=1, keepdims=True)).max(axis=1) * others.any(axis=1)
    width = float(_of_the_past(np.maximum(np.ptp(slabs, axis=1), reach), rows)) or 1e-9
    spreads = _quartile_ranges(slabs)
    widths = np.log2(width * np.maximum(spreads / (_of_the_past(spreads, rows) or math.inf), 1))
    cells = np.array([(at, *cell) for at, each in enumerate(readings) for cell in each.tails], int)
    period, sides, powers, counts = cells.reshape(-1, 4).T
    for side, name in ((-1, "far below the others"), (1, "far above the others")):
        for times in _REACHES:
            beyond = np.clip(powers - widths[period] - math.log2(times), 0, 1) * counts * (sides == side)
            yield of_shares(name, np.bincount(period, beyond, len(rows)), rows)
    # A true 99 says nothing for a -1, so each is a series. One within the bulk is just a value.
    for name in sorted({name for each in readings for name in each.sentinels}):
        is_apart = (float(name) < slabs[:, 2] - spreads / 2) | (float(name) > slabs[:, -3] + spreads / 2)
        if is_apart[rows > 0].all():
            yield of_shares(f"share of {name}", [each.sentinels.get(name, 0) for each in readings], rows)


_MOVES = ("ks", "cliffs_delta", "cohens_d", "out_of_range", "train_out_of_range")
_MOVED = Rule(0.37)
_OUTLIERS = Rule(0.28, is_fault=True)

DISTRIBUTION = Signal(_MOVES, _distribution, _MOVED)
SIGNALS = (
    DISTRIBUTION,
    Signal(_MOVES, _size, Rule(math.log(3))),
    Signal(("out_of_range",), _outliers, _OUTLIERS, follows_time=False),
    Signal(("nonzero_ks",), _others, _MOVED, is_watched=False),
    Signal(("length",), _distribution, _MOVED, is_watched=False, part="length"),
    Signal(("norm",), _distribution, _MOVED, is_watched=False, part="norm"),
    Signal(("norm_out_of_range",), _outliers, _OUTLIERS, part="norm"),
    *(Signal(("direction",), _distribution, _MOVED, is_watched=False, part=name) for name in COORDINATES),
)
