"""`importance`: what it loosens, what it never does, and the order that it gives."""

import json

import numpy as np
import pandas as pd
import pytest

from airflow_drift import Policy, compare
from airflow_drift.checks.backtest import backtest
from airflow_drift.errors import PolicyError
from airflow_drift.history import History
from airflow_drift.report.explanations import explain
from airflow_drift.report.grouping import by_feature, explained

IMPORTANCE = {"price": 0.7, "age": 0.3, "colour": 0}


def table(seed, **moves):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(600, 4)), columns=["colour", "age", "price", "unlisted"])
    rows["colour"] = 0.8 * rows.age + 0.6 * rows.colour
    rows["bought"] = (2 * rows.price + rng.logistic(size=len(rows)) > 0).astype(int)
    return rows.assign(**{name: rows[name] + move for name, move in moves.items()})


def check(test, **policy):
    return compare(table(0), test, policy={"importance": IMPORTANCE, **policy})


@pytest.mark.parametrize(
    "test",
    [table(1, colour=2), table(1).assign(colour=1.0), table(1).assign(colour=lambda rows: -rows.colour * 9)],
)
def test_a_move_in_a_feature_that_the_model_ignores_only_warns(test):
    assert compare(table(0), test).blocking_features == ["colour"]
    assert check(test).verdict == "warn"


@pytest.mark.parametrize(
    ("test", "policy", "blocked"),
    [
        (table(1).drop(columns="colour"), {}, "colour"),
        (table(1).assign(colour=np.nan), {}, "colour"),
        (table(1, colour=2), {"features": {"colour": {"ks": {"block": 0.3}}}}, "colour"),
        (table(1, colour=2), {"thresholds": {"ks": {"block": 0.3}}}, "colour"),
        (table(1, colour=9), {"features": {"colour": {"max": 6}}}, "colour"),
        (table(1, unlisted=2), {}, "unlisted"),
        (table(1).assign(bought=0), {"target": "bought", "importance": {"bought": 0}}, "bought"),
    ],
)
def test_what_still_blocks(test, policy, blocked):
    assert check(test, **policy).blocking_features == [blocked]


def test_the_most_harmful_comes_first_everywhere():
    report = check(table(1, price=0.8, age=1.2, colour=3), importance={"price": 9, "age": 3, "colour": 1})
    order = ["price", "age", "colour"]
    assert report.blocking_features == order
    assert [each.feature for each in explain(report.findings)] == order
    assert [each.feature for each, _ in explained(report.findings)] == order
    assert list(by_feature(report.findings))[:3] == order


AS_NUMPY = dict(zip(np.array(["price", "age"]), np.array([0.75, -0.25], dtype=np.float32), strict=True))


@pytest.mark.parametrize(
    "given", [AS_NUMPY, str(AS_NUMPY), pd.Series(AS_NUMPY), json.dumps({"price": 0.75, "age": "0.25"})]
)
def test_it_is_read_as_a_model_or_a_template_gives_it(given):
    assert Policy(importance=given).to_dict()["importance"] == {"price": 0.75, "age": 0.25}


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (np.array([0.7, 0.3]), "feature_names_in_"),
        ("None", "give each feature's name a number"),
        ({"price": np.nan}, "importance.price"),
        ({"prize": 1}, "`importance` names 'prize'.*price"),
    ],
)
def test_what_is_refused(given, said):
    with pytest.raises(PolicyError, match=said):
        check(table(1), importance=given)


def test_a_backtest_judges_by_the_new_importance(tmp_path):
    url = f"sqlite:///{tmp_path}/history.db"
    compare(table(0), table(1, colour=2), history=url, name="plain")
    compare(table(0), table(1, colour=2), history=url, name="eased", policy={"importance": IMPORTANCE})
    with History(url) as history:
        (eased,) = backtest(history, {"importance": {"COLOUR": 0}}, "plain")
        (plain,) = backtest(history, {}, "eased")
    assert (eased.change, eased.gaps, plain.change) == ("let_through", (), "newly_blocked")
