"""Signals of where a column's numbers lie."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from airflow_drift.profiles.vectors import COORDINATES
from airflow_drift.signals.readings import SLABS, Reading, spread_out
from airflow_drift.signals.signal import Signal, Trace, of_numbers, of_shares, show_number
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.novelty import BREAK, Rule

_OTHER_UNIT = 3
"""Values that are this many times as large are on another scale."""


def _slabs_of(readings: Sequence[Reading]) -> tuple[Floats, Floats]:
    """Periods by slabs, and the values behind each period. One with none has zeros."""
    slabs = np.nan_to_num(np.array([spread_out(each.slabs) for each in readings]))
    return slabs, np.array([each.count * bool(each.slabs) for each in readings], float)


def _of_the_past(values: Floats, rows: Floats) -> Floats:
    """The median, as a value that some period had: halfway between two units is neither."""
    known = values[:-1][rows[:-1] > 0]
    return np.asarray(np.quantile(known if len(known) else values, 0.5, axis=0, method="lower"))


def _quartile_ranges(slabs: Floats) -> Floats:
    return np.asarray((slabs[:, -5:-3] - slabs[:, 3:5]).mean(axis=1))


def _sizes(slabs: Floats, rows: Floats) -> Floats:
    """Each period's values over the usual period's. 1 where that says nothing, as most of them are 0."""
    sizes, is_dense = abs(slabs).mean(axis=1), np.count_nonzero(slabs, axis=1) > SLABS / 2
    return np.where(is_dense, sizes / (_of_the_past(sizes, rows * is_dense) or math.inf), 1)


def _pooled(spreads: Floats, slabs: Floats, rows: Floats) -> float:
    """About the spread of all past periods together, but for any that are in another unit."""
    sizes = _sizes(slabs, rows)
    is_in = (rows > 0) & (sizes < _OTHER_UNIT) & (sizes > 1 / _OTHER_UNIT)
    is_in[-1] = not is_in[:-1].any()
    return float(np.hypot(spreads[is_in].mean(), 1.35 * np.median(slabs[is_in], axis=1).std()))


def _off_the_commonest(readings: Sequence[Reading], slabs: Floats) -> Floats:
    """Periods by slabs: how far the other values lie from the median, where one value has many rows."""
    others = np.array([spread_out(each.other_slabs) for each in readings])
    return np.asarray(np.nan_to_num(abs(others - np.median(slabs, axis=1, keepdims=True))))


def _typical(readings: Sequence[Reading], slabs: Floats, rows: Floats) -> tuple[str, Floats]:
    medians = np.array([each.median or 0 for each in readings], float)
    if len(set(medians[rows > 0])) > 1:
        return "median", medians
    return "trimmed mean", np.array([float(f"{mean:.3g}") for mean in slabs.mean(axis=1)])


def is_set_by_period(readings: Sequence[Reading]) -> bool:
    """Whether a few numbers fill each period and give way to new ones, as list prices and rates do.

    Its rows are then one observation, so only their level says anything. These are the past's readings.
    """
    known = [each for each in readings if each.slabs]
    seen, arrivals = set[str](), 0
    for each in known:
        main = {name for name, rows in each.values.items() if rows >= each.count / 8}
        arrivals += bool(seen and main - seen)
        seen |= main
    held = [sum(sorted(each.values.values())[-4:]) / each.count for each in known]
    is_whole = all(name.lstrip("-").isdigit() for name in seen)
    return bool(known and np.median(held) > 0.5 and arrivals >= (2 if is_whole else 1))


def _distribution(readings: Sequence[Reading]) -> Iterator[Trace]:
    """How far the values must move on average, in interquartile ranges."""
    slabs, rows = _slabs_of(readings)
    centres = np.median(slabs, axis=1)
    others = np.array([1 - max(each.values.values(), default=0) / max(each.count, 1) for each in readings])
    of_sparse = 1.35 * np.sqrt(others * (_off_the_commonest(readings, slabs) ** 2).mean(axis=1))
    spreads = np.max([_quartile_ranges(slabs), np.ptp(slabs, axis=1) / 4, of_sparse], axis=0)
    # Where all have one value there is no spread, so a move counts by its size.
    unit = _pooled(spreads, slabs, rows) or max(abs(float(_of_the_past(centres, rows))) / 10, 1e-9)
    if is_set_by_period(readings[:-1]):
        unit = max(unit, abs(float(_of_the_past(centres, rows))) / 2)
    # Slabs far out in a tail swing most, so they count less.
    weights = 1 / np.maximum(_of_the_past(abs(slabs - centres[:, None]), rows) / unit, 1) / SLABS
    # Two periods in another unit, as after an accepted change, are compared in that.
    sizes = _sizes(slabs, rows)
    factors = np.clip(1, np.minimum.outer(sizes, sizes), np.maximum.outer(sizes, sizes))
    units = unit * np.where((factors > BREAK) | (factors > 0) & (factors < 1 / BREAK), factors, 1)
    moves = np.array([abs(slabs - period) @ weights for period in slabs])
    name, typical = _typical(readings, slabs, rows)
    yield Trace(name, moves / units, typical, rows, show_number)


def has_bulk_moved(then: Reading, now: Reading) -> bool:
    """Whether most of the values have, and not only those that a fault replaced."""
    slabs = np.array([spread_out(then.slabs), spread_out(now.slabs)])
    return bool(np.median(abs(slabs[1] - slabs[0])) >= _MOVED.least * _quartile_ranges(slabs)[0])


def _size(readings: Sequence[Reading]) -> Iterator[Trace]:
    """The logarithm of the values' usual size, in which a change of unit is one large step."""
    slabs, rows = _slabs_of(readings)
    sizes, (name, typical) = abs(slabs).mean(axis=1), _typical(readings, slabs, rows)
    found = of_numbers(
        name, np.log(np.maximum(sizes, 1e-300)), typical, rows * (np.count_nonzero(slabs, axis=1) > SLABS / 2)
    )
    yield replace(found, show=show_number)


