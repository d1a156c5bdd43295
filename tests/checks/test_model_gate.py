"""What the model gate decides."""

import re
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from airflow_drift import DriftError, Policy, evaluate
from airflow_drift.gate.judge import judge
from tests.support.findings import find


def counted(tp, tn, fp, fn, classes=(0, 1)):
    no, yes = classes
    return pd.DataFrame(
        [(yes, yes)] * tp + [(no, no)] * tn + [(no, yes)] * fp + [(yes, no)] * fn, columns=["y", "p"]
    )


def erring(rate, rows=500):
    wrong = round(rate * rows)
    return counted(rows - wrong, rows - wrong, wrong, wrong)


def scored(separation, rows=2000, rate=0.5, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < rate
    return pd.DataFrame({"y": y, "p": stats.norm.cdf(rng.normal(separation * y - 1))})


def regression(noise, rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=rows)
    return pd.DataFrame({"y": y, "p": y + rng.normal(0, noise, rows)})


def hard(train, test, model=None, **options):
    return evaluate(train, test, label="y", prediction="p", policy={"model": model or {}}, **options)


def test_calling_every_tumour_benign_blocks():
    report = hard(None, counted(0, 91, 0, 9, ("benign", "malignant")), positive="malignant")
    assert [find(report, name).value for name in ("accuracy", "recall", "precision")] == [0.91, 0, None]
    assert report.blocking_features == ["baseline"]


@pytest.mark.parametrize("column", ["prediction", "score"])
def test_accuracy_that_misleads_warns(column):
    report = evaluate(test=counted(1, 90, 1, 8), label="y", **{column: "p"})
    assert [find(report, name).value for name in ("precision", "recall")] == [0.5, 1 / 9]
    assert (report.verdict, find(report, "baseline").reason) == ("warn", "accuracy_misleads")


def test_a_rare_event_model_that_ranks_well_is_not_blocked_and_one_without_skill_is():
    rare = scored(2, 20_000, rate=0.005).assign(p=lambda table: table.p / 10)
    assert evaluate(test=rare, label="y", score="p").verdict == "warn"
    assert evaluate(test=scored(0.03), label="y", score="p").blocking_features == ["baseline"]
    assert hard(None, regression(0).assign(p=lambda table: table.y.mean())).blocking_features == ["baseline"]


@pytest.mark.parametrize(
    ("errors", "reason", "status", "advice"),
    [
        ((0.01, 0.30), "high_variance", "block", "regularisation, bagging, more data"),
        ((0.40, 0.55), "high_bias_and_variance", "block", "boosting"),
        ((0.40, 0.42), "high_bias", "block", "more capacity"),
        ((0.006, 0.01), "good_fit", "pass", ""),
        ((0.15, 0.16), "good_fit", "pass", ""),
    ],
)
def test_fit(errors, reason, status, advice):
    report = hard(*map(erring, errors))
    fit = find(report, "fit")
    assert (fit.reason, fit.status, report.verdict) == (reason, status, status)
    assert (fit.train_value, fit.test_value) == pytest.approx(errors)
    assert advice in (fit.advice or "")


def test_fit_sees_overfitting_on_rare_events_and_in_regression():
    assert find(hard(counted(50, 4950, 0, 0), counted(15, 4945, 5, 35)), "fit").reason == "high_variance"
    assert find(hard(regression(0.1), regression(0.7, seed=1)), "fit").reason == "high_variance"
    assert find(hard(regression(0.9), regression(0.9, seed=1)), "fit").reason == "high_bias"


def test_fit_limits_are_settable_and_a_gap_within_noise_only_warns():
    assert hard(erring(0.15), erring(0.16), {"fit": {"bias": 0.15}}).blocking_features == ["fit"]
    assert hard(erring(0.01), erring(0.3), {"fit": "off"}).verdict == "pass"
    assert find(hard(erring(0.1, 20), erring(0.25, 20)), "fit").status == "inconclusive"
    assert find(hard(erring(0.1, 20), erring(0.25, 20), {"fit": {"variance": 0.1}}), "fit").status == "block"


def test_a_gap_may_be_drift_where_the_labels_moved():
    assert (
        "labels drifted (positive 50% -> 20%)"
        in find(hard(erring(0.01), counted(140, 560, 240, 60)), "fit").message
    )
    assert "drifted" not in find(hard(erring(0.01), erring(0.3)), "fit").message


@pytest.mark.parametrize(
    ("limits", "verdict"),
    [
        ({"accuracy": {"min": 0.8}}, "pass"),
        ({"accuracy": {"min": 0.81}}, "block"),
        ({"accuracy": {"min": {"warn": 0.9, "block": 0.7}}}, "warn"),
        ({"fn": {"max": 0}}, "block"),
        ({"recall": {"max_drop": 0.05}}, "pass"),
        ({"recall": {"max_drop": 0}}, "block"),
        ({"fp": {"max_drop": 10}}, "block"),
    ],
)
def test_limits_on_metrics(limits, verdict):
    assert hard(erring(0.15), erring(0.2), {"metrics": limits}).verdict == verdict


def test_a_drop_in_a_negative_metric_is_taken_as_written():
    train, test = regression(1.4), regression(1.6)
    rules = {"baseline": "off", "fit": "off"}
    drop = find(hard(train, test, rules | {"metrics": {"r2": {"max_drop": 1, "min": -2}}}), "r2_drop")
    assert drop.test_value < drop.train_value < 0
    assert (drop.status, drop.value) == ("pass", pytest.approx(drop.train_value - drop.test_value))
    assert hard(train, test, rules | {"metrics": {"r2": {"max_drop": 0.1}}}).blocking_features == ["r2_drop"]


def test_a_limit_that_cannot_act_does_not_pass():
    assert hard(None, erring(0.1), {"metrics": {"f1": {"max_drop": 0.1}}}).blocking_features == ["f1_drop"]
    with pytest.raises(DriftError, match="limits roc_auc, which these predictions do not have"):
        hard(None, erring(0.1), {"metrics": {"roc_auc": {"min": 0.8}}})


def test_limits_on_one_class():
    table = pd.DataFrame({"y": ["a", "b", "c"] * 100, "p": ["a", "b", "c", "a", "b", "a"] * 50})
    assert hard(None, table, {"classes": {"c": {"recall": {"min": 0.6}}}}).blocking_features == ["c"]


@pytest.mark.parametrize("column", ["score", "classes", "numbers"])
def test_a_challenger_blocks_only_when_worse_beyond_noise_and_margin(column):
    better, alike, worse = {
        "score": [scored(2).p, scored(2).p.where(np.arange(2000) > 3, 0.5), scored(1.5).p],
        "classes": [scored(2).p >= 0.5, scored(2).p >= 0.501, scored(1.5).p >= 0.5],
        "numbers": [regression(0.3).p, regression(0.3).p.round(1), regression(0.5).p],
    }[column]
    table = pd.DataFrame(
        {
            "y": (regression(0) if column == "numbers" else scored(2)).y,
            "better": better,
            "alike": alike,
            "worse": worse,
        }
    )

    def against(challenger, champion, **model):
        output = {"score" if column == "score" else "prediction": challenger}
        return evaluate(test=table, label="y", champion=champion, policy={"model": model}, **output)

    assert against("better", "worse").verdict == against("better", "better").verdict == "pass"
    blocked = against("worse", "better")
    assert ("roc_auc_vs_champion" if column == "score" else "loss_vs_champion") in blocked.blocking_features
    assert against("worse", "better", champion_margin="off").verdict == "pass"
    assert against("worse", "better", champion_margin=0.9).verdict == "pass"
    assert against("alike", "better", champion_margin=0.01).verdict == "pass"
    if column == "numbers":
        paired = stats.ttest_rel((worse - table.y) ** 2, (better - table.y) ** 2).confidence_interval()
        loss = find(blocked, "loss_vs_champion")
        assert (loss.ci_low, loss.ci_high) == pytest.approx(tuple(paired), rel=1e-3)


def test_null_scores_and_labels_are_counted_and_reported():
    table = scored(2).astype({"y": "boolean"})
    table.loc[:99, "p"], table.loc[90:119, "y"] = np.nan, None
    report = evaluate(test=table, label="y", score="p")
    assert (report.verdict, find(report, "rows").value) == ("warn", 1880)
    assert "100 of 2,000 test rows" in find(report, "missing", "p").message
    assert find(report, "missing", "y").value == 0.015
    assert evaluate(test=table.assign(p=np.nan), label="y", score="p").verdict == "block"
    assert evaluate(test=table[:0], label="y", score="p").verdict == "block"


@pytest.mark.parametrize(
    "classes", [(0, 1), (False, True), (-1.0, 1.0), ("no", "yes"), ("False", "True"), ("0", "1")]
)
def test_an_evident_positive_class_needs_no_naming(classes):
    assert find(hard(None, counted(40, 50, 3, 7, classes)), "tp").value == 40


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (counted(40, 50, 3, 7, ("cat", "dog")), {}, "'cat', 'dog' is the positive one"),
        (counted(40, 50, 3, 7, (1, 2)), {}, "Name it as `positive`"),
        (counted(40, 50, 3, 7, ("cat", "dog")), {"positive": "Dog"}, "the classes are 'cat', 'dog'"),
        (scored(2), {}, "Name it as `score`"),
        (regression(0.1).mul(100).round(), {}, "Set `problem`"),
        (erring(0.1).assign(p=lambda table: table.p.map({0: "no", 1: "yes"})), {}, "no class in common"),
        (erring(0.1), {"champion": "pp"}, "no column 'pp'. Did you mean 'p'"),
    ],
)
def test_what_is_ambiguous_is_asked_for(table, options, message):
    with pytest.raises(DriftError, match=message):
        hard(None, table, **options)


