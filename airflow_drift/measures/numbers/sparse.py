"""Columns that are mostly NULL or mostly one value, where all that matters is in the other rows."""

from dataclasses import replace

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Display, column_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.numbers.causes import TOO_FEW_TO_DESCRIBE
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.profiles.disclosure import public_median
from airflow_drift.profiles.tables import ColumnProfile
from airflow_drift.stats.distributions import Bins
from airflow_drift.stats.ordered import quantiles, select
from airflow_drift.stats.rates import Rate, rates_p_value
from airflow_drift.stats.shape import kolmogorov_smirnov, negligible_move


def background(column: ColumnPair) -> float | None:
    """The number, as a rule 0, that over half of train's values are."""
    if not (column.train.numbers and column.test.numbers and all(column.counts)):
        return None
    if column.kind.needs_levels or not column.kind.compared_as or not column.numbers[0].bins.total:
        return None
    train = column.numbers[0].bins
    top = int(train.counts.argmax())
    is_most = train.low[top] == train.high[top] and 2 * train.counts[top] > train.total
    return float(train.low[top]) if is_most and train.counts[top] >= formatting.MIN_NAMED_ROWS else None


def without(bins: Bins, value: float, slack: float = 0) -> Bins:
    return select(bins, (bins.low < value - slack) | (bins.high > value + slack))


def _filled(column: ColumnPair, side: ColumnProfile) -> Rate:
    """The rows that are neither missing nor the background."""
    value, numbers = column.shared(background), side.numbers
    if value is None or not (numbers and numbers.bins.total):
        return Rate(side.rows - column.missing_rows(side), side.rows)
    # A background such as 0.1 is another float in single precision.
    value += column.numbers[0].origin - numbers.origin
    return Rate(without(numbers.bins, value, max(abs(value) * 1e-7, column.slack)).total, side.rows)


@column_measure(
    kinds=["numeric"],
    warn=0.2,
    block=0.4,
    largest=1,
    rank=23,
    display=Display(restated_by=["ks", "constant", "out_of_range"]),
)
def nonzero_ks(column: ColumnPair) -> Finding | None:
    """`ks` of the other values, where over half are 0, or any one number."""
    if (value := column.shared(background)) is None:
        return None
    train, test = (without(side.bins, value, column.slack) for side in column.numbers)
    if not (train.total and test.total):
        return None
    origin = column.numbers[0].origin
    size = abs(float(quantiles(train, 0.5)) - value)
    slack = max(negligible_move(train, origin), size / 100 if np.isfinite(size) else 0)
    old, new = (
        public_median(replace(side, bins=bins))
        for side, bins in zip(column.numbers, (train, test), strict=True)
    )
    told = (
        TOO_FEW_TO_DESCRIBE
        if old is None or new is None
        else " -> ".join(formatting.number(each, digits=7) for each in (old, new))
    )
    name = formatting.number(value, origin)
    return measured(
        "nonzero_ks",
        kolmogorov_smirnov(train, test, slack),
        train_value=old,
        test_value=new,
        message=f"median of the values other than {name}: {told}",
        advice="Look for a change of unit or of meaning in the rows that have a value.",
    )


@column_measure(warn=0.6, block=0.8, largest=1, rank=17, display=Display(restated_by=["missing", "constant"]))
def dried_up(column: ColumnPair) -> Finding | None:
    """In a column that is mostly NULL or 0: how much of the share of other values was lost."""
    if column.obstacle or column.is_target or not (column.train.rows and column.test.rows):
        return None
    value, what = column.shared(background), "a value"
    if value is not None:
        what = f"a value other than {formatting.number(value, column.numbers[0].origin)}"
    before, after = _filled(column, column.train), _filled(column, column.test)
    if not 0 < before.share <= 0.5:
        return None
    lost = max(1 - after.share / before.share, 0)
    return Finding(
        measure="dried_up",
        value=lost,
        size=lost,
        p_value=rates_p_value(before, after),
        n_train=before.total,
        n_test=after.total,
        train_value=before.share,
        test_value=after.share,
        message=f"rows with {what}: {formatting.percent_change(before.share, after.share)}",
        advice="It looks like a feed that has dried up, or a join that stopped matching." if lost else None,
    )