def _without_commonest(readings: Sequence[Reading]) -> list[Reading]:
    def others(each: Reading) -> Reading:
        top = max(each.values.values(), default=0)
        is_sparse = 4 * top >= each.count
        return (
            Reading(count=each.count - top, slabs=each.other_slabs) if is_sparse else replace(each, median=0)
        )

    return list(map(others, readings))


def _outliers(reaches: Sequence[int], readings: Sequence[Reading]) -> Iterator[Trace]:
    """The share far from each period's own median, as a move of the bulk makes no outlier.

    `reaches` are in widths of the middle nine tenths. Each is a series, so a long tail hides nothing.
    """
    slabs, rows = _slabs_of(readings)
    reach = _off_the_commonest(readings, slabs).max(axis=1)
    width = _pooled(np.maximum(np.ptp(slabs, axis=1), reach), slabs, rows) or 1e-9
    spreads = _quartile_ranges(slabs)
    widths = np.log2(width * np.maximum(spreads / (_of_the_past(spreads, rows) or math.inf), 1))
    cells = np.array([(at, *cell) for at, each in enumerate(readings) for cell in each.tails], int)
    period, sides, powers, counts = cells.reshape(-1, 4).T
    for side, name in ((-1, "far below the others"), (1, "far above the others")):
        for times in reaches:
            beyond = np.clip(powers - widths[period] - math.log2(times), 0, 1) * counts * (sides == side)
            yield of_shares(name, np.bincount(period, beyond, len(rows)), rows)


def _sentinels(readings: Sequence[Reading]) -> Iterator[Trace]:
    """A true 99 says nothing for a -1, so each is a series. One within the bulk is just a value."""
    slabs, rows = _slabs_of(readings)
    spreads = _quartile_ranges(slabs)
    for name in sorted({name for each in readings for name in each.sentinels}):
        is_apart = (float(name) < slabs[:, 2] - spreads / 2) | (float(name) > slabs[:, -3] + spreads / 2)
        is_apart |= (float(name) < 0) & (slabs[:, 2] >= (0 if float(name) < -1 else 10))
        if is_apart[rows > 0].all():
            yield of_shares(f"share of {name}", [each.sentinels.get(name, 0) for each in readings], rows)


_MOVES = ("ks", "cliffs_delta", "cohens_d", "out_of_range", "train_out_of_range")
_MOVED = Rule(0.37, noise=4)
_RESIZED = Rule(math.log(_OTHER_UNIT))
_OUTLIERS = Rule(0.28, is_fault=True)
_far, _wild = partial(_outliers, [2]), partial(_outliers, [6, 48])
_ID_STEP = Rule(1, noise=4, has_regimes=False, builds_up=False)
"""Ids may go on from wherever they have jumped to."""

DISTRIBUTION = Signal(_MOVES, _distribution, _MOVED, is_of_level=True)
SIGNALS = (
    DISTRIBUTION,
    Signal(_MOVES, _size, _RESIZED, is_of_level=True),
    Signal(("out_of_range",), _far, _OUTLIERS, follows_bulk=True),
    Signal(("out_of_range",), _wild, _OUTLIERS, is_proof=True, follows_time=False, follows_bulk=True),
    Signal(("out_of_range",), _sentinels, _OUTLIERS, is_proof=True, follows_time=False),
    Signal(
        ("nonzero_ks",), lambda each: _distribution(_without_commonest(each)), Rule(1.5), is_watched=False
    ),
    Signal(
        ("nonzero_ks",), lambda each: _size(_without_commonest(each)), Rule(math.log(8)), is_watched=False
    ),
    Signal(("id_jump",), _distribution, _ID_STEP, is_proof=True),
    Signal(("id_jump",), _size, _ID_STEP, is_proof=True),
    Signal(("id_jump",), _wild, _OUTLIERS, is_proof=True),
    Signal(("id_jump",), _sentinels, _OUTLIERS, is_proof=True),
    Signal(("length",), _distribution, _MOVED, is_watched=False, part="length"),
    Signal(("norm",), _distribution, _MOVED, is_watched=False, part="norm"),
    Signal(("norm_out_of_range",), _far, _OUTLIERS, part="norm"),
    *(Signal(("direction",), _distribution, _MOVED, is_watched=False, part=name) for name in COORDINATES),
)
