"""A backtest says what the gate itself would have said, or says that it cannot tell."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from airflow_drift import Baseline, compare, evaluate
from airflow_drift.checks.backtest import backtest
from airflow_drift.errors import PolicyError, UsageError
from airflow_drift.history import History
from tests.support.history import day, make_run

OLD = {"segments": ["country"], "ignore": ["debug_*"]}


def table(seed, shift=0.0, shift_in_nz=0.0):
    generator = np.random.default_rng(seed)
    country = generator.choice(["DE", "NZ"], 1000, p=[0.9, 0.1])
    return pd.DataFrame(
        {
            "price": generator.normal(shift, 1, 1000) + shift_in_nz * (country == "NZ"),
            "age": generator.gamma(5, 8, 1000),
            "country": country,
            "debug_time": generator.normal(size=1000),
        }
    )


TRAIN = table(0)
TESTS = [table(1), table(2, shift=0.3), table(3, shift=0.7), table(4, shift_in_nz=1.5)]


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    with History(f"sqlite:///{tmp_path_factory.mktemp('past')}/history.db", create=True) as history:
        for on, test in enumerate(TESTS, 1):
            compare(TRAIN, test, policy=OLD, name="churn", history=history, data_time=day(on))
        yield history


@pytest.fixture
def history(sqlite_url):
    with History(sqlite_url) as history:
        yield history


def test_the_same_policy_changes_nothing(past):
    replays = backtest(past, OLD)
    assert [replay.verdict for replay in replays] == ["pass", "warn", "block", "block"]
    assert [(replay.run.verdict, replay.change, replay.gaps) for replay in replays] == [
        (replay.verdict, None, ()) for replay in replays
    ]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"thresholds": {"ks": {"block": 0.1}}}, {"newly_blocked"}),
        ({"features": {"PRICE": {"gate": False}}}, {"let_through"}),
        ({"features": {"age": {"kind": "numeric", "psi": {"block": 0.001}}}}, {"newly_blocked"}),
        ({"segments": []}, {"let_through"}),
        ({"segments": [], "min_rows": 5000}, {"newly_blocked"}),
        ({"waivers": [{"feature": "price", "reason": "sale", "until": "2999-01-01"}]}, {"let_through"}),
    ],
)
def test_a_replay_without_gaps_is_what_the_gate_says_on_the_data(past, changes, expected):
    replays = backtest(past, OLD | changes)
    for replay, test in zip(replays, TESTS, strict=True):
        live = compare(TRAIN, test, policy=OLD | changes)
        assert (replay.verdict, replay.gaps) == (live.verdict, ())
        assert list(replay.blocking_features) == live.blocking_features
    assert {replay.change for replay in replays} - {None} == expected


@pytest.mark.parametrize(
    ("changes", "gap"),
    [
        ({"features": {"age": {"kind": "categorical"}}}, "'age': measured under another `kind`"),
        ({"keys": ["age"]}, "other `keys`"),
        ({"target": "country"}, "another `target`"),
        ({"normality_test": "anderson"}, "another `normality_test`"),
        ({"segments": ["country", "age"]}, "segments of 'age' were never measured"),
        ({"min_rows": 200}, "min_rows 30, not 200"),
        ({"ignore": []}, "'debug_*': left out then"),
        ({"ignore": ["debug_*", "age"]}, "taken with 'age' included"),
    ],
)
def test_what_needs_the_data_is_named(past, changes, gap):
    ((only,),) = (replay.gaps for replay in backtest(past, OLD | changes, last=1))
    assert gap in only


def test_columns_outside_an_old_allow_list_are_gaps_and_not_errors(history):
    old = {"columns": ["price"]}
    compare(TRAIN, TESTS[0], policy=old, history=history)
    cases = [
        (old, []),
        ({}, ["whatever was outside the `columns` list then was never measured"]),
        ({"columns": ["price", "age"]}, ["'age': left out then, so never measured"]),
        (old | {"features": {"prize": {"gate": False}}}, ["'prize': left out then, so never measured"]),
    ]
    for policy, gaps in cases:
        assert list(backtest(history, policy)[0].gaps) == gaps


def test_a_policy_that_ignores_every_column_blocks_as_the_gate_would(past):
    policy = {"ignore": ["*"]}
    live = compare(TRAIN, TESTS[0], policy=policy)
    assert {replay.verdict for replay in backtest(past, policy)} == {live.verdict} == {"block"}


@pytest.mark.parametrize("key", ["features", "ignore", "keys", "segments", "columns"])
def test_an_unknown_column_is_an_error(past, key):
    with pytest.raises(PolicyError, match=r"'prize'.*Did you mean 'price'"):
        backtest(past, {key: {"prize": {"gate": False}} if key == "features" else ["prize"]})


def test_a_run_from_before_a_column_existed_is_an_error_run(history):
    compare(TRAIN[["age"]], TESTS[0][["age"]], history=history)
    compare(TRAIN, TESTS[0], history=history)
    before, after = backtest(history, {"features": {"price": {"gate": False}}})
    assert (before.verdict, before.change, after.verdict) == ("error", None, "pass")
    assert "'price'" in before.gaps[0]


def test_a_waiver_is_judged_on_the_day_that_each_run_was_checked(past, history):
    blocked = past.load(3)
    for checked in (9, 10, 11):
        history.save(replace(blocked, checked_at=day(checked)))
    waivers = [{"feature": "price", "reason": "sale", "until": "2024-01-10"}]
    replays = backtest(history, OLD | {"waivers": waivers})
    assert [replay.verdict for replay in replays] == ["warn", "warn", "block"]


def test_a_changed_verdict_casts_doubt_on_later_baselines(history):
    for on, test in enumerate([TRAIN, TESTS[1], TESTS[0]], 1):
        compare(Baseline("churn"), test, history=history, data_time=day(on))
    _, stricter, later = backtest(history, {"thresholds": {"ks": {"block": 0.1}}})
    assert (stricter.change, stricter.gaps) == ("newly_blocked", ())
    assert "the baseline might have been another" in later.gaps[0]


def test_model_checks_are_replayed_too(history):
    generator = np.random.default_rng(0)
    label = generator.integers(2, size=1000)
    test = pd.DataFrame({"label": label, "score": 1 / (1 + np.exp(-generator.normal(2 * label - 1, 1.5)))})
    assert evaluate(test=test, label="label", score="score", history=history).verdict == "pass"

    (replay,) = backtest(history, {"model": {"metrics": {"roc_auc": {"min": 0.95}}}})
    assert (replay.change, replay.blocking_features) == ("newly_blocked", ("roc_auc",))
    with pytest.raises(PolicyError, match="limits rmse"):
        backtest(history, {"model": {"metrics": {"rmse": {"max": 1}}}})


def test_broken_runs_stay_broken_and_are_not_enough_to_replay(history):
    history.save(make_run("error"))
    with pytest.raises(UsageError, match="no measured run"):
        backtest(history, {})
    compare(TRAIN, TESTS[0], history=history)
    assert [replay.verdict for replay in backtest(history, {})] == ["error", "pass"]
