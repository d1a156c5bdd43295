"""The challenger against the champion."""

import re
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn import metrics

from airflow_drift import DriftError, Policy, evaluate
from airflow_drift.gate.judge import judge
from tests.checks.test_model_metrics import calibration_error, forecast_metrics
from tests.support.findings import find


def rivals(kind="scores", rows=4000, seed=0, offset=0, noise=(0.7, 0.7)):
    """Two models that see the same signal, each through noise of its own."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(offset, 2, rows)
    y, new, old = signal + np.array([rng.logistic(size=rows), *(rng.normal(0, sd, rows) for sd in noise)])
    columns = {
        "scores": (y > 0, expit(new), expit(old)),
        "classes": (np.digitize(each, [-1, 1]) for each in (y, new, old)),
        "numbers": (y + 20, new + 20, old + 20),
    }[kind]
    return pd.DataFrame(dict(zip(("y", "new", "old"), columns, strict=True)) | {"shop": np.arange(rows) % 20})


def comparison(table, kind="scores", segments=(), **model):
    output = {"score" if kind == "scores" else "prediction": "new"}
    policy = {"segments": segments, "model": model}
    return evaluate(test=table, label="y", champion="old", policy=policy, **output)


def test_the_same_ranking_with_half_the_recall_blocks():
    table = rivals().assign(new=lambda table: table.old**4)
    report = comparison(table)
    assert find(report, "roc_auc_vs_champion").status == "pass"
    assert {"f1_vs_champion", "calibration_error_vs_champion"} <= set(report.blocking_features)
    old, new = (metrics.recall_score(table.y, table[name] >= 0.5) for name in ("old", "new"))
    assert re.search(rf"\nrecall +{old:.4g} +{new:.4g} +{new - old:.4g} ", str(report))
    assert f">{old:.3g}" in report.to_html().split('id="champion"')[1].split("</section>")[0]


def test_worse_calibration_alone_blocks_and_so_do_worse_decisions_alone():
    overconfident = comparison(rivals().assign(new=lambda table: expit(3 * logit(table.old))))
    assert set(overconfident.blocking_features) == {"brier_vs_champion", "calibration_error_vs_champion"}
    logits = rivals().assign(old=lambda table: logit(table.old) + 0.5, new=lambda table: table.old - 2)
    assert set(comparison(logits).blocking_features) == {"f1_vs_champion", "balanced_accuracy_vs_champion"}


def test_a_challenger_that_is_better_overall_blocks_on_a_segment_and_names_it():
    table = rivals(noise=(0.2, 1.5)).assign(market=lambda table: np.where(table.index < 320, "ES", "other"))
    table.loc[:319, "new"] = rivals(noise=(5, 0)).new
    report = comparison(table, segments=["market"])
    assert find(report, "roc_auc_vs_champion").value > 0
    assert {f.segment_value for f in report.findings if f.status == "block"} == {"ES"}
    assert "where market is 'ES': roc_auc is 0.6" in str(report)


def test_a_better_model_may_trade_a_little_recall_for_fewer_mistakes():
    table = rivals(rows=20_000, offset=-3, noise=(0, 0)).assign(
        old=lambda table: expit(logit(table.old) + 0.25)
    )
    report = comparison(table)
    assert (report.verdict, find(report, "balanced_accuracy_vs_champion").status) == ("warn", "warn")
    assert comparison(table, metrics={"recall": {"champion_margin": 0.02}}).blocking_features == [
        "recall_vs_champion"
    ]


def test_margins_by_metric_and_by_class():
    table = rivals().assign(new=lambda table: expit(3 * logit(table.old)))
    margins = {"brier": {"champion_margin": "off"}, "calibration_error": {"champion_margin": 0.3}}
    assert comparison(table, metrics=margins).verdict == "pass"
    table = rivals("classes", noise=(0, 1.5))
    table.loc[(table.new == 1) & (table.index < 2800), "new"] = 2
    assert (
        find(
            comparison(table, "classes", classes={1: {"recall": {"champion_margin": 0}}}),
            "recall_vs_champion",
            "1",
        ).status
        == "block"
    )
    with pytest.raises(DriftError, match="Name the `champion` column"):
        evaluate(test=rivals(), label="y", score="new", policy={"model": {"metrics": margins}})


@pytest.mark.parametrize("kind", ["scores", "classes", "numbers"])
def test_no_champion_yet_warns_but_one_that_skips_most_rows_blocks(kind):
    table = rivals(kind)
    report = comparison(table.assign(old=None), kind, ["shop"], champion_margin=0.01)
    assert (report.verdict, find(report, "champion").reason) == ("warn", "no_champion")
    assert "there is no champion yet" in str(report)
    assert "old" in comparison(table.assign(old=table.old[:1000]), kind).blocking_features


def test_the_champion_may_predict_a_class_that_the_batch_lacks_but_not_respell_one():
    table = rivals("classes", noise=(0.1, 0.1))
    old = table.old.mask(table.index < 200, 7)
    report = comparison(table.assign(old=old), "classes")
    assert find(report, "loss_vs_champion").train_value == (old != table.y).mean()
    with pytest.raises(DriftError, match="other than a class"):
        comparison(table[table.index % 3 * (table.old == 1) == 0].replace({"old": {1: 7}}), "classes")


def test_a_stored_comparison_from_before_the_allowance_for_many_tests_is_judged_by_its_interval():
    found = replace(
        find(comparison(rivals(noise=(2, 0))), "roc_auc_vs_champion"), net_size=None, train_value=None
    )
    for margin, status in ((0.01, "block"), (0.5, "pass")):
        [judged] = judge([found], Policy(model={"champion_margin": margin}), "model", date(2026, 1, 1))
        assert judged.status == status


def called(score):
    return lambda y, output: score(y, output >= 0.5)


REFERENCES = {
    "scores": {
        "average_precision": metrics.average_precision_score,
        "log_loss": metrics.log_loss,
        "brier": metrics.brier_score_loss,
        "calibration_error": calibration_error,
        "f1": called(metrics.f1_score),
        "mcc": called(metrics.matthews_corrcoef),
        "fn": called(lambda y, output: (y & ~output).sum()),
    },
    "classes": {
        "accuracy": metrics.accuracy_score,
        "macro_f1": lambda y, output: metrics.f1_score(y, output, average="macro"),
    },
    "numbers": {
        "rmse": metrics.root_mean_squared_error,
        "r2": metrics.r2_score,
        "mae": metrics.mean_absolute_error,
        **{n: lambda *both, n=n: abs(forecast_metrics(*both)[n]) for n in ("mape", "wape", "bias")},
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", REFERENCES)
def test_differences_and_intervals_agree_with_a_bootstrap_of_scikit_learn(kind):
    table = rivals(kind, 1500, noise=(2, 1.3))
    if kind == "numbers":
        table = table.assign(new=table.new + 1, old=table.old - 0.5)
    report = comparison(table, kind, metrics={name: {"champion_margin": 0} for name in REFERENCES[kind]})
    y, new, old = (table[name].to_numpy() for name in ("y", "new", "old"))
    draws = np.random.default_rng(1).integers(1500, size=(150, 1500))
    for name, score in REFERENCES[kind].items():
        found = find(report, f"{name}_vs_champion")
        assert (found.test_value, found.train_value) == pytest.approx((score(y, new), score(y, old)))
        spread = np.std([score(y[at], new[at]) - score(y[at], old[at]) for at in draws])
        assert (found.ci_high - found.ci_low) / 3.92 == pytest.approx(spread, rel=0.2), name


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "offset"), [("scores", 0), ("scores", -4), ("classes", 0), ("numbers", 0)])
def test_an_equal_challenger_is_seldom_blocked_even_with_twenty_segments(kind, offset):
    """The segments' runs hold the whole table's tests too."""
    reports = (comparison(rivals(kind, 2000, seed, offset), kind, ["shop"]) for seed in range(50))
    assert sum(report.verdict == "block" for report in reports) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["scores", "classes", "numbers"])
def test_every_database_and_engine_agrees(database, kind):
    table = rivals(kind, 600, noise=(2, 0.5)).assign(shop=lambda table: table.shop % 2, none=np.nan)
    database.write("duel", table)
    expected = {
        (f.measure, f.feature, f.segment_value): f for f in comparison(table, kind, ["shop"]).findings
    }
    options = {"label": "y", "score" if kind == "scores" else "prediction": "new", "db": database.url}
    for engine in ["stream", "pushdown"][: 1 + database.pushes_down]:
        report = evaluate(test="duel", champion="old", policy={"segments": "shop"}, engine=engine, **options)
        assert len(report.findings) == len(expected)
        for f in report.findings:
            same = expected[f.measure, f.feature, f.segment_value]
            assert (f.status, f.value, f.ci_low) == pytest.approx((same.status, same.value, same.ci_low))
        assert evaluate(test="duel", champion="none", engine=engine, **options).verdict == "warn"
