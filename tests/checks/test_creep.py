"""Change in small steps against a baseline that follows its runs."""

from datetime import date, timedelta
from itertools import count

import numpy as np
import pandas as pd
import pytest

from airflow_drift import Baseline, accept, compare
from airflow_drift.checks.backtest import backtest
from airflow_drift.history import History
from tests.support.findings import find


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/history.sqlite"


@pytest.fixture
def next_run(url):
    weeks = count()

    def run(x=0.0, replaced=0.0, by=np.nan, rows=4000, policy=None, **columns):
        week = next(weeks)
        rng = np.random.default_rng(week)
        values = np.where(np.arange(rows) < replaced * rows, by, rng.normal(50 + 10 * x, 10, rows))
        table = pd.DataFrame(
            {"x": values} | {name: rng.normal(at, size=rows) for name, at in columns.items()}
        )
        data_time = date(2024, 1, 1) + timedelta(weeks=week)
        return compare(Baseline("weekly"), table, history=url, data_time=data_time, policy=policy)

    return run


def test_nulls_block_once_they_add_up_and_until_they_are_accepted(next_run, url):
    runs = [next_run(replaced=share) for share in (0, 0.04, 0.16, 0.35, 0.16)]
    assert [run.verdict for run in runs] == ["warn", "warn", "block", "block", "block"]
    assert "x: since run 1 (2024-01-01): NULL 0% -> 16%" in str(runs[2])
    with History(url) as history:
        looser = backtest(history, {"thresholds": {"missing": {"block": 0.5}}})
    assert looser[2].gaps == ("creep was measured with other limits on 'missing'",)

    accept(runs[-1].history_id, reason="the field is optional now", history=url)
    assert [next_run(replaced=share).verdict for share in (0.16, 0.17)] == ["pass", "pass"]
    assert [next_run(replaced=share).verdict for share in (0.3, 0.45)] == ["warn", "block"]


@pytest.mark.parametrize(("by", "shares"), [(150, (0, 0.012, 0.024)), (50, (0, 0.05, 0.1, 0.15))])
def test_sentinels_and_defaults_block_once_they_add_up(next_run, by, shares):
    *earlier, last = (next_run(replaced=share, by=by) for share in shares)
    assert {run.verdict for run in earlier} <= {"pass", "warn"}
    assert last.blocking_features == ["x"]


def test_a_heap_that_is_on_another_value_each_week_is_no_creep_once_accepted(next_run, url):
    next_run(replaced=0.15, by=48)
    accept(next_run(replaced=0.15, by=52).history_id, reason="the week's offer", history=url)
    assert {next_run(replaced=0.15, by=offer).verdict for offer in (49, 51, 50, 50, 47)} <= {"pass", "warn"}


def test_nulls_that_come_and_go_are_no_creep(next_run):
    runs = [next_run(replaced=share) for share in (0.02, 0.1, 0.02, 0.1, 0.16)]
    assert (runs[-1].verdict, find(runs[-1], "creep", "x").status) == ("warn", "pass")


def test_a_table_that_dwindles_blocks(next_run):
    sizes = [round(4000 * 0.92**step) for step in range(8)]
    assert [next_run(rows=rows).blocking_features for rows in sizes] == [[]] * 7 + [["creep"]]


@pytest.mark.slow
def test_a_slow_move_warns_however_far_it_goes_but_not_in_a_season_seen_before(next_run):
    def creep(steps):
        return [find(next_run(x=0.12 * step), "creep", "x").status for step in steps]

    next_run(), next_run()
    assert creep([1, 2, 3]) == ["pass"] * 3
    assert creep([5, 7, 9, 11]) == ["warn"] * 4
    creep([9, 7, 5, 3, 1])
    assert creep([3, 5, 7, 9, 11, 13]) == ["pass"] * 6
    far = [next_run(x=0.4 * step) for step in range(4, 23)]  # until all of it is out of range
    assert {(run.verdict, find(run, "creep", "x").status) for run in far[7:]} == {("warn", "warn")}


def test_a_column_that_came_later_has_an_anchor_too(next_run):
    next_run()
    *_, last = (next_run(late=0.15 * step) for step in range(6))
    assert find(last, "creep", "late").status == "warn"
