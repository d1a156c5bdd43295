"""Columns of many shapes, and holding the error bounds of a profile of one against SciPy's exact answers."""

import numpy as np
from scipy import stats

from airflow_drift.stats import dominance, location, shape
from airflow_drift.stats.ordered import on_one_scale
from tests.support.stream import column_of

SHAPES = {
    "normal": lambda rng, n: rng.normal(50, 10, n),
    "salaries": lambda rng, n: rng.lognormal(11, 0.5, n).round(),
    "round salaries": lambda rng, n: rng.lognormal(11, 0.5, n).round(-3),
    "one rich": lambda rng, n: rng.permutation(np.r_[rng.normal(5e4, 1e4, n - 1).round(2), 123_456_789.12]),
    "cards": lambda rng, n: rng.integers(4 * 10**15, 6 * 10**15, n),
    "phones": lambda rng, n: rng.integers(4_915_112_340_000, 4_915_112_940_000, n),
    "counts": lambda rng, n: rng.poisson(2, n),
    "zeros": lambda rng, n: np.where(rng.random(n) < 0.7, 0, rng.lognormal(5, size=n)),
    "sparse": lambda rng, n: rng.permutation(np.r_[np.zeros(n - 2), rng.uniform(-9e4, 9e4, 2).round(2)]),
    "prices": lambda rng, n: np.where(
        rng.random(n) < 0.98, rng.choice([9.99, 19.99], n), rng.uniform(0, 30, n)
    ),
    "tiny": lambda rng, n: rng.standard_cauchy(n) * 1e-9,
}


def assert_bounds_hold(numbers, values, others):
    """`numbers` stand for `values`, which are compared with `others`."""
    train, test = on_one_scale(numbers, column_of(others).numbers)
    a, b = ((side - side.dtype.type(train.origin)).astype(float) for side in (values, others))
    bins = train.bins
    assert bins.total == len(a)
    assert (bins.counts > 0).all()
    assert (bins.low <= bins.high).all()
    assert (bins.high[:-1] <= bins.low[1:]).all()
    assert abs(train.mean - a.mean()) <= train.blur + 1e-9 * a.std()
    assert abs(train.variance**0.5 - a.std()) <= train.blur + 1e-9 * a.std()
    for estimate, truth in (
        (
            dominance.cliffs_delta(bins, test.bins),
            2 * stats.mannwhitneyu(a, b).statistic / len(a) / len(b) - 1,
        ),
        (shape.kolmogorov_smirnov(bins, test.bins), stats.ks_2samp(a, b, method="asymp").statistic),
        (shape.wasserstein(bins, test.bins), stats.wasserstein_distance(a, b)),
        (location.cohens_d(train, test), (a.mean() - b.mean()) / np.sqrt(a.var() / 2 + b.var() / 2)),
    ):
        assert abs(estimate.value - truth) <= estimate.error_bound + 1e-9 * (1e-3 + abs(truth))
