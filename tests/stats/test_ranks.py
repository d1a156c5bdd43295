"""The short cuts in ranking and comparing, held against SciPy and pandas."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from airflow_drift.stats import dependence
from airflow_drift.stats.binning import exact_bins
from airflow_drift.stats.distributions import Bins
from airflow_drift.stats.dominance import cliffs_delta
from airflow_drift.stats.ordered import count_at_most
from airflow_drift.stats.shape import kolmogorov_smirnov

SHAPES = {
    "either sign": lambda rng, rows: rng.normal(size=rows),
    "ties": lambda rng, rows: rng.poisson(3, rows) - 3.0,
    "apart in the last bits": lambda rng, rows: (
        rng.choice([-1, 1], rows) * (1 + rng.integers(900, size=rows) * 2.0**-52)
    ),
    "extremes": lambda rng, rows: rng.choice([-np.inf, -1e308, -5e-324, -0.0, 0.0, 5e-324, np.inf], rows),
}


@pytest.mark.parametrize("rows", [1, 2, 1024, 3000])
@pytest.mark.parametrize("shape", SHAPES)
def test_midranks(shape, rows):
    values = SHAPES[shape](np.random.default_rng(rows), rows)
    values[1::7] = np.nan
    before = values.copy()
    np.testing.assert_array_equal(dependence.midranks(values), stats.rankdata(values, nan_policy="omit"))
    np.testing.assert_array_equal(values, before)


@pytest.mark.parametrize("sizes", [(3000, 70), (70, 3000), (1001, 1001)])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_largest_gap_and_delta_whichever_side_is_longer(shape, sizes):
    for seed in range(5):
        train, test = (
            SHAPES[shape](np.random.default_rng([seed, side]), rows) for side, rows in enumerate(sizes)
        )
        bins = exact_bins(np.sort(train)), exact_bins(np.sort(test))
        gap = stats.ks_2samp(train, test, method="asymp").statistic
        assert kolmogorov_smirnov(*bins).value == pytest.approx(gap, abs=1e-12)
        delta = (train[:, None] > test).mean() - (train[:, None] < test).mean()
        assert cliffs_delta(*bins).value == pytest.approx(delta, abs=1e-12)


@pytest.mark.parametrize("with_gaps", [[], [0], [1, 3], [0, 1, 2, 3]])
def test_each_pair_is_correlated_on_the_rows_that_have_both(with_gaps):
    rng = np.random.default_rng(0)
    sample = rng.normal(size=(1300, 4)).cumsum(axis=1)
    for column in with_gaps:
        sample[rng.random(1300) < 0.2, column] = np.nan
    table = pd.DataFrame(sample)
    np.testing.assert_allclose(dependence.pearson(sample).value, table.corr(), atol=1e-12)
    np.testing.assert_allclose(dependence.spearman(sample.T).value, table.rank().corr(), atol=1e-12)
    np.testing.assert_array_equal(
        dependence.spearman(sample.T).rows, table.notna().T.astype(int) @ table.notna()
    )


def test_a_count_stays_within_a_bin_that_spans_most_of_all_floats():
    bins = Bins(np.array([-8e307]), np.array([8e307]), np.array([15]))
    assert 1 <= count_at_most(bins, 0.0) <= 15
