"""Whole rows: labels against the features, columns against one another, and one side against the other."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from airflow_drift import Baseline, compare
from airflow_drift.report.explanations import explain
from airflow_drift.stats.joint.rows import arrange
from airflow_drift.stats.joint.small_model import fit_small_model
from benchmarks.decisions import joint
from benchmarks.decisions.scenarios import CLEAN
from tests.support.databases import SampleDatabase

CASES = {case.title: case for case in (*joint.FAULTS, *joint.CONTROLS)}
JOINT = ("loose_column", "swapped", "separability", "label_fit", "late_labels", "importance")
TARGET = {"target": "label"}


def tables(title):
    return CASES[title].tables(CASES[title].sizes[0], run=0)


def of(report, measure):
    return [finding for finding in report.findings if finding.measure == measure]


@pytest.mark.slow
@pytest.mark.parametrize("case", joint.FAULTS, ids=lambda case: case.title)
def test_a_fault_blocks_its_own_columns_alone(case):
    report = compare(*tables(case.title), policy=case.policy)
    assert set(report.blocking_features) == set(case.culprits)
    if "swapped" in case.title:
        assert all("swapped with" in each.text for each in explain(report.findings) if each.status == "block")


@pytest.mark.slow
@pytest.mark.parametrize("case", joint.CONTROLS, ids=lambda case: case.title)
def test_its_twin_does_not_block(case):
    assert compare(*tables(case.title), policy=case.policy).blocking_features == []


@pytest.mark.slow
def test_a_slow_loss_of_skill_is_usual_but_only_by_the_time_column():
    sides = tables(joint.FADING.title)
    assert [each.status for each in of(compare(*sides, policy=TARGET), "label_fit")] == ["usual"]
    assert compare(*sides, policy={**TARGET, "time": "off"}).blocking_features == ["label"]


@pytest.mark.parametrize(
    ("title", "column"),
    [
        ("Labels shuffled, with a time column", "label"),
        ("A numeric column shuffled, with a time column", "rent"),
    ],
)
def test_a_fault_in_its_second_week_is_no_precedent(title, column):
    train, test = tables(title)
    last_week = train["at"] >= test["at"].min() - pd.Timedelta(weeks=1)
    train.loc[last_week, column] = np.random.default_rng(0).permutation(train[column][last_week])
    assert compare(train, test, policy=CASES[title].policy).blocking_features == [column]


def test_the_turn_of_a_month_loosens_no_calendar_feature():
    times = pd.Series(pd.date_range("2026-01-05", "2026-04-05 23:59", periods=6500))
    rows = pd.DataFrame({"at": times, "day": times.dt.day, "weekday": times.dt.day_of_week})
    rows["x"] = np.random.default_rng(0).normal(size=len(rows))
    report = compare(rows[times < "2026-03-30"], rows[times >= "2026-03-30"])
    assert [each.status for each in of(report, "loose_column")] == ["pass"]


def test_a_pair_alone_is_named_together():
    train, test = (each[["city", "region", "chance"]] for each in tables("A column of 120 levels shuffled"))
    assert compare(train, test).blocking_features == ["city", "region"]


def test_a_broken_feature_clears_the_target_unless_it_is_let_through():
    train, test = (each[["length", "chance", "label"]] for each in tables("Without: Labels flipped"))
    test = test.assign(length=test.length + 100)
    assert compare(train, test, policy=TARGET).blocking_features == ["length"]

    train, test = tables("Labels flipped")
    waiver = {"feature": "chance", "reason": "known", "until": "2999-01-01"}
    for excuse in ({"waivers": [waiver]}, {"importance": {"chance": 0}}):
        report = compare(train, test.assign(chance=test.chance + 2), policy=TARGET | excuse)
        assert report.blocking_features == ["label"]


def test_fewer_positives_that_the_features_explain_are_not_late():
    train, test = tables("Without: Labels flipped")
    fewer = test[(test.label == 0) | (np.arange(len(test)) % 3 > 0)]
    assert [each.status for each in of(compare(train, fewer, policy=TARGET), "late_labels")] != ["block"]


def test_an_oversampled_train_is_not_learnt_by_heart():
    train, test = tables("Without: Labels shuffled")
    train, test = train[:150].assign(label=np.arange(150) % 2), test.assign(label=np.arange(len(test)) % 2)
    report = compare(pd.concat([train] * 10), test, policy=TARGET)
    assert [each.reason for each in of(report, "label_fit")] == ["no_model"]


def test_the_small_model_gives_the_order_and_loosens_nothing():
    train, test = tables("Without: Labels flipped")
    test = test.drop(columns="label").assign(chance=test.chance + 3, goods=test.goods + 0.8)
    assert compare(train, test, policy=TARGET).blocking_features == ["goods", "chance"]


def test_skill_is_twice_the_auc_less_one():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 3000))
    values, unknown = np.vstack([x, x[0] + rng.normal(size=3000) > 1]), np.full(3000, np.nan)
    rows = arrange(values, np.zeros(3, bool), np.arange(3000) >= 2000, unknown, unknown, unknown, 2)
    model = fit_small_model(rows, has_classes=True)
    auc = roc_auc_score(model.truths[1, rows.is_test], model.scores[1, rows.is_test])
    assert model.skills()[1].test == pytest.approx(2 * auc - 1)


def test_separability_is_the_auc_that_theory_gives_and_names_its_cause():
    train, test = tables("Without: A numeric column shuffled")
    (same,) = of(compare(train, test), "separability")
    (moved,) = of(compare(train, test.assign(chance=test.chance + 1)), "separability")
    assert (same.value, moved.value) == pytest.approx([0.5, norm.cdf(0.5**0.5)], abs=0.035)
    assert (moved.status, moved.feature) == ("info", None)
    assert "mostly by chance" in moved.message
    assert "mostly" not in same.message


def test_a_baseline_sees_a_swap_and_says_what_it_cannot_see(tmp_path):
    train, test = tables("Without: Labels flipped")
    options = {"history": f"sqlite:///{tmp_path}/history.db", "policy": TARGET}
    compare(Baseline("daily"), train, data_time="2026-01-01", **options)
    test = test.assign(distance=test.rent, rent=test.distance)
    report = compare(Baseline("daily"), test, data_time="2026-01-02", **options)
    assert {each.feature for each in of(report, "swapped") if each.status == "block"} == {"distance", "rent"}
    unseen = of(report, "loose_column")
    assert [(each.status, each.reason) for each in unseen] == [("skipped", "baseline_has_no_rows")]


def test_any_order_and_either_engine_give_the_same_findings(tmp_path):
    def found(report):
        return {
            (f.measure, f.feature, f.status, f.message): f.value
            for f in report.findings
            if f.measure in JOINT
        }

    train, test = tables("A feature that the target leans on shuffled")
    database = SampleDatabase("duckdb", f"duckdb:///{tmp_path}/data.duckdb")
    for name, table in (("train", train), ("test", test)):
        database.write(name, table.sample(frac=1, random_state=0).iloc[:, ::-1])
    pushed = compare("train", "test", db=database.url, engine="pushdown", policy=TARGET)
    assert found(pushed) == found(compare(train, test, policy=TARGET))


@pytest.mark.slow
def test_what_is_slow_to_load_is_loaded_only_when_needed():
    code = (
        "import sys, numpy, pandas, airflow_drift\n"
        "rows = pandas.DataFrame(numpy.random.default_rng(0).normal(size=(12_000, 3)).cumsum(axis=1))\n"
        "airflow_drift.compare(*(half.add_prefix('x') for half in (rows[:6000], rows[6000:])))\n"
        "print(sorted({'sklearn', 'scipy.stats'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("run", [13, 81])
def test_a_link_that_few_rows_show_by_chance_is_not_missed_in_test(run):
    assert compare(*CLEAN.tables((200, 200), run)).verdict != "block"
