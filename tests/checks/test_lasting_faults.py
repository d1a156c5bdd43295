"""Faults that a habit, a trend, a column's name or an acceptance must not excuse."""

import numpy as np
import pandas as pd
import pytest

from airflow_drift import Baseline, accept, compare
from tests.checks.test_usual_variation import in_price, period, weeks
from tests.support.findings import find

FAULTS = {
    "cents": in_price(lambda price, tenth: price * 100),
    "zeros": in_price(lambda price, tenth: price * 0),
    "sentinels": in_price(lambda price, tenth: price.mask(tenth < 3, -9999)),
    "NULLs": in_price(lambda price, tenth: price.mask(tenth < 7)),
    "doubled": lambda table: pd.concat([table, table]),
    "lost rows": lambda table: table[::5],
}


def each_week(change):
    *train, test = (change(period(number, rows=300), number) for number in range(13))
    return compare(pd.concat(train, ignore_index=True), test)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_no_habit_for_having_come_three_times(fault):
    assert compare(*weeks(16, FAULTS[fault], broken=(2, 7, 11, 16), rows=300)).verdict == "block"


@pytest.mark.parametrize("fault", ["zeros", "NULLs"])
def test_a_dead_column_does_not_become_normal_by_staying_dead(fault):
    report = compare(*weeks(16, FAULTS[fault], broken=range(7, 17), rows=300))
    assert report.blocking_features == ["price"]


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("weekday", lambda at: at.day_name(), "Monday"),
        ("month", lambda at: at.month, 0),
        ("is_weekend", lambda at: (at.day_of_week > 4) * 1, 1),
        ("orders_per_day", lambda at: 100 + at.day_of_year * 37 % 90, 1),
    ],
)
def test_a_calendars_word_in_its_name_excuses_no_stuck_column(name, right, wrong):
    assert each_week(lambda week, n: week.assign(**{name: right(week["at"].dt)})).verdict != "block"
    report = each_week(lambda week, n: week.assign(**{name: wrong if n == 12 else right(week["at"].dt)}))
    assert report.blocking_features == [name]


@pytest.mark.parametrize(("level", "blocking"), [("UNKNOWN", ["shop"]), ("app", [])])
def test_a_level_may_take_over_step_by_step_unless_it_is_a_placeholder(level, blocking):
    report = each_week(lambda week, n: week.assign(shop=week.shop.mask(week.index % 10 < n - 4, level)))
    assert report.blocking_features == blocking


def test_rows_cannot_dwindle_away_but_may_grow():
    for rate, blocking in [(0.85, ["creep"]), (1.15, [])]:
        *train, test = (period(n, rows=int(400 * rate ** (n - 6))) for n in range(13))
        assert compare(pd.concat(train), test).blocking_features == blocking


def test_a_join_that_doubles_both_sides_warns():
    train, test = (pd.concat([side, side]) for side in weeks(8, warming=0))
    assert find(compare(train, test), "duplicates").status == "warn"


@pytest.mark.parametrize(
    ("batches", "verdicts"),
    [("AABCCC", ".x...x"), ("AAAAAAAAAAAB", ".x..........")],
    ids=["once", "ever since"],
)
def test_an_accepted_stale_day_allows_no_longer_a_standstill_later(tmp_path, batches, verdicts):
    history, found = f"sqlite:///{tmp_path}/history.db", ""
    for day, batch in enumerate(batches, 1):
        table = period(ord(batch), rows=300, warming=0).drop(columns="at")
        report = compare(Baseline("days"), table, name="days", history=history, data_time=f"2026-03-{day:02}")
        found += ".x"[report.verdict == "block"]
        if day == 2:
            accept(report.history_id, reason="a holiday", history=history)
    assert found == verdicts


@pytest.mark.parametrize("first", range(3))
def test_a_column_that_restates_the_time_does_not_excuse_a_few_sentinels(first):
    times = pd.date_range("2024-01-01", periods=27 * 168, freq="h")
    table = pd.DataFrame(
        {"at": times, "clock": times.hour, "x": np.random.default_rng(0).normal(size=len(times))}
    )
    table.loc[26 * 168 + first :: 24, "clock"] = -9999
    assert compare(table[:-168], table[-168:]).blocking_features == ["clock"]


@pytest.mark.parametrize(
    ("sentinel", "blocking"), [(-9999, ["stock"]), (-1, ["stock"]), (-99999999, ["stock"]), (99, [])]
)
def test_a_true_99_in_the_past_is_a_precedent_for_no_other_sentinel(sentinel, blocking):
    times = pd.date_range("2024-01-01", periods=13 * 168, freq="h")
    stock = 120 + np.random.default_rng(0).lognormal(7, 1.2, len(times)).round()
    stock[5 * 168], stock[-7:] = 99, sentinel
    table = pd.DataFrame({"at": times, "stock": stock})
    assert compare(table[:-168], table[-168:]).blocking_features == blocking
