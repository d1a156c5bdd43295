"""What a policy expects of a feature, its wildcards, and limits that would lie idle."""

from datetime import UTC, date, datetime
from inspect import Parameter, signature

import numpy as np
import pytest

from airflow_drift import Baseline, DriftError, compare, evaluate
from airflow_drift.checks.backtest import backtest
from airflow_drift.history import History
from tests.support.findings import choice, find, normal, sides

EXPECTED = {
    "price": {"min": 0, "max": 100},
    "plan": {"values": ["free", "pro"]},
    "seats": {"values": [1, 2, 2.5]},
    "order_id": {"unique": True},
}


def orders(rows=6000):
    train, test = sides(
        rows,
        price=lambda rng, rows: rng.uniform(0, 100, rows),
        plan=choice(["free", "pro", None]),
        seats=choice([1, 2, 2.5]),
    )
    tables = train.assign(order_id=np.arange(rows)), test.assign(order_id=np.arange(rows) + rows)
    for table in tables:
        table.loc[:1, "price"], table["seats"] = [0, 100], table.seats.astype(float)
    return tables


def broken(table):
    table = table.copy()
    table.loc[5, "price"], table.loc[6:8, "price"] = -0.001, 100.001
    table.loc[5, "plan"], table.loc[5, "seats"], table.loc[5, "order_id"] = (
        "ann@example.com",
        3,
        table.order_id[4],
    )
    return table


@pytest.mark.parametrize(
    ("database", "engine"), [("sqlite", "stream"), ("duckdb", "pushdown")], indirect=["database"]
)
def test_one_row_breaks_an_expectation_even_if_train_does_too(database, engine):
    train, test = orders()
    for name, table in {
        "train": train,
        "test": test,
        "bad_train": broken(train),
        "bad_test": broken(test),
    }.items():
        database.write(name, table)

    def check(*names):
        return compare(*names, db=database.url, engine=engine, policy={"features": EXPECTED})

    assert check("train", "test").verdict == "pass"
    report = check("bad_train", "bad_test")
    assert {
        (f.feature, f.measure): f.value
        for f in report.findings
        if (f.status, f.limit_origin) == ("block", "policy")
    } == {
        ("price", "min"): 1,
        ("price", "max"): 3,
        ("plan", "values"): 1,
        ("seats", "values"): 1,
        ("order_id", "unique"): 1,
    }
    assert "example.com" not in f"{report} {report.to_dict()}"
    assert find(check("bad_train", "test"), "min", "price").status == "warn"


def test_expectations_hold_on_a_first_baseline_and_a_backtest_knows_what_it_cannot_see(sqlite_url):
    first = compare(
        Baseline("orders"), broken(orders()[0]), history=sqlite_url, policy={"features": EXPECTED}
    )
    assert set(first.blocking_features) == set(EXPECTED)
    assert backtest(History(sqlite_url), {})[0].change == "let_through"
    (changed,) = backtest(History(sqlite_url), {"features": {"price": {"min": -5}}})
    assert changed.gaps == ("'price': this `min` was never measured",)


def test_a_single_precision_value_equals_the_limit_that_was_written_for_it():
    tables = sides(rate=lambda rng, rows: rng.choice([0.1, 0.7], rows).astype("float32"))
    policy = {"features": {"rate": {"min": 0.1, "max": 0.7, "values": [0.1, 0.7]}}}
    assert compare(*tables, policy=policy).verdict == "pass"


def test_wildcards_give_limits_to_many_features_and_a_name_beats_them():
    train, test = sides(sensor_a=normal(), sensor_b=normal(), sensor_kind=choice(["p", "q"]))
    test[["sensor_a", "sensor_b"]] += 0.2
    features = {
        "sensor_b": {"cohens_d": {"block": 0.4}},
        "sensor_*": {"cohens_d": {"warn": 0.05, "block": 0.1}},
    }
    report = compare(train, test, policy={"features": features})
    assert (report.blocking_features, find(report, "cohens_d", "sensor_b").warn_at) == (["sensor_a"], 0.05)
    assert find(report, "cohens_d", "sensor_a").limit_origin == "policy"
    assert find(report, "ks", "sensor_a").limit_origin == "default"


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"features": {"x": {"total_variation": {"block": 0.1}}}}, "whose kind is numeric"),
        ({"features": {"plan": {"min": 0}}}, "whose kind is categorical"),
        ({"features": {"order_id": {"ks": {"block": 0.1}}}}, "whose kind is identifier"),
        ({"features": {"x": {"odds_ratio": {"block": 2}}}}, "over two values"),
        ({"features": {"x": {"target_leakage": {"block": 0.5}}}}, "no `target`"),
        ({"features": {"x": {"ks": {"block": 0.1}}}, "ignore": "x"}, "leaves out"),
        ({"features": {"pl*": {"ks": {"block": 0.1}}}}, "whose kind is categorical"),
        ({"features": {"zz*": {"gate": "off"}}}, "no such column"),
    ],
)
def test_a_limit_that_cannot_apply_is_an_error(policy, message):
    with pytest.raises(DriftError, match=message):
        compare(*orders(200), policy=policy)


def test_an_ignore_pattern_that_matches_nothing_warns():
    report = compare(*sides(debug_a=normal()), policy={"ignore": ["debug_*", "tmp_*"]})
    assert (report.verdict, "'tmp_*'" in find(report, "idle_pattern").message) == ("warn", True)


def test_the_functions_show_and_describe_every_argument():
    for function in (compare, evaluate):
        for name, parameter in signature(function).parameters.items():
            assert parameter.kind is not Parameter.VAR_KEYWORD
            assert f":param {name}:" in function.__doc__ + compare.__doc__


@pytest.mark.parametrize("given", ["2026-03-01", "2026-03-01T02:00+02:00", date(2026, 3, 1)])
def test_data_time_in_any_form(given):
    assert compare(*sides(), data_time=given).data_time == datetime(2026, 3, 1, tzinfo=UTC)
    with pytest.raises(DriftError, match="is not a time"):
        compare(*sides(), data_time="yesterday")
