"""Bins and moments from aggregate SQL.

The database counts values on a fine logarithmic grid, then merges light neighbours, so that a few thousand
bins a column come back. Any bin that still holds too much is cut on a linear grid in a further scan.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from airflow_drift.engines.pushdown.groups import Groups
from airflow_drift.engines.pushdown.side import (
    COLUMNS_A_SCAN,
    INFINITY,
    Number,
    as_double,
    as_text,
    source_changed,
)
from airflow_drift.stats.distributions import FINE, Bins, Floats, Resolution
from airflow_drift.stats.predictions import Moments

_CELLS_A_BIN = 64
_OCTAVES = 30
"""How far below the greatest magnitude a series' `cells` reach. Further down the grid goes on as finely."""
_LEAST_CUTS = 256
_OUTERMOST = 16
"""This many cells at either end are never merged, so that an outlier shares its bin with nothing."""
_ROWS_A_PLAN = 2000
_TICKS = 2.0**60
"""Terms are added as whole multiples of 1 / this, so that sums do not depend on the order of rows."""

# The columns of a fetched bin.
_SERIES, _CELL, _LOW, _HIGH, _COUNT, _MERGED, _SUM, _SQUARES = range(8)


@dataclass(frozen=True)
class Extent:
    """How many values a number has in a group, and the range of the finite ones."""

    count: int
    least: float
    greatest: float

    @staticmethod
    def term(number: Number) -> tuple[str, list[str]]:
        """What `Groups.survey` must aggregate."""
        if number.is_integer:  # as text, since they may fit neither a bigint nor a double
            return number.sql, ["count({0})", as_text("min({0})"), as_text("max({0})")]
        finite = f"CASE WHEN abs({{0}}) < {INFINITY} THEN {{0}} END"
        return number.sql, ["count({0})", f"min({finite})", f"max({finite})"]

    @classmethod
    def read(cls, aggregates: Sequence[Any]) -> "Extent":
        count, *ends = aggregates[:3]
        least, greatest = (int(end) if isinstance(end, str) else end or 0.0 for end in ends)
        return cls(count, least, greatest)


@dataclass(eq=False)
class Series:
    """One number in one group. `summarise` finds its `bins` and `moments`."""

    number: Number
    g: int
    extent: Extent
    resolution: Resolution = FINE
    found: Floats = field(default_factory=lambda: np.empty((0, 8)))
    moments: Moments = field(default_factory=lambda: Moments(0.0, 0.0))

    def __post_init__(self) -> None:
        least, greatest = (
            float(end - self.number.origin) for end in (self.extent.least, self.extent.greatest)
        )
        self.centre = min(max(0.0, least), greatest)  # so that subtracting it cannot overflow
        reach = max(greatest - self.centre, self.centre - least)
        self.unit = math.ldexp(0.5, math.frexp(reach)[1])  # a power of two, which divides exactly
        # Between the least and the greatest magnitude. Fewer values than this need no grid.
        self.cells = round(_CELLS_A_BIN / self.resolution.bin_share)
        has_few_values = (
            self.extent.count <= self.cells or not reach or (self.number.is_integer and reach <= self.cells)
        )
        if has_few_values:
            self.density = 0.0
        else:
            span = math.log1p(reach / abs(self.centre)) if self.centre else math.inf
            self.density = self.cells / min(span, _OCTAVES * math.log(2))

    @property
    def bins(self) -> Bins:
        return Bins(
            self.found[:, _LOW] + 0.0, self.found[:, _HIGH] + 0.0, self.found[:, _COUNT].astype(np.int64)
        )

    def to_cut(self) -> np.ndarray:
        """Which bins are too heavy, or may hide the few values of a column that ought to be exact."""
        is_inexact = self.found[:, _LOW] < self.found[:, _HIGH]
        known_values = np.maximum(self.found[:, _MERGED], 1 + is_inexact).sum()
        allowed = (
            0
            if known_values <= self.resolution.exact_values
            else self.extent.count * self.resolution.bin_share
        )
        return np.asarray(is_inexact & (self.found[:, _COUNT] > allowed))


