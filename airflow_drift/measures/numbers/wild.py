"""A handful of values so far out that they ruin a mean, while ranks and shares hardly move."""

import numpy as np

from airflow_drift.core.descriptions import Display, column_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.stats.distributions import Bins
from airflow_drift.stats.ordered import finite, quantiles, select
from airflow_drift.stats.rates import Rate, rates_p_value
from airflow_drift.stats.shape import SENTINELS

_WILD_IN_TEST, _WILD_IN_TRAIN = 100, 1000
"""In widths of the usual range. Train has more room, as a short test period is often narrower."""
_ROOM = 3
"""A heavy tail may grow this many times without being a fault."""


@column_measure(kinds=["numeric"], warn=5, block=10, rank=11, display=Display(restated_by=["out_of_range"]))
def wild_values(column: ColumnPair) -> Finding | None:
    """How many more values one side has that are 100 times the usual range away; 1,000 times, in train."""
    train, test = (finite(side.bins) for side in column.numbers)
    if not (train.total and test.total):
        return None
    in_test = _wild(train, test, _WILD_IN_TEST)
    in_train = _wild(test, train, _WILD_IN_TRAIN)
    found = [(*each, side) for each, side in ((in_test, "test"), (in_train, "train")) if each]
    if not found:
        return None
    expected, wild, side = max(found, key=lambda each: each[1].total - each[0].hits)
    rate = Rate(wild.total, test.total if side == "test" else train.total)
    before, after = (expected, rate) if side == "test" else (rate, expected)
    # A model can be taught what -9999 means, and a clean test side should not be stopped for it.
    are_known = side == "train" and set(wild.low + column.numbers[0].origin) <= set(SENTINELS)
    return Finding(
        measure="wild_values",
        value=wild.total,
        size=max(wild.total - _ROOM * expected.share * rate.total, 0),
        p_value=rates_p_value(before, after),
        at_most="warn" if are_known else None,
        train_value=before.share,
        test_value=after.share,
        message=f"wild values, far beyond all others: {before.hits:,} -> {after.hits:,} rows",
        advice=f"So few hardly move the median, but they ruin a mean or a fit. Fix or drop them in {side}.",
    )


def _wild(usual: Bins, suspect: Bins, spans: float) -> tuple[Rate, Bins] | None:
    """The share of `usual` that may be wild, and the values of `suspect` that surely are, if any."""
    low, high = _core(usual, 0.01)
    own_low, own_high = _core(suspect, 0.1)
    low, high = min(low, own_low), max(high, own_high)
    if low == high:
        return None
    low, high = low - spans * (high - low), high + spans * (high - low)
    wild = select(suspect, (suspect.high < low) | (suspect.low > high))
    maybe = select(usual, (usual.low < low) | (usual.high > high))
    return (Rate(maybe.total, usual.total), wild) if wild.total else None


def _core(bins: Bins, tail: float) -> tuple[float, float]:
    """The range without its tails. A value that most rows have, such as 0, would shrink it to nothing."""
    top = int(bins.counts.argmax())
    ends = quantiles(bins, [tail, 1 - tail]).tolist()
    if tail < 0.1 and bins.total > bins.counts[top] > bins.total / 2:
        ends += quantiles(select(bins, np.arange(len(bins.counts)) != top), [0.1, 0.9]).tolist()
    return min(ends), max(ends)
