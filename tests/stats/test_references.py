"""The measures against answers from elsewhere: R, SciPy, pandas and published tables."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon

from airflow_drift import compare
from airflow_drift.stats.normality import assess_normality
from airflow_drift.stats.rates import Rate, rates_p_value
from benchmarks.decisions.coverage import coverage, numbers_of
from benchmarks.decisions.scenarios import FAMILIES
from tests.support import real_data
from tests.support.findings import choice, find, sides

WORKED_EXAMPLE = {
    "feature_0": (-0.2546196652120215, "medium"),
    "feature_1": (0.021417499810950664, "small"),
    "feature_2": (-0.37319109615675333, "medium"),
    "feature_3": (-0.08099639963739871, "small"),
    "feature_4": (-0.389333931668137, "medium"),
}


def one_column(train, test):
    return compare(pd.DataFrame({"x": train}, dtype=float), pd.DataFrame({"x": test}, dtype=float))


def test_the_worked_example_from_every_database(database):
    rng = np.random.RandomState(42)
    for name, values in (("train", rng.normal(0, 1, (100, 5))), ("test", rng.normal(0.2, 1.2, (100, 5)))):
        database.write(name, pd.DataFrame(values, columns=list(WORKED_EXAMPLE)))
    report = compare("train", "test", db=database.url)
    for feature, (value, magnitude) in WORKED_EXAMPLE.items():
        d = find(report, "cohens_d", feature)
        assert (d.value, d.magnitude, d.is_primary) == (pytest.approx(value, abs=1e-12), magnitude, True)


@pytest.mark.parametrize("name", [*real_data.NAMES, "worked_example"])
def test_numeric_measures_match_r(name):
    report = compare(*real_data.train_and_test(name))
    for feature, r in real_data.answers(name)["numeric"].items():
        delta = find(report, "cliffs_delta", feature)
        assert delta.value == pytest.approx(r["cliff_delta"], abs=1e-9)
        if abs(delta.value) < 1:  # R has no interval for sides that do not overlap.
            assert [delta.ci_low, delta.ci_high] == pytest.approx(r["cliff_ci95_consistent_normal"], abs=1e-6)
        assert find(report, "hedges_g", feature).value == pytest.approx(r["hedges_g"], abs=1e-9)
        assert find(report, "ks", feature).value == pytest.approx(r["ks_d"], abs=1e-9)
        a, b = r["train"], r["test"]
        spread = (sum(side["sd"] ** 2 * (side["n"] - 1) / side["n"] for side in (a, b)) / 2) ** 0.5
        assert find(report, "cohens_d", feature).value == pytest.approx((a["mean"] - b["mean"]) / spread)
        statistic = a["shapiro_w"] if a["n"] <= 5000 else a["lilliefors_d"]
        if (found := find(report, "normality", feature).train_value) is not None:
            assert found == pytest.approx(statistic, abs=1e-4)


@pytest.mark.parametrize("name", real_data.NAMES)
def test_categorical_measures_match_r(name):
    expected = real_data.answers(name)["categorical"]
    policy = {"features": {feature: {"kind": "categorical"} for feature in expected}}
    report = compare(*real_data.train_and_test(name), policy=policy)
    for feature, r in expected.items():
        assert find(report, "total_variation", feature).value == pytest.approx(r["tvd"], abs=1e-9)
        assert find(report, "cramers_v", feature).value == pytest.approx(r["cramers_v"], abs=1e-9)


@pytest.mark.parametrize("name", [*real_data.NAMES, "worked_example"])
def test_vif_matches_r(name):
    expected = real_data.answers(name)["vif_train"]["values"]
    report = compare(*real_data.train_and_test(name), policy={"columns": list(expected)})
    assert {feature: find(report, "vif", feature).value for feature in expected} == pytest.approx(
        expected, rel=1e-6
    )


@pytest.mark.parametrize("name", ["worked_example", "penguins"])
def test_anderson_darling_matches_r(name):
    train, _ = real_data.train_and_test(name)
    for feature, r in real_data.answers(name)["numeric"].items():
        found = assess_normality(numbers_of(train[feature].dropna().to_numpy(float)), "anderson")
        assert (found.statistic, found.p_value) == pytest.approx((r["train"]["ad_a2"], r["train"]["ad_p"]))


def test_published_effect_sizes():
    effsize = one_column([10, 10, 20, 20, 20, 30, 30, 30, 40, 50], [10, 20, 30, 40, 40, 50])
    assert find(effsize, "cliffs_delta", "x").value == pytest.approx(-0.25)
    pingouin = one_column([3.2, 6.4, 1.8, 2.4, 5.8, 6.5], [2.4, 3.2, 3.2, 1.4, 2.8, 3.5])
    assert find(pingouin, "hedges_g", "x").value == pytest.approx(0.9254296, abs=1e-7)


def test_size_alone_never_rejects_normality():
    rng = np.random.default_rng(0)
    nearly = rng.standard_t(60, 300_000)
    assert stats.normaltest(nearly).pvalue < 1e-9
    assert assess_normality(numbers_of(nearly), "shapiro").is_normal
    assert not assess_normality(numbers_of(rng.standard_t(5, 300_000)), "shapiro").is_normal


def test_the_other_measures_match_scipy_and_pandas():
    train, test = sides(y=lambda rng, rows: rng.poisson(3, rows), level=choice(list("abcd")))
    test["x"] += 0.1 * test.y
    report = compare(train, test)
    assert find(report, "wasserstein", "x").value == pytest.approx(
        stats.wasserstein_distance(train.x, test.x)
    )
    assert find(report, "cohens_d", "x").p_value == pytest.approx(
        stats.ttest_ind(train.x, test.x, equal_var=False).pvalue
    )
    mann_whitney = stats.mannwhitneyu(train.y, test.y, use_continuity=False).pvalue
    assert find(report, "cliffs_delta", "y").p_value == pytest.approx(mann_whitney, rel=0.01)
    shift = test.x.corr(test.y, "spearman") - train.x.corr(train.y, "spearman")
    assert find(report, "correlation_shift", "x").value == pytest.approx(shift)
    p, q = (side.level.value_counts(normalize=True).sort_index() for side in (train, test))
    assert find(report, "jensen_shannon", "level").value == pytest.approx(jensenshannon(p, q, base=2))
    assert find(report, "psi", "level").value == pytest.approx(stats.entropy(p, q) + stats.entropy(q, p))
    counts = [side.level.value_counts().sort_index() for side in (train, test)]
    assert find(report, "total_variation", "level").p_value == pytest.approx(
        stats.chi2_contingency(counts).pvalue, rel=0.01
    )


@pytest.mark.parametrize(
    "cells", [(3, 200, 0, 200), (20, 2000, 0, 200), (50, 100, 70, 100), (0, 10**6, 4, 30)]
)
def test_two_rates_match_fishers_test(cells):
    a, m, b, n = cells
    tails = [
        stats.fisher_exact([[a, m - a], [b, n - b]], alternative=side).pvalue for side in ("less", "greater")
    ]
    assert rates_p_value(Rate(a, m), Rate(b, n)) == pytest.approx(2 * min(tails), rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("shift", [0, 0.3])
@pytest.mark.parametrize(
    ("measure", "family"), [("cohens_d", "normal"), *(("cliffs_delta", f) for f in FAMILIES)]
)
def test_intervals_cover_the_true_value(measure, family, shift):
    assert 0.93 <= coverage(measure, family, (200, 200), shift, runs=2000) <= 0.97
