"""Rows that come in groups: how alike a group's rows are, and how many independent rows they are worth."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from airflow_drift.stats.distributions import Bins, Counts, Floats, Levels


@dataclass(frozen=True, eq=False)
class Clusters:
    """The groups of some rows. A row without a group is alone in one."""

    codes: Floats
    """Of the groups that have one, ascending."""
    of_row: NDArray[np.intp]

    @classmethod
    def of(cls, column: Floats) -> "Clusters":
        is_alone = np.isnan(column)
        codes, of_row = np.unique(column[~is_alone], return_inverse=True)
        places = np.empty(len(column), np.intp)
        places[~is_alone], places[is_alone] = of_row, len(codes) + np.arange(is_alone.sum())
        return cls(codes, places)

    @cached_property
    def shares(self) -> Floats:
        """Of the rows, for each of `codes`."""
        return np.bincount(self.of_row)[: len(self.codes)] / len(self.of_row)

    def concentration(self, rows: int) -> float:
        """The chance that two rows share a group, among the `rows` that these are a sample of."""
        pairs = len(self.of_row) * (len(self.of_row) - 1)
        return _pairs(self.of_row) / max(pairs, 1) * (1 - 1 / rows) + 1 / rows

    def icc(self, values: Floats) -> float | None:
        """The intraclass correlation, from 0 to 1. None if the values do not vary, or no group has two."""
        is_known = np.isfinite(values)
        groups, rows = self.of_row[is_known], int(is_known.sum())
        within = _pairs(groups)
        if not 0 < within < rows * (rows - 1) or not np.ptp(values[is_known]):
            return None
        centred = values[is_known] - values[is_known].mean()
        squares, by_group = centred @ centred, np.square(np.bincount(groups, centred)).sum()
        # The mean product of a row with itself, with another of its group, and with one of another group.
        own, near, far = (
            squares / rows,
            (by_group - squares) / within,
            -by_group / (rows * (rows - 1) - within),
        )
        return float(np.clip((near - far) / (own - far), 0, 1))

    def agreement(self, codes: Floats) -> float | None:
        """The same for levels: how much more often than others two rows of a group share one."""
        is_known = ~np.isnan(codes)
        groups, rows = self.of_row[is_known], int(is_known.sum())
        names, levels = np.unique(codes[is_known], return_inverse=True)
        within = _pairs(groups)
        if not 0 < within < rows * (rows - 1) or len(names) < 2:
            return None
        both = _pairs(np.unique(groups * len(names) + levels, return_inverse=True)[1])
        near, far = both / within, (_pairs(levels) - both) / (rows * (rows - 1) - within)
        return float(np.clip((near - far) / (1 - far), 0, 1))


def _pairs(places: NDArray[np.intp]) -> float:
    sizes = np.bincount(places).astype(float)
    return float(sizes @ (sizes - 1))


def design_effect(icc: float, rows: int, concentration: float) -> float:
    """Kish's: how many rows are worth one independent row."""
    return max(1 + icc * (rows * concentration - 1), 1.0)


def thinned_bins(bins: Bins, factor: float) -> Bins:
    """The same distribution in one of every `factor` rows."""
    counts = _thinned(bins.counts, factor)
    kept = counts > 0
    return replace(
        bins,
        low=bins.low[kept],
        high=bins.high[kept],
        counts=counts[kept],
        misplaced=int(bins.misplaced / factor),
    )


def thinned_levels(levels: Levels, factor: float) -> Levels:
    names = levels.by_frequency
    *named, unnamed = _thinned(
        np.array([*map(levels.counts.get, names), levels.unnamed_rows]), factor
    ).tolist()
    counts = {name: count for name, count in zip(names, named, strict=True) if count}
    others = min(levels.distinct - len(names), unnamed)
    return replace(
        levels,
        counts=counts,
        distinct=len(counts) + others,
        singletons=named.count(1) + others,
        unnamed_rows=unnamed,
        unnamed_ceiling=min(int(np.ceil(levels.unnamed_ceiling / factor)), unnamed),
        uncounted=int(levels.uncounted / factor),
        rare=None,
    )


def _thinned(counts: Counts, factor: float) -> Counts:
    """Rounded as a running sum, so that many small counts do not all vanish. Two rows at least are left."""
    total = int(counts.sum())
    kept = max(round(total / factor), min(total, 2))
    return np.asarray(np.diff(np.rint(np.cumsum(counts) * (kept / max(total, 1))), prepend=0), np.int64)
