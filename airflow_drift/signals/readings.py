"""One column in one period, in the few numbers that its signals need.

Slices of train, stored runs and today are all read here, under the rule of ten, so that they agree.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.core.remembering import remembered
from airflow_drift.measures.kinds.contents import levels_of, tally_of
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.profiles.disclosure import public_median
from airflow_drift.profiles.requests import DerivedColumn
from airflow_drift.profiles.tables import ColumnProfile, TableProfile, level_name
from airflow_drift.stats.distributions import COARSE, Bins, Floats, Numbers
from airflow_drift.stats.ordered import finite, quantiles, select
from airflow_drift.stats.rounding import decimals_of, is_rounded, power_of_ten
from airflow_drift.stats.shape import SENTINELS

SLABS = 18
"""The twentieths of the values, less the outer two."""

_MOST_VALUES = 24
_INFINITE = 1025
"""Past the exponent of any float."""


@dataclass(frozen=True)
class Reading:
    """Its fields are the stored format."""

    rows: int = 0
    missing: int = 0
    count: int = 0
    """The values that can be compared."""

    values: Mapping[str, int] = field(default_factory=dict)
    """The rows of each of the commonest values."""

    top: int = 0
    """The rows of the commonest one, even if it may not be named."""

    off_grid: int = 0
    """The rows of the commonest number that has more decimals than most others, as a mean does."""

    new: float | None = None
    """The share in levels that came before in no period."""

    median: float | None = None
    slabs: tuple[float, ...] = ()
    """The mean of each twentieth, as a step and then its multiples."""

    other_slabs: tuple[float, ...] = ()
    """The same without the commonest value, if that is a quarter of all."""

    tails: tuple[tuple[int, int, int], ...] = ()
    """Each side of the median (-1 or 1), the power of two of a distance from it, and the rows there."""

    sentinels: Mapping[str, int] = field(default_factory=dict)


Readings: TypeAlias = Callable[[ColumnPair, str | None], Reading]
"""One period: from a column, and the name of a derived column or None, to its reading."""

Stored: TypeAlias = dict[str, dict[str, dict[str, Any]]]
"""Readings as JSON: by column, then by derived column or ""."""


def from_profile(profile: TableProfile | None, new: Mapping[str, float] | None = None) -> Readings:
    def read(column: ColumnPair, part: str | None) -> Reading:
        pair = column.with_part(part)
        if profile is None:
            return Reading()
        found = (
            profile.derived.get(DerivedColumn(column.name, part)) if part else profile.columns.get(pair.name)
        )
        if found is None:
            return Reading()
        if (
            not part
            and not found.levels
            and (seconds := profile.derived.get(DerivedColumn(column.name, "seconds")))
        ):
            found = replace(found, levels=tally_of(seconds))  # Only the seconds of a time are counted.
        known = _known(found)
        if pair.kind.name not in known:
            known[pair.kind.name] = _read(pair, found)
        reading = known[pair.kind.name]
        return replace(reading, new=new[column.name]) if new and column.name in new and not part else reading

    return read


@remembered
def _known(_: ColumnProfile) -> dict[str, Reading]:
    """A replay meets each period in many windows."""
    return {}


def _read(column: ColumnPair, side: ColumnProfile) -> Reading:
    counted = Reading(side.rows, column.missing_rows(side))
    if column.kind.compared_as == "numeric":
        is_enough = side.numbers and finite(side.numbers.bins).total >= MIN_NAMED_ROWS
        return _with_numbers(counted, side.numbers) if side.numbers and is_enough else counted
    levels = levels_of(side, column.kind.name) if column.kind.compared_as else tally_of(side)
    if not levels or levels.total < MIN_NAMED_ROWS:
        return counted
    names = islice(levels.by_frequency, COARSE.levels if column.kind.compared_as else 0)
    top = max([*levels.counts.values(), levels.unnamed_ceiling])
    # Ids that differ from row to row keep a course. Their values are never named.
    if (
        column.kind.name == "identifier"
        and 2 * top < levels.total
        and side.numbers
        and finite(side.numbers.bins).total >= MIN_NAMED_ROWS
    ):
        counted = replace(_with_numbers(counted, side.numbers), median=None, other_slabs=(), off_grid=0)
    return replace(
        counted,
        count=levels.total,
        values={name: rows for name in names if (rows := levels.counts[name]) >= MIN_NAMED_ROWS},
        top=top,
    )


@np.errstate(over="ignore", invalid="ignore")
def _with_numbers(counted: Reading, numbers: Numbers) -> Reading:
    bins, origin = finite(numbers.bins), numbers.origin
    rows = bins.counts * (bins.low == bins.high)
    frequent = np.flatnonzero(rows >= MIN_NAMED_ROWS)
    frequent = frequent[np.argsort(-rows[frequent], kind="stable")[:_MOST_VALUES]]
    is_sparse = len(frequent) and rows[frequent[0]] >= bins.total / 4
    others = select(bins, np.arange(len(rows)) != frequent[0]) if is_sparse else None
    places = np.minimum(bins.low.searchsorted(SENTINELS), len(rows) - 1)
    found = zip(SENTINELS, bins.low[places].tolist(), rows[places].tolist(), strict=True)
    return replace(
        counted,
        count=numbers.bins.total,
        values={_name(bins.low.item(at) + origin): rows.item(at) for at in frequent.tolist()},
        off_grid=_off_grid(numbers, bins, frequent.tolist()),
        median=public_median(numbers),
        slabs=_slabs(bins, origin),
        other_slabs=_slabs(others, origin) if others else (),
        tails=_tails(numbers.bins),
        sentinels={level_name(value): n for value, at, n in found if value and value == at + origin and n},
    )


def _off_grid(numbers: Numbers, bins: Bins, frequent: list[int]) -> int:
    for at in frequent[:3]:
        others = np.delete(bins.low, at)[:: len(bins.low) // 32 + 1]
        decimals = decimals_of(others, numbers.single_precision) if len(others) >= MIN_NAMED_ROWS else None
        if (
            decimals is not None
            and not is_rounded(bins.low[[at]].round(12), decimals + 1, numbers.single_precision)[0]
        ):
            return int(bins.counts[at])
    return 0


def _name(value: float) -> str:
    """The same whatever the noise of a float, be it a single one."""
    return level_name(value if value == round(value) else float(f"{round(value, 12):.7g}"))


def _slabs(bins: Bins, origin: int) -> tuple[float, ...]:
    """Each is a mean of ten rows or more, rounded so that no one row can be solved for."""
    if bins.total < MIN_NAMED_ROWS:
        return ()
    low, high = quantiles(bins, [0.05, 0.95]).clip(-1e150, 1e150)
    parts = min(max(int(0.9 * bins.total) // MIN_NAMED_ROWS, 1), SLABS)
    ranks = np.linspace(0.05, 0.95, parts + 1) * bins.total
    sums = np.append(0, np.cumsum((bins.middles.clip(low, high) - low) * bins.counts))
    means = low + origin + np.diff(np.interp(ranks, bins.cumulative, sums)) / np.diff(ranks)
    step = max(power_of_ten((high - low) / 30 or abs(means[0]) / 1000), abs(means[0]) / 1e15) or 1
    return step, *np.round(means / step).astype(np.int64).tolist()


def spread_out(slabs: tuple[float, ...]) -> Floats:
    """As `SLABS` means, however few the period had rows for. NaN if it has none."""
    if not slabs:
        return np.full(SLABS, np.nan)
    means: Floats = slabs[0] * np.array(slabs[1:], float)
    if len(means) == SLABS:
        return means
    return np.asarray(
        np.interp((np.arange(SLABS) + 0.5) / SLABS, (np.arange(len(means)) + 0.5) / len(means), means)
    )


def _tails(bins: Bins) -> tuple[tuple[int, int, int], ...]:
    lower, median, upper = quantiles(finite(bins), [0.25, 0.5, 0.75])
    found = []
    for side, distances in ((-1, median - bins.high), (1, bins.low - median)):
        is_out = distances > upper - lower
        powers = np.where(distances[is_out] < np.inf, np.frexp(distances[is_out])[1], _INFINITE)
        distinct, places = np.unique(powers, return_inverse=True)
        rows = np.bincount(places, bins.counts[is_out]).astype(int)
        found += [(side, *each) for each in zip(distinct.tolist(), rows.tolist(), strict=True)]
    return tuple(found)


def to_stored(readings: Readings, columns: Mapping[str, ColumnPair], parts: set[str | None]) -> Stored:
    def node(reading: Reading) -> dict[str, Any]:
        sentinels = {name: rows for name, rows in reading.sentinels.items() if rows >= MIN_NAMED_ROWS}
        fields = vars(reading) | {"sentinels": sentinels}
        return {key: each for key, each in fields.items() if each not in (None, (), {})}

    return {
        name: {
            part or "": node(readings(column, part)) for part in (None, *column.kind.derived) if part in parts
        }
        for name, column in columns.items()
    }


def from_stored(stored: Stored) -> Readings:
    return lambda column, part: Reading(**stored.get(column.name, {}).get(part or "", {}))
