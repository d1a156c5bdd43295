"""A run's profiles in the plain figures that the views drift_stats and drift_bins show."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from airflow_drift.core.findings import Run
from airflow_drift.history.sql_types import escape
from airflow_drift.profiles.tables import ColumnProfile
from airflow_drift.stats.distributions import Bins, Levels, Numbers
from airflow_drift.stats.ordered import finite

MOST_BINS = 20
_QUANTILES = {"p05": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95}
_NO_FIGURES = dict.fromkeys(("mean", "sd", *_QUANTILES))
_BETWEEN_RANKS = math.sqrt(2) - 1
"""A quantile is read off between two rows' ranks, where it cannot fall on a number that looks like
someone's.
"""


def summary_rows(run: Run) -> Iterator[dict[str, Any]]:
    """They follow from profiles that are redacted already, and so say no more than those do."""
    for side, whole in run.profiles.items():
        segments = (
            (by, value, part) for by, parts in whole.segments.items() for value, part in parts.items()
        )
        for by, value, table in [(None, None, whole), *segments]:
            for feature, column in table.columns.items():
                place = {"side": side, "feature": feature, "segment_column": by, "segment_value": value}
                yield place | summary_of(column)


def summary_of(column: ColumnProfile) -> dict[str, Any]:
    numbers, figures, bins = column.numbers, _NO_FIGURES, []
    if numbers and (values := finite(numbers.bins)).total:
        figures, bins = _figures(numbers, values), _bins(values, numbers.origin)
    elif column.levels and column.levels.counts:
        bins = _levels(column.levels)
    missing = column.missing + column.blank * (numbers is not None)
    return {
        "row_count": column.rows,
        "missing": missing,
        **figures,
        "bins": json.dumps(bins, separators=(",", ":")),
    }


def _figures(numbers: Numbers, bins: Bins) -> dict[str, Any]:
    ranks = np.maximum(np.array([*_QUANTILES.values()]) * bins.total - _BETWEEN_RANKS, 0)
    before = bins.cumulative
    places = np.searchsorted(before, ranks, "right") - 1
    along, low, high = (ranks - before[places]) / bins.counts[places], bins.low[places], bins.high[places]
    quantiles = np.where(low == high, low, low * (1 - along) + high * along) + float(numbers.origin)
    spread = math.sqrt(numbers.variance * bins.total / max(bins.total - 1, 1))
    figures = zip(_NO_FIGURES, [numbers.mean + numbers.origin, spread, *quantiles.tolist()], strict=True)
    return {name: float(figure) if math.isfinite(figure) else None for name, figure in figures}


def _bins(bins: Bins, origin: int) -> list[list[Any]]:
    """Each holds about as many rows as the next."""
    before = bins.cumulative
    edges = np.arange(len(before))
    if len(bins.counts) > MOST_BINS:
        edges = np.unique(np.searchsorted(before, np.linspace(0, bins.total, MOST_BINS + 1)))
    low, high = bins.low[edges[:-1]] + float(origin), bins.high[edges[1:] - 1] + float(origin)
    return list(map(list, zip(np.diff(before[edges]).tolist(), low.tolist(), high.tolist(), strict=True)))


def _levels(levels: Levels) -> list[list[Any]]:
    """The most frequent, and then all the others as one."""
    top = levels.by_frequency[:MOST_BINS]
    rest = levels.total - sum(levels.counts[name] for name in top)
    return [*([levels.counts[name], None, None, escape(name)] for name in top), *([[rest]] if rest else [])]
