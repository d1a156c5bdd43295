"""For measures that count faulty rows: which rows of a sample those are.

A fault on scattered rows is beyond noise even if the groups are few, so its noise goes by those rows.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.profiles.tables import Side
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.shape import Fences

RowMasks = Iterator[NDArray[np.bool_]]
_MOST_VALUES = 20


def missing_rows(column: ColumnPair, side: Side, values: Floats) -> RowMasks:
    yield np.isnan(values)


def infinite_rows(column: ColumnPair, side: Side, values: Floats) -> RowMasks:
    yield np.isinf(values)


def outlier_rows(column: ColumnPair, side: Side, values: Floats) -> RowMasks:
    own, train = (column.train if side == "train" else column.test).numbers, column.numbers[0]
    fences = Fences.around(train, column.slack)
    values = values + ((own.origin if own else 0) - train.origin)
    yield (values < fences.low) | (values > fences.high) | np.isin(values, fences.sentinels)


def frequent_values(column: ColumnPair, side: Side, values: Floats) -> RowMasks:
    """Any of them may be the new level or the spike."""
    found, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    for place in np.argsort(-counts, kind="stable")[:_MOST_VALUES]:
        if counts[place] >= MIN_NAMED_ROWS:
            yield values == found[place]
