"""A measure of one's own."""

import subprocess
import sys

import numpy as np
import pytest

from airflow_drift import Baseline, DriftError, compare, measure
from airflow_drift.checks.backtest import backtest
from airflow_drift.history import History
from tests.support.findings import choice, find, sides

MODULE = """
from airflow_drift import measure

@measure(kinds="numeric", warn=0.1, block=0.3)
def p95_change(train, test):
    return abs(test.quantile(0.95) / train.quantile(0.95) - 1)
"""
POLICY = {"measures": ["shop_checks:p95_change"], "segments": ["shop"], "ignore": "x"}


@pytest.fixture
def shop_checks(tmp_path, monkeypatch):
    (tmp_path / "shop_checks.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def tables():
    """Only the highest prices of one shop rise, which no measure of ours blocks."""
    train, test = sides(4000, price=lambda rng, rows: rng.uniform(0, 100, rows), shop=choice(["a", "b", "c"]))
    test.loc[(test.price > 92) & (test.shop == "a"), "price"] *= 1.5
    return train, test


@pytest.mark.parametrize("engine", ["stream", "pushdown"])
@pytest.mark.parametrize("database", ["duckdb"], indirect=True)
def test_it_runs_on_both_engines_and_in_segments(shop_checks, database, engine):
    train, test = tables()
    database.write("train", train), database.write("test", test)
    report = compare("train", "test", db=database.url, engine=engine, policy=POLICY)
    assert [(f.measure, f.segment_value) for f in report.findings if f.status == "block"] == [
        ("p95_change", "a")
    ]
    expected = test.price.quantile(0.95) / train.price.quantile(0.95) - 1
    assert find(report, "p95_change", "price").value == pytest.approx(abs(expected))


def test_it_is_stored_drawn_and_backtested_and_a_reader_needs_no_module(shop_checks, sqlite_url, tmp_path):
    train, test = tables()
    policy = POLICY | {"thresholds": {"p95_change": {"warn": 0.2}}}
    compare(Baseline("shop"), train, history=sqlite_url, policy=policy)
    report = compare(Baseline("shop"), test, history=sqlite_url, policy=policy)
    assert find(report, "p95_change", "price", "a").status == "block"

    looser = POLICY | {"features": {"price": {"p95_change": {"block": 0.9}}}}
    changes = [
        backtest(History(sqlite_url), each)[-1].change for each in (POLICY, looser, {"segments": "shop"})
    ]
    assert changes == [None, "let_through", "let_through"]

    (tmp_path / "shop_checks.py").write_text("raise SystemExit('imported')")
    command = "import sys; from airflow_drift.cli import main; sys.path.insert(0, '.'); main()"
    arguments = ["report", str(report.history_id), "--history", sqlite_url, "--html", "page.html"]
    subprocess.run([sys.executable, "-c", command, *arguments], cwd=tmp_path, check=True)
    assert "<h3>p95_change</h3>" in (tmp_path / "page.html").read_text()


@pytest.mark.slow
def test_an_entry_point_adds_it_to_every_check(shop_checks):
    (package := shop_checks / "shop-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: shop\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[airflow_drift.measures]\np95 = shop_checks:p95_change\n")
    script = """
import numpy as np
from airflow_drift import compare
train = np.arange(1.0, 501).reshape(-1, 1) + 0.5
report = compare(train, train * 1.05, policy={"thresholds": {"p95_change": {"block": 0.04}}})
print([finding.measure for finding in report.findings if finding.status == "block"])
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=shop_checks, capture_output=True, text=True)
    assert done.stdout == "['p95_change']\n", done.stderr


def test_summaries_are_what_pandas_says():
    seen = {}

    @measure()
    def look(train, test):
        seen[test.name] = test

    train, test = sides(
        plan=choice(["a", "b", None]), big=lambda rng, rows: 10**12 + rng.integers(9, size=rows)
    )
    test.loc[:49, "x"] = np.nan
    assert find(compare(train, test, policy={"measures": [look]}), "look", "x").status == "skipped"
    for name in ("x", "big"):
        found, column = seen[name], test[name]
        assert [found.count, found.missing, found.mean, found.std, found.quantile(0.333)] == pytest.approx(
            [column.count(), column.isna().sum(), column.mean(), column.std(), column.quantile(0.333)],
            rel=1e-9,
        )
    assert seen["plan"].share("a") == test.plan.value_counts(normalize=True)["a"]


@pytest.mark.parametrize(
    ("result", "status"), [(np.nan, "warn"), (-np.inf, "block"), (-2, "block"), (0, "pass")]
)
def test_a_result_that_is_no_finite_number_does_not_pass(result, status):
    @measure(block=1)
    def odd(train, test):
        return result

    assert find(compare(*sides(), policy={"measures": odd}), "odd", "x").status == status


def test_one_that_raises_is_an_error_that_names_it(sqlite_url):
    @measure(block=1)
    def fragile(train, test):
        raise KeyError("ann@example.com")

    with pytest.raises(DriftError, match=r"'fragile' failed on 'x'\. Line \d+ raised KeyError\.$"):
        compare(*sides(), policy={"measures": [fragile]}, history=sqlite_url, name="gate")
    assert History(sqlite_url).latest("gate").verdict == "error"


def test_a_wrong_path_kind_or_name_is_refused():
    @measure(kinds="numerical")
    def mistyped(train, test): ...

    @measure()
    def ks(train, test): ...

    cases = {
        "nowhere:thing": "cannot be imported",
        "os:getcwd": "not a measure",
        mistyped: "mean 'numeric'",
        ks: "two",
    }
    for given, message in cases.items():
        with pytest.raises(DriftError, match=message):
            compare(*sides(), policy={"measures": [given]})
