"""A worse challenger cannot hide behind heavy tails, skipped rows or stray scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from airflow_drift import evaluate
from tests.checks.test_model_champion import comparison, rivals
from tests.support.databases_engines import every_engine
from tests.support.findings import find


def amounts(seed=0, skew=1.6, noise=(0.1, 0.1), rows=1500):
    rng = np.random.default_rng(seed)
    y = rng.lognormal(3, skew, rows)
    new, old = (y * rng.lognormal(-(sd**2) / 2, sd, rows) for sd in noise)
    return pd.DataFrame({"y": y, "new": new, "old": old, "shop": np.arange(rows) % 20})


@pytest.mark.parametrize("skew", [1.6, 2.5])
def test_three_times_the_error_blocks_on_skewed_amounts(skew):
    for seed in range(6):
        report = comparison(amounts(seed, skew, noise=(0.3, 0.1)), "numbers")
        assert {"mae_vs_champion", "mape_vs_champion"} & set(report.blocking_features)


def test_aiming_at_the_mean_and_not_the_median_only_warns():
    rng = np.random.default_rng(0)
    median = rng.lognormal(3, 0.3, 5000)
    table = pd.DataFrame({"y": median * rng.lognormal(0, 1, 5000), "new": median * np.e**0.5, "old": median})
    report = comparison(table, "numbers")
    assert (report.verdict, find(report, "mae_vs_champion").status) == ("warn", "warn")


@pytest.mark.slow
def test_an_equal_challenger_is_seldom_blocked_on_skewed_amounts():
    reports = (comparison(amounts(seed, rows=2000), "numbers", ["shop"]) for seed in range(50))
    assert sum(report.verdict == "block" for report in reports) <= 1


@pytest.mark.parametrize("kind", ["scores", "classes", "numbers"])
def test_skipping_rows_that_the_champion_predicts_blocks(kind):
    table = rivals(kind, 1000)
    table["new"] = table.new.mask(table.index < 450)
    report = comparison(table, kind)
    assert report.blocking_features == ["skipped_rows"]
    assert find(report, "skipped_rows").value == 0.45
    assert comparison(table, kind, metrics={"skipped_rows": {"max": 0.5}}).verdict == "warn"
    assert comparison(table.assign(old=table.old.mask(table.index < 450)), kind).verdict == "warn"


@every_engine
def test_no_prediction_for_the_largest_amounts_blocks_without_a_champion(database, choice):
    table = amounts(skew=1, rows=500)
    top, any_rows = table.new.mask(table.y.rank() > 300), table.new.mask(table.index < 200)
    database.write("t", table.assign(top=top, any_rows=any_rows))
    top, any_rows = (
        find(
            evaluate(test="t", label="y", prediction=name, db=database.url, engine=choice), "missing_by_class"
        )
        for name in ("top", "any_rows")
    )
    assert (top.status, top.value, any_rows.status) == ("block", 0.75, "pass")


@pytest.mark.parametrize("column", ["new", "old"])
@pytest.mark.parametrize(("stray", "rows"), [(1.0000001, 1), (1.0000001, 200), (-1e-9, 1), (7, 3)])
def test_stray_scores_do_not_hide_bad_calibration(column, stray, rows):
    table = rivals(rows=2000).assign(new=lambda table: 0.5 + (table.old - 0.5) / 10)
    table.loc[table.old.nlargest(rows).index, column] = stray
    found = find(comparison(table), "brier_vs_champion")
    new, old = (metrics.brier_score_loss(table.y, table[name].clip(0, 1)) for name in ("new", "old"))
    assert (found.status, found.value) == ("block", pytest.approx(new - old))


def test_scores_that_stop_being_probabilities_block():
    table = rivals(rows=1000).assign(new=lambda table: 0.5 + (table.old - 0.5) * 3)
    assert comparison(table).blocking_features == ["brier_vs_champion"]
    assert comparison(table, metrics={"brier": {"champion_margin": "off"}}).verdict == "pass"