def test_limits_hold_in_segments_that_are_large_enough():
    table = pd.concat(
        [erring(0.05).assign(s="good"), erring(0.4, 50).assign(s="poor"), erring(0.5, 10).assign(s="tiny")]
    )
    policy = {"segments": ["s"], "model": {"metrics": {"accuracy": {"min": 0.8}}}}
    report = evaluate(test=table, label="y", prediction="p", policy=policy)
    assert [(f.measure, f.segment_value) for f in report.findings if f.status == "block"] == [
        ("accuracy", "poor")
    ]
    assert find(report, "rows", None, "tiny").status == "skipped"


def test_judging_again_gives_what_a_new_run_would():
    rules = {"fit": {"variance": 0.5}, "metrics": {"f1": {"max_drop": 0.1}}}
    before, after = hard(erring(0.01), erring(0.3)), hard(erring(0.01), erring(0.3), rules)
    assert judge(before.findings, Policy(model=rules), "model", date(2026, 1, 1)) == after.findings
    assert judge(after.findings, Policy(), "model", date(2026, 1, 1)) == before.findings


def test_a_champion_that_does_not_hold_classes_is_refused():
    table = erring(0.3).assign(old=lambda table: table.y.where(table.index % 2 == 0, 0.7))
    with pytest.raises(DriftError, match="other than a class in 500 rows"):
        hard(None, table, champion="old")