@dataclass(frozen=True)
class _Piece:
    """A stretch of one cell, to be cut evenly."""

    series: Series
    cell: float
    low: float
    high: float
    cuts: int


def summarise(groups: Groups, all_series: Sequence[Series]) -> None:
    """Fill in series that come in the order of their numbers."""
    pending = [series for series in all_series if series.extent.count]
    for start, end in _scans(pending):
        _bin(groups, pending[start:end])
    for series in pending:
        _require_every_value(series)
        series.moments = _moments(series)
    while pieces := [piece for series in pending for piece in _take_pieces(series)]:
        for start, end in _scans([piece.series for piece in pieces]):
            _cut(groups, pieces[start:end])
        pending = list(dict.fromkeys(piece.series for piece in pieces))
        for series in pending:
            _require_every_value(series)


def _scans(owners: Sequence[Series]) -> Iterator[tuple[int, int]]:
    """Split the rows of a plan into as few stretches as fit a query each."""
    start, numbers = 0, set[Number]()
    for index, series in enumerate(owners):
        numbers.add(series.number)
        if len(numbers) > COLUMNS_A_SCAN or index - start == _ROWS_A_PLAN:
            yield start, index
            start, numbers = index, {series.number}
    if owners:
        yield start, len(owners)


def _bin(groups: Groups, scanned: Sequence[Series]) -> None:
    total = groups.source.sql.exact_sum
    ticks = groups.source.sql.double(_TICKS)
    _fetch(
        groups,
        scanned,
        f"""SELECT series, 0 AS piece, cell, max(step) AS step, min(x) AS low, max(x) AS high, count(*) AS n,
  {total(f"CAST(z * {ticks} AS bigint)")} AS total, {total(f"CAST(z * z * {ticks} AS bigint)")} AS squares
FROM ({_on_grid(groups, scanned)}) located
GROUP BY series, cell""",
    )


def _cut(groups: Groups, pieces: Sequence[_Piece]) -> None:
    index_of = {series: index for index, series in enumerate(dict.fromkeys(piece.series for piece in pieces))}
    double = groups.source.sql.double
    rows = [
        [
            str(index),
            str(index_of[piece.series]),
            *map(double, (piece.cell, piece.low, piece.high)),
            str(piece.cuts),
        ]
        for index, piece in enumerate(pieces)
    ]
    # No piece holds 0. Naming x there keeps a planner from joining the two lists first, which would have it
    # try every piece on every value.
    _fetch(
        groups,
        list(index_of),
        f"""SELECT series, piece, max(cell) AS cell, max(step) AS step, min(x) AS low, max(x) AS high,
  count(*) AS n, 0 AS total, 0 AS squares
FROM ({_on_grid(groups, list(index_of))}) located
JOIN {_values(rows)} heavy (piece, its_series, its_cell, first_x, last_x, cuts)
  ON CASE WHEN x <> 0 THEN series END = its_series AND cell = its_cell AND x BETWEEN first_x AND last_x
GROUP BY series, piece, floor((x - first_x) / (last_x - first_x) * cuts)""",
    )


def _on_grid(groups: Groups, scanned: Sequence[Series]) -> str:
    """A query for each value `x` with its series, its cell, and `z`, which is centred and under 2 in size."""
    place_of = {number: k for k, number in enumerate(dict.fromkeys(series.number for series in scanned))}
    rows = []
    for index, series in enumerate(scanned):
        # Merged bins hold under two steps. Fine ones are made finer still, which costs little.
        step = series.extent.count * series.resolution.bin_share / (4 if series.resolution == FINE else 2)
        constants = (step, series.density, series.centre, series.unit, series.unit * 2.0**-70)
        rows.append(
            [
                str(index),
                str(series.g),
                str(place_of[series.number]),
                *map(groups.source.sql.double, constants),
            ]
        )
    magnitude = groups.source.sql.floor("ln(abs(x)) * density")
    # Negligible terms are left out because PostgreSQL takes an underflow for an error.
    return f"""SELECT series, step, x,
  CASE WHEN density = 0 OR abs(x) = {INFINITY} THEN x WHEN x = 0 THEN 0.5
    ELSE 2 * {magnitude} + CASE WHEN x < 0 THEN 1 ELSE 0 END END AS cell,
  CASE WHEN abs(x) < {INFINITY} AND abs(x - centre) > negligible THEN (x - centre) / unit ELSE 0 END AS z
FROM ({groups.cells(x=[number.double for number in place_of])}) cells
JOIN {_values(rows)} grids (series, its_g, its_k, step, density, centre, unit, negligible)
  ON g = its_g AND k = its_k
WHERE x IS NOT NULL"""


