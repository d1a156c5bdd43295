"""One value that suddenly takes many rows, as when NULLs are filled with a default or the mean."""

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Display, column_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.recording import measured
from airflow_drift.measures.row_masks import frequent_values
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.stats.distributions import Bins, Counts, Floats, Numbers
from airflow_drift.stats.rates import Rate, rate_change

_TIMES_TRAIN = 3
"""A value is a new spike only if it grew this many times more than the values around it."""


@column_measure(
    kinds=["numeric"],
    warn=0.05,
    block=0.1,
    largest=1,
    row_masks=frequent_values,
    rank=15,
    display=Display(restated_by=["constant", "out_of_range"]),
)
def spike(column: ColumnPair) -> Finding:
    """The added share of the one value that gained most, if it grew three times more than its neighbours."""
    train, test = (side.bins for side in column.numbers)
    is_shared = (test.low == test.high) & (test.counts >= formatting.MIN_NAMED_ROWS) & np.isfinite(test.low)
    values, counts = test.low[is_shared], test.counts[is_shared]
    before = _at_most(column.numbers[0], values - column.slack, values + column.slack)
    gains = counts / test.total - before / train.total
    # When the whole distribution moves, the neighbouring values gain too.
    places = np.flatnonzero(is_shared)
    around = test.low[np.maximum(places - 2, 0)], test.high[np.minimum(places + 2, len(test.counts) - 1)]
    near = _between(test, *around) - counts
    growth = np.where(near > counts / 4, near / np.maximum(_between(train, *around) - before, 1), 0)
    gains[counts < _TIMES_TRAIN * before * np.maximum(growth, test.total / train.total)] = 0
    if gains.max(initial=0) < 0.01:
        return Finding(measure="spike", value=0, size=0)
    top = int(gains.argmax())
    was, now = Rate(int(before[top]), train.total), Rate(int(counts[top]), test.total)
    change, value = rate_change(was, now), formatting.number(values[top], column.numbers[1].origin, 12)
    # A stored profile may hide which value gained most. None gained more than its whole share.
    is_unsure = column.numbers[0].tails and not train.is_exact
    return measured(
        "spike",
        change,
        error_bound=max(gains[top], counts.max() / test.total - gains[top]) if is_unsure else 0,
        p_value=min((change.p_value or 0) * len(test.counts), 1),  # Corrected for trying every value.
        train_value=was.share,
        test_value=now.share,
        message=f"a new spike on {value}: {formatting.percent_change(was.share, now.share)}",
        advice=f"{value} looks like a default that stands in for missing values. Fix the source."
        if now.share >= _TIMES_TRAIN * train.counts.max() / train.total
        else None,
    )


def _at_most(numbers: Numbers, low: Floats, high: Floats) -> Counts:
    """The most rows that one value in each narrow range can have. A stored profile knows only its bin."""
    bins, reaching = numbers.bins, _between(numbers.bins, low, high)
    if not numbers.rare:
        return reaching
    within = (
        bins.cumulative[bins.high.searchsorted(high, "right")] - bins.cumulative[bins.low.searchsorted(low)]
    )
    return np.asarray(np.minimum(reaching, np.maximum(within, 0) + numbers.rare.ceiling))


def _between(bins: Bins, low: Floats, high: Floats) -> Counts:
    """The rows of every bin that reaches into each range."""
    before = bins.cumulative
    return before[np.searchsorted(bins.low, high, "right")] - before[np.searchsorted(bins.high, low)]
