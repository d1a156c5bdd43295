"""How columns move together, from a sample of rows by columns with NaN where a value is missing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from airflow_drift.stats.binning import run_edges
from airflow_drift.stats.distributions import Counts, Floats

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
    order, edges = _ranked(values)
    ranks[order] = np.repeat((edges[:-1] + edges[1:] + 1) / 2, np.diff(edges))
    return ranks


def standard_ranks(values: Floats) -> Floats:
    """Midranks with mean 0 and sd 1, and 0 where a value is missing or if none differs."""
    z = np.zeros(len(values))
    order, edges = _ranked(values)
    if len(edges) > 2:
        centred, ties = (edges[:-1] + edges[1:] - len(order)).astype(float), edges[1:] - edges[:-1]
        centred /= np.sqrt((centred * centred) @ ties / len(order))
        z[order] = centred if len(ties) == len(order) else centred.repeat(ties)
    return z


def _ranked(values: Floats) -> tuple[Counts, Counts]:
    """The rows that have a value, from the lowest, and where the runs of ties start and end among them."""
    present = np.flatnonzero(~np.isnan(values))
    order = present[values[present].argsort()]
    return order, run_edges(values[order])


def spearman(columns: Sequence[Floats]) -> Correlations:
    """Each column is ranked once, among all its values."""
    z, is_present = (np.empty((len(columns), len(columns[0])), kind) for kind in (float, bool))
    for index, column in enumerate(columns):
        z[index], is_present[index] = standard_ranks(column), ~np.isnan(column)
    return _correlations(z.T, is_present.T)


def pearson(sample: Floats) -> Correlations:
    return _correlations(standardise(sample), np.isfinite(sample))


def _correlations(z: Floats, finite: NDArray[np.bool_]) -> Correlations:
    # Columns without gaps all have the same rows, so one of them stands for the rest.
    has_gaps = np.count_nonzero(finite, axis=0) < len(finite)
    shown, alike = np.unique(
        np.where(has_gaps, np.arange(len(has_gaps)), has_gaps.argmin()), return_inverse=True
    )
    together = np.zeros((len(shown), len(shown)))
    beside = np.zeros((3, z.shape[1], len(shown)))
    crossed = np.zeros((3, z.shape[1], z.shape[1]))
    for start in range(0, len(z), _BLOCK_ROWS):
        x, present = z[start : start + _BLOCK_ROWS], finite[start : start + _BLOCK_ROWS, shown].astype(float)
        squares = x * x
        together += present.T @ present
        beside += [power.T @ present for power in (x, squares, squares * squares)]
        crossed += [x.T @ x, squares.T @ squares, (squares * x).T @ x]
    rows = together[np.ix_(alike, alike)]
    with np.errstate(invalid="ignore", divide="ignore"):
        means, seconds, fourths = beside[:, :, alike] / rows
        products, square_products, cube_products = crossed / rows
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
        rows = slice(None) if present.all() else np.flatnonzero(present)
        values = column[rows]
        if len(values) and (least := values.min()) < (greatest := values.max()):
            # Scaling by a power of two is exact and rules out overflow; so is subtracting one of the values.
            values = np.ldexp(values, -np.frexp(max(-least, greatest))[1])
            values -= values[0]
            values -= values.mean()
            out[rows] = values / np.sqrt(np.square(values).mean())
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
