"""Columns of any kind as a few bounded numbers a row."""

from collections.abc import Callable
from itertools import product

import numpy as np

from airflow_drift.stats.dependence import midranks
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.joint.rows import Flags, Indexes, Rows, evenly

_QUANTILES = np.linspace(0, 1, 65)[1:-1]
_LEVEL_ROWS = 4


def ranks_within(values: Floats, parts: list[slice]) -> Floats:
    """Each column's midranks in each part, from -1 to 1, with 0 for missing. Columns by rows."""
    ranks = np.zeros(values.shape)
    for column, part in product(range(len(values)), parts):
        found = midranks(values[column, part])
        present = max(int(np.count_nonzero(~np.isnan(found))), 1)
        ranks[column, part] = np.nan_to_num((2 * found - 1) / present - 1)
    return ranks


def ranks_among(column: Floats, among: Flags) -> Floats:
    """About where each value ranks among these rows, from -1 to 1. Missing stays missing."""
    known = np.sort(column[evenly(np.flatnonzero(among & ~np.isnan(column)), 2000)])
    if not len(known):
        return np.where(np.isnan(column), np.nan, 0)
    edges = np.unique(known[(_QUANTILES * len(known)).astype(int)])
    steps = np.append(known.searchsorted(edges, "left") + known.searchsorted(edges, "right"), 2 * len(known))
    # Each value takes the rank of the next edge, so that the rest of a mostly tied column stands apart.
    return np.where(np.isnan(column), np.nan, steps[edges.searchsorted(column)] / len(known) - 1)


def number_levels(column: Floats, among: Flags) -> Indexes:
    """From 1 for the most frequent level among these rows. 0 is missing, or a level that they hardly have."""
    codes, index = np.unique(column, return_inverse=True)
    counts = np.bincount(index[among], minlength=len(codes)) * ~np.isnan(codes)
    numbers = np.argsort(np.argsort(-counts, kind="stable")) + 1
    return np.asarray(np.where(counts >= _LEVEL_ROWS, numbers, 0)[index])


def level_means(levels: Indexes, others: Floats, is_learnt: Flags, halves: Flags, most: int) -> Floats:
    """Stand in for each level by what its rows have in the `most` other columns that it says most about.

    `others` are rows by columns, of the learnt rows alone. Those rows get the means of the other half of
    them, or a column of many levels would seem to predict anything.
    """
    size, half = levels.max() + 1, halves[is_learnt]
    cells = levels[is_learnt] + size * half
    counts = np.bincount(cells, minlength=2 * size)
    sums = np.zeros((2 * size, others.shape[1]))
    filled = np.flatnonzero(counts)
    starts = (np.cumsum(counts) - counts)[filled]
    sums[filled] = np.add.reduceat(others[np.argsort(cells, kind="stable")], starts, axis=0)
    sums -= np.outer(counts, sums.sum(axis=0) / len(cells))
    sums, counts = sums.reshape(2, size, -1), counts.reshape(2, size, 1)
    agreement = (sums[0] * sums[1] / (counts.sum(axis=0) + 1)).sum(axis=0)
    sums = sums[:, :, np.argsort(-agreement, kind="stable")[:most]]
    means = (sums.sum(axis=0) / (counts.sum(axis=0) + 1))[levels]
    means[is_learnt] = (sums / (counts + 1))[1 - half, levels[is_learnt]]
    return np.asarray(means.T)


class Inputs:
    """The columns as a model takes them. Amounts are ranked among some rows, and then `shaped`."""

    def __init__(self, rows: Rows, among: Flags, shaped: Callable[[Floats], list[Floats]]) -> None:
        self._levels: dict[int, Indexes] = {}
        self._amounts: dict[int, list[Floats]] = {}
        for index, column in enumerate(rows.values):
            if rows.is_levels[index]:
                self._levels[index] = number_levels(column, among)
            else:
                self._amounts[index] = shaped(ranks_among(column, among))

    def predicting(self, truths: Floats, is_learnt: Flags, halves: Flags) -> tuple[Floats, Indexes]:
        """Inputs by rows, and the column that each input comes from."""
        known, most = truths[:, is_learnt].T, 1 if len(truths) <= 2 else 3
        blocks = self._amounts | {
            index: list(level_means(levels, known, is_learnt, halves, most))
            for index, levels in self._levels.items()
        }
        owners = np.repeat(list(blocks), [len(block) for block in blocks.values()])
        return np.array([each for block in blocks.values() for each in block]), owners
