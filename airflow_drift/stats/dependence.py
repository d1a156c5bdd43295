"""How columns move together, from a sample of rows by columns with NaN where a value is missing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from airflow_drift.stats.binning import exact_bins
from airflow_drift.stats.distributions import Floats

_BLOCK_ROWS = 2048
_EXACT = 1e-11
"""An eigenvalue of a correlation matrix under this is rounding error: the columns are exactly dependent."""


@dataclass(frozen=True, eq=False)
class Correlations:
    """Matrices over pairs of columns, each pair on the rows that have both."""

    value: Floats
    """NaN where a column does not vary."""
    variance: Floats
    rows: Floats


def midranks(values: Floats) -> Floats:
    ranks = np.full(len(values), np.nan)
    present = ~np.isnan(values)
    order = np.flatnonzero(present)[np.argsort(values[present])]
    counts = exact_bins(values[order]).counts
    ranks[order] = np.repeat(np.cumsum(counts) - (counts - 1) / 2, counts)
    return ranks


def spearman(sample: Floats) -> Correlations:
    """Each column is ranked once, among all its values."""
    z = np.empty(sample.shape, order="F")
    for index, column in enumerate(sample.T):
        z[:, index] = standardise(midranks(column)[:, None])[:, 0]
    return _correlations(z, np.asfortranarray(~np.isnan(sample)))


def pearson(sample: Floats) -> Correlations:
    return _correlations(standardise(sample), np.isfinite(sample))


def _correlations(z: Floats, finite: NDArray[np.bool_]) -> Correlations:
    sums = np.zeros((7, z.shape[1], z.shape[1]))
    for start in range(0, len(z), _BLOCK_ROWS):
        x, present = z[start : start + _BLOCK_ROWS], finite[start : start + _BLOCK_ROWS].astype(float)
        squares = x * x
        pairs = [(present, present), (x, present), (squares, present), (squares * squares, present)]
        for total, (left, right) in zip(
            sums, [*pairs, (x, x), (squares, squares), (squares * x, x)], strict=True
        ):
            total += left.T @ right
    rows = sums[0]
    with np.errstate(invalid="ignore", divide="ignore"):
        means, seconds, fourths, products, square_products, cube_products = sums[1:] / rows
        spread = seconds - means**2
        spread[spread < _EXACT] = np.nan
        r = np.clip((products - means * means.T) / np.sqrt(spread * spread.T), -1, 1)
        # The delta method on real fourth moments: sparse or tied columns are far noisier than normal ones.
        moments = (1 + r**2 / 2) * square_products - r * (cube_products + cube_products.T)
        moments += r**2 / 4 * (fourths + fourths.T)
        variance = np.maximum(moments, 1.06 * (1 - r**2) ** 2) / (rows - 3)
    return Correlations(r, variance, rows)


def standardise(sample: Floats) -> Floats:
    """Mean 0 and sd 1 over each column's finite values, and 0 elsewhere or if it does not vary."""
    z = np.zeros(sample.shape, order="F")
    for column, out in zip(sample.T, z.T, strict=True):
        present = np.isfinite(column)
        values = column[present]
        if len(values) and values.min() < values.max():
            # Scaling by a power of two is exact and rules out overflow; so is subtracting one of the values.
            values = np.ldexp(values, -np.frexp(np.abs(values).max())[1])
            values -= values[0]
            out[present] = (values - values.mean()) / values.std()
    return z


def variance_inflation(correlations: Floats) -> Floats:
    """1 / (1 - R squared) of each column on the others; infinite if they determine it exactly."""
    eigenvalues, vectors = np.linalg.eigh(correlations)
    exact = eigenvalues < _EXACT
    factors = (vectors[:, ~exact] ** 2 / eigenvalues[~exact]).sum(axis=1)
    return np.where((vectors[:, exact] ** 2).sum(axis=1) > 1e-10, np.inf, factors)


def components_holding(correlations: Floats, share: float) -> int:
    """How many principal components of the standardised columns hold this share of their variance."""
    held = np.cumsum(np.linalg.eigvalsh(correlations)[::-1]) / len(correlations)
    return int(np.searchsorted(held, share - 1e-12)) + 1


def partial_correlations(correlations: Floats, first: int, second: int) -> Floats:
    """The pair's correlation with each other column held fixed in turn; NaN where that is undefined."""
    a, b = correlations[first], correlations[second]
    left = np.where((1 - a**2 > _EXACT) & (1 - b**2 > _EXACT), (1 - a**2) * (1 - b**2), np.nan)
    return np.asarray((a[second] - a * b) / np.sqrt(left))


def explained_share(feature: Floats, target: Floats, is_ordered: bool) -> float | None:
    """How much of the variance of `target`, rows by components, the feature's value explains, in any shape.

    What is left is measured between rows with the same value. A row alone with its value is compared with
    the next value if the feature is ordered, and otherwise counts as unexplained, so nothing is overfitted.
    """
    total = float(target.var(axis=0, ddof=1).sum())
    if total == 0:
        return None
    _, group, counts = np.unique(feature, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(group, component) / counts for component in target.T])
    shared = counts[group] > 1
    within = ((target - means[group]) ** 2).sum(axis=1)[shared] * (counts / np.maximum(counts - 1, 1))[group][
        shared
    ]
    alone = np.flatnonzero(counts == 1)
    left_alone = total * len(alone)
    if is_ordered and len(counts) > 1:
        neighbours = np.where(alone + 1 < len(counts), alone + 1, alone - 1)
        left_alone = float(((means[alone] - means[neighbours]) ** 2).sum() / 2)
    return max(1 - (float(within.sum()) + left_alone) / (total * len(feature)), 0.0)
