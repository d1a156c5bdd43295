"""The sampling variance of one model's metric minus another's, on the same rows.

A mean over rows has its exact variance. Any other metric has the Poisson bootstrap's, in which a row of a
sample, or a cell of a table, is weighed by how many rows it stands for.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from airflow_drift.stats.distributions import Counts, Floats
from airflow_drift.stats.metrics import Tally
from airflow_drift.stats.predictions import PROBABILITY_FLOOR, TENTHS, Errors

DRAWS = 200


def resampled(rows: Floats | Counts, draws: int = DRAWS) -> Iterator[Counts]:
    """How many times each is taken, in each draw. The same every run."""
    random = np.random.default_rng(0)
    return (random.poisson(rows) for _ in range(draws))


def variance_of(draws: ArrayLike) -> float:
    """Of those that are defined. NaN if most are not."""
    values = np.asarray(draws, dtype=float)
    defined = values[np.isfinite(values)]
    return float(defined.var(ddof=1)) if 2 * len(defined) > len(values) else math.nan


def of_mean(gaps: Floats, rows: Floats) -> float:
    squares = (gaps - np.average(gaps, weights=rows)) ** 2
    return float(np.average(squares, weights=rows) / max(rows.sum() - 1, 1))


def tallies(cells: Counts, rows: Floats, classes: int) -> list[Tally]:
    """Each model's draws. `cells` has three rows of classes: the label, and what each model called it."""
    actual, *models = cells
    places = [(np.where(called == actual, actual, classes), actual, called) for called in models]
    draws = np.array(
        [
            [[np.bincount(place, weights, classes + 1)[:classes] for place in own] for own in places]
            for weights in resampled(rows)
        ]
    )
    return [Tally(*model) for model in draws.transpose(1, 2, 0, 3)]


def collapse(keys: Counts, rows: Floats) -> tuple[Counts, Counts, Floats]:
    """The distinct columns of small whole numbers, the place of each column among them, and their rows."""
    codes = np.ravel_multi_index(tuple(keys), tuple(keys.max(axis=1) + 1))
    _, first, place = np.unique(codes, return_index=True, return_inverse=True)
    return keys[:, first], place, np.asarray(np.bincount(place, rows), dtype=float)


# In the next four, `scores` has a row for each model, and `label` is 0 or 1.


def brier(label: Counts, scores: Floats, rows: Floats) -> float:
    return of_mean(np.subtract(*(scores.clip(0, 1) - label) ** 2), rows)


def log_loss(label: Counts, scores: Floats, rows: Floats) -> float:
    likelihoods = np.where(label, scores, 1 - scores).clip(PROBABILITY_FLOOR, 1)
    return of_mean(np.subtract(*np.log(likelihoods)), rows)


def calibration_error(label: Counts, scores: Floats, rows: Floats) -> float:
    (_, *tenths), place, sizes = collapse(np.vstack([label, np.searchsorted(TENTHS, scores)]), rows)
    misses = [np.bincount(place, (label - own) * rows) / sizes for own in scores.clip(0, 1)]
    draws = np.array(list(resampled(sizes)))
    first, second = (
        np.abs((draws * miss) @ np.eye(10)[tenth]).sum(axis=1)
        for tenth, miss in zip(tenths, misses, strict=True)
    )
    return variance_of((first - second) / rows.sum())


def average_precision(label: Counts, scores: Floats, rows: Floats) -> float:
    ranks = [np.unique(-own, return_inverse=True)[1] for own in scores]

    @np.errstate(all="ignore")
    def value(rank: Counts, weights: Counts) -> float:
        found, called = np.bincount(rank, weights * label), np.bincount(rank, weights)
        return float(np.nansum(found * found.cumsum() / called.cumsum()) / found.sum())

    return variance_of([value(ranks[0], weights) - value(ranks[1], weights) for weights in resampled(rows)])


OF_SCORES: dict[str, Callable[[Counts, Floats, Floats], float]] = {
    each.__name__: each for each in (brier, log_loss, calibration_error, average_precision)
}


@np.errstate(all="ignore")
def of_errors(errors: Errors) -> dict[str, float]:
    """Each regression metric's difference is that of a mean loss, scaled. For bias it is of the sizes."""
    own, other, gaps = errors.losses, errors.champion, errors.gaps
    assert other
    assert gaps
    signed = gaps.signed.variance
    if own.signed.mean * other.signed.mean < 0:  # The sizes then differ by the errors' sum.
        signed = max(2 * own.signed.variance + 2 * other.signed.variance - signed, 0)
    scaled = {
        "loss": (gaps.squared.variance, 1.0),
        "rmse": (gaps.squared.variance, math.sqrt(own.squared.mean) + math.sqrt(other.squared.mean) or 1),
        "r2": (gaps.squared.variance, errors.label.variance),
        "mae": (gaps.absolute.variance, 1.0),
        "wape": (gaps.absolute.variance, errors.label_size.mean),
        "mape": (gaps.relative.variance, 1.0),
        "bias": (signed, errors.label_size.mean),
    }
    return {
        name: float(np.float64(variance) / scale / scale / max(errors.rows - 1, 1))
        for name, (variance, scale) in scaled.items()
    }
