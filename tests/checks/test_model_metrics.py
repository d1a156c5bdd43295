"""Model metrics against R, scikit-learn and published tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

from airflow_drift import Table, evaluate
from tests.support import real_data
from tests.support.findings import find

seeded = settings(derandomize=True, max_examples=25, deadline=None, database=None)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def assert_bike_matches_r(report, score, tolerance):
    r = real_data.answers("bike")["model"]
    for side in ("train", "test"):
        expected = r[side][score]
        for name in expected.keys() - {"n_distinct_scores", "var_delong", "ci95_delong", "auc"}:
            assert getattr(find(report, name), f"{side}_value") == pytest.approx(expected[name], abs=1e-9)
        auc = find(report, "roc_auc")
        assert getattr(auc, f"{side}_value") == pytest.approx(expected["auc"], abs=tolerance)
    assert [auc.ci_low, auc.ci_high] == pytest.approx(
        r["test"][score]["ci95_delong"], abs=max(tolerance, 1e-6)
    )
    paired, versus = r["test"]["delong_paired_a_minus_b"], find(report, "roc_auc_vs_champion")
    sign = 1 if score == "score_a" else -1
    assert sign * versus.value == pytest.approx(paired["auc_diff"], abs=2 * tolerance)
    assert sorted([sign * versus.ci_low, sign * versus.ci_high]) == pytest.approx(
        paired["ci95"], abs=max(2 * tolerance, 1e-6)
    )


@pytest.mark.parametrize(
    ("score", "champion", "verdict"), [("score_a", "score_b", "pass"), ("score_b", "score_a", "block")]
)
def test_bike_matches_r(score, champion, verdict):
    train, test = (
        table for _, table in sorted(real_data.read("bike", "scored.csv.gz").groupby("split"), reverse=True)
    )
    report = evaluate(train, test, label="label", score=score, champion=champion)
    assert_bike_matches_r(report, score, 1e-9)
    assert (report.verdict, find(report, "fit").reason) == (verdict, "good_fit")


@pytest.mark.slow
def test_bike_matches_r_on_every_database_and_engine(database):
    database.write("scored", real_data.read("bike", "scored.csv.gz"))
    train, test = (Table("scored", "split = :split", {"split": side}) for side in ("train", "test"))
    for engine in ["stream", "pushdown"][: 1 + database.pushes_down]:
        report = evaluate(
            train, test, label="label", score="score_a", champion="score_b", db=database.url, engine=engine
        )
        assert_bike_matches_r(report, "score_a", find(report, "roc_auc").error_bound + 1e-9)


def test_hanley_and_mcneils_table():
    ratings = np.repeat([1, 2, 3, 4, 5] * 2, [33, 6, 6, 11, 2, 3, 2, 2, 11, 33])
    report = evaluate(
        test=pd.DataFrame({"ill": np.arange(109) >= 58, "rating": ratings}),
        label="ill",
        score="rating",
        cutoff=4,
    )
    assert find(report, "roc_auc").value == pytest.approx(0.8931711, abs=1e-7)
    assert (find(report, "tp").value, find(report, "brier").reason) == (44, "scores_are_not_probabilities")
    recall = find(report, "recall")
    assert (recall.ci_low, recall.ci_high) == pytest.approx(
        tuple(stats.binomtest(44, 51).proportion_ci(method="wilson"))
    )


@seeded
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 10).map(lambda n: n / 10)), max_size=80))
def test_binary_metrics_agree_with_scikit_learn_on_tied_scores(rows):
    table = pd.DataFrame([(0, 0.5), (1, 0.4), *rows], columns=["y", "p"])
    report, called = evaluate(test=table, label="y", score="p"), table.p >= 0.5
    expected = {
        "roc_auc": metrics.roc_auc_score(table.y, table.p),
        "average_precision": metrics.average_precision_score(table.y, table.p),
        "log_loss": metrics.log_loss(table.y, table.p),
        "brier": metrics.brier_score_loss(table.y, table.p),
        "calibration_error": calibration_error(table.y, table.p),
        "mcc": metrics.matthews_corrcoef(table.y, called),
        **{
            name: getattr(metrics, f"{name}_score")(table.y, called)
            for name in ("accuracy", "precision", "recall", "f1", "balanced_accuracy")
        },
    }
    assert {name: find(report, name).value for name in expected} == pytest.approx(expected, abs=1e-9)
    fpr, tpr, _ = metrics.roc_curve(table.y, table.p, drop_intermediate=False)
    if len(table) >= 10:
        points = np.round(list(report.details["roc"]["test"].values()), 9).T
        assert set(map(tuple, points)) <= set(zip(fpr.round(9), tpr.round(9), strict=True))


def calibration_error(label, score):
    positive, mean = calibration_curve(label, score, n_bins=10)
    rows = np.bincount(np.searchsorted(np.linspace(0, 1, 11)[1:-1], score))
    return np.average(abs(positive - mean), weights=rows[rows > 0])


@pytest.mark.slow
def test_calibration_and_forecast_metrics_on_every_database_and_engine(database):
    rng = np.random.default_rng(0)
    p, amount = np.r_[np.arange(11) / 10, rng.random(7000)], rng.normal(5, 4, 7011)
    table = pd.DataFrame({"y": rng.random(7011) < p**2, "p": p, "amount": amount, "guess": amount + p})
    database.write("scored", table)
    for engine in ["stream", "pushdown"][: 1 + database.pushes_down]:
        options = {"test": "scored", "db": database.url, "engine": engine}
        report = evaluate(label="y", score="p", **options)
        assert find(report, "calibration_error").value == pytest.approx(calibration_error(table.y, p))
        positive, mean = calibration_curve(table.y, p, n_bins=10)
        plot = report.details["calibration"]["test"]
        assert (plot["positive"], plot["score"]) == (pytest.approx(positive), pytest.approx(mean, abs=5e-4))
        report = evaluate(label="amount", prediction="guess", **options)
        expected = forecast_metrics(table.amount, table.guess)
        assert {name: find(report, name).value for name in expected} == pytest.approx(expected)


def forecast_metrics(label, prediction):
    size = abs(label).mean()
    return {
        "mape": metrics.mean_absolute_percentage_error(label, prediction),
        "wape": metrics.mean_absolute_error(label, prediction) / size,
        "bias": (prediction - label).mean() / size,
    }


@seeded
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=80))
def test_multiclass_metrics_agree_with_scikit_learn(rows):
    table = pd.DataFrame([(0, 1), (1, 2), (2, 3), (3, 0)] * 10 + rows, columns=["y", "p"])
    report = evaluate(test=table, label="y", prediction="p")
    assert (
        report.details["confusion"]["test"]["counts"] == metrics.confusion_matrix(table.y, table.p).tolist()
    )
    assert find(report, "mcc").value == pytest.approx(metrics.matthews_corrcoef(table.y, table.p))
    for name in ("precision", "recall", "f1"):
        score = getattr(metrics, f"{name}_score")
        assert [find(report, name, label).value for label in "0123"] == pytest.approx(
            list(score(table.y, table.p, average=None))
        )
        for average in ("macro", "weighted"):
            assert find(report, f"{average}_{name}").value == pytest.approx(
                score(table.y, table.p, average=average)
            )


@pytest.mark.parametrize("odd_row", [("never predicted", "a"), ("a", "never a label")])
def test_averages_count_an_undefined_class_as_scikit_learn_does(odd_row):
    table = pd.DataFrame(
        [("a", "a"), ("b", "b"), ("b", "b"), ("a", "b")] * 50 + [odd_row], columns=["y", "p"]
    )
    policy = {"model": {"metrics": {"weighted_precision": {"min": 0.5}}}}
    report = evaluate(test=table, label="y", prediction="p", policy=policy)
    assert find(report, "weighted_precision").status == "pass"
    for average in ("macro", "weighted"):
        expected = metrics.precision_recall_fscore_support(table.y, table.p, average=average)[:3]
        found = [find(report, f"{average}_{name}").value for name in ("precision", "recall", "f1")]
        assert found == pytest.approx(expected)


@seeded
@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.floats(-1e6, 1e6)), max_size=80))
def test_regression_metrics_agree_with_scikit_learn(rows):
    table = pd.DataFrame([(0.5, 1.0), (2.5, 2.0), *rows], columns=["y", "p"])
    report = evaluate(test=table, label="y", prediction="p")
    expected = [
        score(table.y, table.p)
        for score in (metrics.mean_absolute_error, metrics.root_mean_squared_error, metrics.r2_score)
    ]
    assert [find(report, name).value for name in ("mae", "rmse", "r2")] == pytest.approx(expected)
    expected = forecast_metrics(table.y, table.p)
    assert {name: find(report, name).value for name in expected} == pytest.approx(expected, 1e-9, 1e-9)