def test_no_limit_lies_idle_or_takes_a_default_away():
    table = scored(2)
    table.loc[:1199, "p"] = np.nan
    rules = {"model": {"metrics": {"missing": {"max_drop": 0.05}}}}
    assert evaluate(table, table, label="y", score="p", policy=rules).blocking_features == ["p"]
    rules = {"thresholds": {"missing": {"block": 0.05}}}
    assert evaluate(test=table[1000:], label="y", score="p", policy=rules).blocking_features == ["p"]
    with pytest.raises(DriftError, match="needs predictions on train"):
        hard(None, erring(0.1), {"fit": {"variance": 0}})


def test_an_infinite_prediction_blocks():
    table = regression(0.1)
    table.loc[0, "p"] = np.inf
    assert find(hard(None, table), "infinite", "p").status == "block"


def test_infinite_scores_block_and_a_stray_one_warns():
    def verdict(rows):
        table = scored(2)
        table.loc[table.p.nlargest(rows).index, "p"] = np.inf
        return find(evaluate(test=table, label="y", score="p"), "infinite", "p").status

    assert (verdict(200), verdict(1)) == ("block", "warn")


@pytest.mark.parametrize("column", ["score", "prediction"])
def test_predictions_that_are_missing_by_class_block(column):
    table, chance = scored(2, 5000, rate=0.1), np.random.default_rng(1).random(5000)
    table["p"] = table.p if column == "score" else table.p.round()

    def check(is_lost, **model):
        test = table.assign(p=table.p.mask(is_lost))
        return evaluate(test=test, label="y", policy={"model": model}, **{column: "p"})

    report = check(table.y & (chance < 0.95))
    assert "missing_by_class" in report.blocking_features
    assert re.search(r"missing for 9\d% of class '1' and 0% of the other rows", str(report))
    assert find(check(chance < 0.3), "missing_by_class").status == "pass"
    allowed = check(table.y & (chance < 0.3), metrics={"missing_by_class": {"max": 0.5}})
    assert allowed.verdict == "warn"


