"""Firm and guarded limits, switches and waivers."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from airflow_drift import Policy, compare
from airflow_drift.core.findings import Finding
from airflow_drift.gate.judge import judge
from airflow_drift.report.explanations import explain
from tests.support.findings import choice, find, normal, sides


def status_of(policy=None, beside=0, **fields):
    """Of one finding, judged beside that many unremarkable ones."""
    finding = Finding(**{"feature": "x", "measure": "ks", "n_train": 50, "n_test": 50, **fields})
    quiet = [Finding(feature=f"f{index}", measure="ks", size=0, p_value=0.5) for index in range(beside)]
    return judge([finding, *quiet], Policy(**policy or {}), "drift", date(2026, 1, 1))[0].status


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"size": 0.3, "p_value": 1e-6}, "block"),
        ({"size": 0.3, "p_value": 0.005}, "inconclusive"),
        ({"size": 0.3, "p_value": 0.02}, "pass"),
        ({"size": 0.3, "p_value": 0.005, "segment_column": "s"}, "pass"),
        ({"size": 0.1, "p_value": 1e-6}, "warn"),
        ({"size": 0.1, "p_value": 0.005}, "pass"),
        ({"size": 0.07, "p_value": 0}, "pass"),
        ({"measure": "cohens_d", "is_primary": True, "size": 0.3, "p_value": 0.005}, "warn"),
        ({"measure": "cohens_d", "is_primary": True, "size": 0.5, "p_value": 0.02}, "pass"),
        (
            {
                "measure": "cohens_d",
                "is_primary": True,
                "size": 0.5,
                "p_value": 0.02,
                "n_train": 100,
                "n_test": 100,
            },
            "block",
        ),
        ({"measure": "cohens_d", "size": 3, "p_value": 0}, "info"),
        ({"measure": "psi", "size": 3}, "info"),
    ],
)
def test_default_limits_count_only_beyond_noise(fields, expected):
    assert status_of(beside=99, **fields) == expected


def test_a_limit_in_the_policy_holds_as_written():
    assert status_of({"thresholds": {"ks": {"block": 0.2}}}, size=0.7 - 0.5, p_value=0.9) == "block"
    assert (
        status_of({"thresholds": {"ks": {"block": 0.2}}}, size=0.2, p_value=0.9, segment_column="s")
        == "block"
    )
    assert status_of({"thresholds": {"ks": {"block": 0}}}, size=1e-6, p_value=1) == "block"
    assert status_of({"thresholds": {"cohens_d": {"block": 0.1}}}, measure="cohens_d", size=0.1) == "block"
    assert status_of({"thresholds": {"psi": {"warn": 0.1}}}, measure="psi", size=0.1) == "warn"


def test_a_features_limit_beats_the_general_one_and_the_other_level_keeps_its_default():
    policy = {"thresholds": {"ks": {"block": 0.1}}, "features": {"X": {"ks": {"block": 0.5}}}}
    assert status_of(policy, size=0.3, p_value=0) == "warn"
    assert status_of({"thresholds": {"ks": {"warn": 0.01}}}, size=0.3, p_value=0) == "block"
    assert status_of({"thresholds": {"ks": "off"}}, size=0.9, p_value=0) == "info"


def test_a_limit_on_d_stops_two_different_constants():
    train, test = sides(five=lambda rng, rows: 5)
    policy = {"thresholds": {"cohens_d": {"block": 10}}}
    assert find(compare(train, test.assign(five=7), policy=policy), "cohens_d", "five").status == "block"


def test_a_policys_limit_on_missing_is_a_share_and_the_default_is_cohens_h():
    train, test = sides()
    test.loc[:99, "x"] = np.nan
    by_default = find(compare(train, test), "missing", "x")
    assert (by_default.status, by_default.gated_value) == ("block", pytest.approx(2 * np.arcsin(0.1**0.5)))
    limited = find(
        compare(train, test, policy={"thresholds": {"missing": {"warn": 0.05, "block": 0.15}}}),
        "missing",
        "x",
    )
    assert (limited.status, limited.gated_value, limited.block_at) == ("warn", 0.1, 0.15)


def test_gate_off_leaves_missing_and_schema_gating():
    train, test = sides(moved=normal(), emptied=normal(), lost=normal())
    test = test.assign(moved=test.moved + 3, emptied=np.nan).drop(columns="lost")
    policy = {"features": {name: {"gate": False} for name in ("moved", "emptied", "lost")}}
    assert compare(train, test, policy=policy).blocking_features == ["emptied", "lost"]


def test_values_that_barely_moved_are_no_drift_unless_the_policy_says_so():
    train, test = sides(grade=lambda rng, rows: rng.integers(1, 4, rows), sum=lambda rng, rows: 0.3)
    test = test.assign(grade=test.grade + 0.001, sum=0.1 + 0.2)
    report = compare(train, test, policy={"ignore": "sum"})
    assert (report.verdict, find(report, "ks", "grade").reason) == ("pass", "barely_moved")
    assert compare(train, test).verdict == "pass"
    assert compare(train, test, policy={"thresholds": {"ks": {"block": 0.2}}}).verdict == "block"
    assert compare(train, test.assign(grade=test.grade + 0.2)).blocking_features == ["grade"]


@pytest.mark.parametrize("train_rows", [1000, 100_000])
def test_total_variation_does_not_depend_on_the_split_ratio(train_rows):
    train = pd.DataFrame({"level": ["a", "b"] * (train_rows // 2)})
    test = pd.DataFrame({"level": ["a"] * 700 + ["b"] * 300})
    assert find(compare(train, test), "total_variation", "level").value == pytest.approx(0.2)


def test_the_odds_ratio_blocks_only_for_the_target():
    train, test = sides(10_000, flag=choice([0, 1], [0.98, 0.02]))
    test.loc[:599, "flag"] = 1
    assert compare(train, test).verdict == "warn"
    assert compare(train, test, policy={"target": "flag"}).blocking_features == ["flag"]


def test_rows_and_added_columns_warn_and_nothing_compared_blocks():
    train, test = sides(99)
    assert find(compare(train, test), "rows").status == "warn"
    assert find(compare(train, test, policy={"min_rows": 99}), "rows").status == "warn"
    assert find(compare(train, test, policy={"min_rows": 100}), "rows").status == "block"
    assert find(compare(train, test.assign(new=1.5)), "schema", "new").status == "warn"
    assert find(compare(train, test, policy={"ignore": "*"}), "not_compared").status == "block"


@pytest.mark.parametrize("classes", [["a", "b", "c"], [0, 1, 2]])
def test_a_class_that_vanishes_from_the_target_blocks(classes):
    train, test = sides(2000, y=choice(classes, [0.48, 0.48, 0.04]))
    assert compare(train, test, policy={"target": "y"}).verdict == "pass"
    odds = find(compare(train, test[test.y != classes[2]], policy={"target": "y"}), "odds_ratio", "y")
    assert (odds.status, odds.test_value) == ("block", 0)


def test_sentinels_in_train_alone_warn():
    train, test = sides()
    train.loc[:49, "x"] = -9999
    strays = find(compare(train, test), "train_out_of_range", "x")
    assert (strays.status, strays.message) == ("warn", "share of -9999: 5% -> 0%")


@pytest.mark.parametrize(
    ("kind", "values"), [("categorical", pd.Timestamp("2026-01-01")), ("boolean", np.arange(1000) % 3)]
)
def test_a_declared_kind_that_the_column_cannot_have_blocks(kind, values):
    report = compare(*sides(v=lambda rng, rows: values), policy={"features": {"v": {"kind": kind}}})
    assert (report.blocking_features, find(report, "schema", "v").reason) == (["v"], "wrong_kind")


@pytest.mark.parametrize("sentinel", [-9999, 999])
def test_a_frequent_sentinel_on_both_sides_does_not_hide_a_shift(sentinel):
    train, test = sides(3000, v=normal(40, 10))
    test["v"] += 50
    train.loc[:999, "v"] = test.loc[:999, "v"] = sentinel
    assert compare(train, test).blocking_features == ["v"]


@pytest.mark.parametrize("sentinel", [-9999, -1, 0, 99999])
def test_a_sentinel_blocks_even_within_reach_of_a_wide_column(sentinel):
    train, test = sides(3000, income=normal(50_000, 15_000))
    test.loc[:149, "income"] = sentinel
    (only,) = explain(compare(train, test).findings)
    assert (only.status, only.advice.startswith(f"{sentinel} looks like a sentinel")) == ("block", True)
