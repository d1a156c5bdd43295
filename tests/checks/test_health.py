"""The health of the training set."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from airflow_drift import compare
from tests.support.findings import choice, find, normal, sides


def derived(tables, **columns):
    return [table.assign(**columns) for table in tables]


def test_exact_dependence_is_named_and_gates_only_by_policy():
    tables = derived(sides(a=normal(), b=normal()), total=lambda t: t.a + t.b)
    report = compare(*tables)
    assert report.verdict == "pass"
    assert (find(report, "vif", "total").value, find(report, "vif", "total").reason) == (
        None,
        "exact_dependence",
    )
    assert find(report, "vif", "x").value == pytest.approx(1, abs=0.02)
    assert "Drop total" in find(report, "vif", "total").advice
    assert "an exact linear combination of" in str(report)
    assert compare(*tables, policy={"thresholds": {"vif": {"block": 100}}}).blocking_features == [
        "a",
        "b",
        "total",
    ]


def test_a_third_feature_that_explains_a_correlation_is_named():
    tables = derived(
        sides(ice=normal(0, 0.4), swim=normal(0, 0.4)), ice=lambda t: t.ice + t.x, swim=lambda t: t.swim + t.x
    )
    report = compare(*tables, policy={"thresholds": {"collinearity": {"warn": 0.8}}})
    (pair,) = (
        f
        for f in report.findings
        if (f.measure, f.feature, f.other_feature) == ("collinearity", "ice", "swim")
    )
    assert (pair.status, pair.value) == ("warn", pytest.approx(tables[0].ice.corr(tables[0].swim)))
    assert "with x held fixed" in pair.message
    assert "cause" not in pair.message + pair.advice


def test_rows_per_feature_and_principal_components():
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(6, 40))
    train, test = (rng.normal(size=(200, 6)) @ mixing + rng.normal(0, 0.3, (200, 40)) for _ in range(2))
    report = compare(train, test, policy={"thresholds": {"rows_per_feature": {"block": 10}}})
    assert (find(report, "rows_per_feature").value, report.blocking_features) == (5, ["rows_per_feature"])
    assert "PCA" in find(report, "rows_per_feature").advice
    assert find(report, "principal_components").value == PCA(0.95).fit(scale(train)).n_components_


@pytest.mark.parametrize("target_in_test", [True, False])
def test_a_feature_that_determines_the_target_warns_of_leakage(target_in_test):
    train, test = derived(
        sides(
            4000, label=choice(["stay", "leave"], [0.97, 0.03]), many=choice([f"c{i}" for i in range(1500)])
        ),
        refund=lambda t: (t.label == "leave") * 50 + t.x.abs(),
        status=lambda t: t.label.map({"stay": "open", "leave": "closed"}),
        useful=lambda t: (t.label == "leave") * 2 + t.x,
    )
    report = compare(
        train, test if target_in_test else test.drop(columns="label"), policy={"target": "label"}
    )
    assert {f.feature for f in report.findings if f.status == "warn"} == {"refund", "status"}
    assert find(report, "target_leakage", "many").value < 0.1


def test_leakage_into_a_numeric_target_may_have_any_shape():
    report = compare(*derived(sides(other=normal()), y=lambda t: t.x**2), policy={"target": "y"})
    assert [find(report, "target_leakage", name).status for name in ("x", "other")] == ["warn", "pass"]


@pytest.mark.slow
def test_pairwise_work_is_capped_and_says_so():
    report = compare(*np.random.default_rng(0).normal(size=(2, 40, 305)))
    assert "first 300 of 305" in find(report, "pairwise").message
    assert sum(f.measure == "cohens_d" for f in report.findings) == 305