def test_text_classes_that_look_like_numbers_are_classes():
    table = pd.DataFrame(
        {"y": ["1.1", "1.10", "1.2"] * 100, "p": ["1.1", "1.10", "1.2", "1.1", "1.1", "1.2"] * 50}
    )
    report = hard(None, table)
    assert report.details["confusion"]["test"]["classes"] == ["1.1", "1.10", "1.2"]
    assert find(report, "recall", "1.10").value == 0.5
    assert hard(None, regression(0.1).round(3).astype(str)).details["problem"] == "regression"


@pytest.mark.parametrize("classes", [("cat", "dog"), (0, 1), (1, 2)])
def test_an_average_is_judged_when_a_class_is_absent(classes):
    table = counted(400, 450, 50, 100, classes)
    verdicts = [hard(None, table, {"metrics": {"macro_f1": {"min": least}}}).verdict for least in (0.8, 0.9)]
    assert verdicts == ["pass", "block"]


def demand(factor, rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    expected = rng.lognormal(3, 1, rows)
    return pd.DataFrame({"y": rng.poisson(expected), "p": expected * factor, "shop": np.arange(rows) % 20})


@pytest.mark.parametrize(
    ("factor", "limits", "verdict"),
    [
        (0.7, {}, "block"),
        (1.2, {}, "block"),
        (0.92, {}, "warn"),
        (0.98, {}, "pass"),
        (0.7, {"max": 0.4}, "pass"),
        (0.96, {"max": 0.02}, "block"),
        (1.2, {"min": -0.01, "max": 0.3}, "pass"),
        (1.2, {"min": -0.01}, "block"),
    ],
)
def test_a_clear_bias_blocks(factor, limits, verdict):
    report = hard(None, demand(factor), {"metrics": {"bias": limits}})
    assert (report.verdict, find(report, "bias").status) == (verdict, verdict)


def test_a_biased_segment_is_named_and_noisy_ones_are_not():
    table = demand(1)
    table.loc[table.shop == 7, "p"] *= 0.5
    table["y"] *= np.random.default_rng(1).exponential(size=len(table)) ** (table.shop > 9)
    report = evaluate(test=table, label="y", prediction="p", policy={"segments": "shop"})
    assert [(f.measure, f.segment_value) for f in report.findings if f.status == "block"] == [("bias", "7")]
    assert "% too low" in str(report)


@pytest.mark.parametrize("rare", ["secret", 314159265])
def test_a_rare_class_is_not_named(rare):
    common = ["a", "b"] if isinstance(rare, str) else [1, 2]
    table = pd.DataFrame({"y": common * 100 + [rare] * 9, "p": common * 100 + [rare] * 8 + [None]})
    report = hard(None, table)
    assert str(rare) not in f"{report.to_dict()}{report}{report.to_html()}"


@pytest.mark.parametrize("rows", [9, 25, 300])
def test_no_point_of_a_curve_stands_for_few_rows(rows):
    table = scored(2, rows)
    details = evaluate(test=table, label="y", score="p").details
    if rows < 10:
        assert not details.keys() & {"roc", "calibration"}
        return
    roc, bins = details["roc"]["test"], details["calibration"]["test"]["rows"]
    steps = np.diff(roc["tpr"]) * table.y.sum() + np.diff(roc["fpr"]) * (~table.y).sum()
    assert min(*steps.round(), *bins) >= 10
    assert (steps.sum(), sum(bins)) == pytest.approx((rows, rows))


def test_the_fit_row_shows_the_gap_that_is_judged():
    report = hard(erring(0.01), erring(0.3))
    assert re.search(r"\nfit +0.01 +0.3 +gap 0.29 \(0.2\d+ to 0.3\d+\) +block", str(report))
    assert "gap 0.29 (0.2" in report.to_html()
