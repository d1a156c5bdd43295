"""Where test lies in time: late rows, loads that stop early, wrong dates, and dates that few rows share."""

import json

import pandas as pd
import pytest

from airflow_drift import Baseline, compare
from tests.checks.test_usual_variation import MONDAY, blocks, period, weeks
from tests.support.findings import find


def moved(table, days, every=1):
    return table.assign(at=table["at"].mask(table.index % every == 0, table["at"] + pd.Timedelta(days=days)))


@pytest.fixture
def check(sqlite_url):
    def on_day(number, train, test):
        on = MONDAY + pd.Timedelta(days=number)
        return compare(train, test, history=sqlite_url, name="series", data_time=on)

    return on_day


def day(number):
    return period(number, 200, days=1, warming=0)


@pytest.mark.parametrize(("days", "every"), [(-14, 12), (-7, 5), (-400, 5)])
def test_late_rows_change_no_verdict(days, every):
    train, test = weeks(8)
    report = compare(train, moved(test, days, every))
    assert (blocks(report), report.details["past"]["test"]) == (set(), "2025-W49")
    assert find(report, "past_periods").value == 8
    quarter = test[::4].reset_index(drop=True)
    assert compare(train, moved(quarter, days, every)).blocking_features == ["volume"]


def test_a_random_split_has_no_timeline():
    table, _ = weeks(4)
    assert "past" not in compare(table[::2], table[1::2]).details


def test_earlier_runs_say_how_much_of_a_week_is_due(check):
    for number in (7, 8, 9):
        assert not blocks(check(7 * number, *weeks(number, warming=0)))
    train, test = weeks(10, warming=0)
    for days in (1, 3):
        report = check(70, train, test[test["at"].dt.day_of_week < days])
        assert set(report.blocking_features) == {"cut_short", "volume"}
        assert find(report, "cut_short").message.startswith("2025-W51 is cut short")
    assert "wrong_dates" in check(70, train, moved(test, -300)).blocking_features
    assert not blocks(check(91, train, period(13, warming=0)))


def test_dates_that_go_back_or_leap_block_but_a_backfill_a_rerun_and_a_pause_do_not(check):
    series = Baseline("series")
    for number in (0, 1, 3, 4):
        assert not blocks(check(number, series, moved(day(number), -14, every=6)))
    for test, words in [
        (moved(day(5), -300), "dates go backwards: at reaches 2024-12-15"),
        (day(0), "dates go backwards: at reaches 2025-10-06"),
        (moved(day(5), 730), "dates leap ahead: at reaches 2027-10-11"),
    ]:
        found = find(check(5, series, test), "wrong_dates")
        assert (found.status, found.message[: len(words)]) == ("block", words)
    for on, number in [(2, 2), (4, 4), (8, 5), (40, 40)]:
        assert not blocks(check(on, series, day(number)))


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("stray", ["2087-03-19", "2025-10-28 12:00"])
def test_a_date_that_few_rows_share_is_neither_kept_nor_shown(side, stray):
    tables = weeks(2, rows=150, warming=0)
    clean = compare(*tables).details["past"]
    tables[side].loc[70:77, "at"] = pd.Timestamp(stray)
    report = compare(*tables)
    assert report.details["past"] | {"margins": None} == clean | {"margins": None}
    assert report.details["past"]["margins"][1] > 0
    assert not any(each in json.dumps(report.to_dict()) for each in ("2087-", '"2087"', "2025-10-28", "W44"))