def _fetch(groups: Groups, scanned: Sequence[Series], cells: str) -> None:
    """Have the database merge light cells, and add what comes back to each series."""
    in_order = "OVER (PARTITION BY series ORDER BY low ROWS UNBOUNDED PRECEDING)"
    results = (
        "series",
        "min(cell)",
        "min(low)",
        "max(high)",
        "sum(n)",
        "count(*)",
        "sum(total)",
        "sum(squares)",
    )
    batches = groups.source.fetch(
        f"""SELECT {", ".join(f"{as_double(result)} AS a{i}" for i, result in enumerate(results))}
FROM (SELECT *, count(*) {in_order} AS place, sum(n) {in_order} - n AS below,
  count(*) OVER (PARTITION BY series) AS places
FROM ({cells}) counted) placed
GROUP BY series, piece, CASE
  WHEN places <= {groups.resolution.exact_values} OR n > step THEN -place
  WHEN place <= {_OUTERMOST} OR place > places - {_OUTERMOST} THEN -place
  ELSE floor(below / step) END"""
    )
    found = np.concatenate([np.empty((0, 8)), *(np.asarray(batch.to_tensor()) for batch in batches)])
    found = found[np.argsort(found[:, _SERIES])]
    edges = np.searchsorted(found[:, _SERIES], np.arange(len(scanned) + 1))
    for series, (start, end) in zip(scanned, pairwise(edges), strict=True):
        together = np.concatenate([series.found, found[start:end]])
        series.found = together[np.argsort(together[:, _LOW])]


def _take_pieces(series: Series) -> list[_Piece]:
    """Take the bins to cut out of a series.

    Those that lie close together in one cell become one piece, with any light bins between them, since the
    database tries every piece of a cell on every value in it.
    """
    found, places = series.found, np.flatnonzero(series.to_cut())
    if not len(places):
        return []
    cell, low, high = found[places][:, [_CELL, _LOW, _HIGH]].T
    width = high - low
    with np.errstate(over="ignore"):
        is_close = (cell[1:] == cell[:-1]) & (low[1:] - high[:-1] <= 4 * np.maximum(width[1:], width[:-1]))
    runs = np.split(places, np.flatnonzero(~is_close) + 1)
    cuts = max(_LEAST_CUTS, series.cells // len(places))
    series.found = np.delete(found, np.concatenate([np.arange(run[0], run[-1] + 1) for run in runs]), axis=0)
    return [
        _Piece(series, found[run[0], _CELL], found[run[0], _LOW], found[run[-1], _HIGH], cuts * len(run))
        for run in runs
    ]


def _require_every_value(series: Series) -> None:
    if series.found[:, _COUNT].sum() != series.extent.count:
        raise source_changed()


def _moments(series: Series) -> Moments:
    finite = series.found[np.isfinite(series.found[:, _LOW])]
    if not len(finite):
        return Moments(0.0, 0.0)
    mean, square = (
        math.fsum(finite[:, sums]) / _TICKS / float(finite[:, _COUNT].sum()) for sums in (_SUM, _SQUARES)
    )
    return Moments(
        series.centre + mean * series.unit, max(square - mean * mean, 0.0) * series.unit * series.unit
    )


def _values(rows: Sequence[Sequence[str]]) -> str:
    return "(VALUES " + ",\n  ".join(f"({', '.join(row)})" for row in rows) + ")"
