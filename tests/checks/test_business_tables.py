"""Business tables, week after week: what is healthy passes, and what is broken blocks."""

import numpy as np
import pandas as pd
import pytest

from airflow_drift import Baseline, DriftError, compare, replay
from tests.support.findings import find
from tests.support.real_data import replayed
from tests.support.schedules import MONDAY, Schedule, week, with_nulls


def last_of(periods, window=12, **options):
    return compare(pd.concat(periods[-window - 1 : -1], ignore_index=True), periods[-1], **options)


def blocked(periods, window=12, **options):
    """Of each period that has a whole window before it, by its number."""
    reports = {
        end - 1: last_of(periods[:end], window, **options) for end in range(window + 1, len(periods) + 1)
    }
    return {number: each.blocking_features for number, each in reports.items() if each.verdict == "block"}


def by_week(table):
    return [rows for _, rows in table.groupby(table["at"].dt.to_period("W"))][1:-1]


@pytest.mark.slow
def test_a_rate_that_steps_each_quarter_and_that_shops_share():
    def sales(number):
        rng, regions = np.random.default_rng(number), np.minimum(np.arange(25) // 3, 6)
        rates = (np.linspace(5, 11, 7) + np.random.default_rng(number // 13).normal(0, 0.25, 7)).round(3)
        shop = np.repeat(np.arange(25), 60)
        columns = {"shop": shop, "dept": np.tile(np.arange(60), 25), "unemployment": rates[regions][shop]}
        return pd.DataFrame(
            {"at": MONDAY + pd.Timedelta(weeks=number), "sales": rng.lognormal(8, 1, 1500)} | columns
        )

    assert blocked(list(map(sales, range(32)))) == {}


@pytest.mark.parametrize("order", [1, -1])
def test_of_several_times_the_one_that_parts_the_sides_is_chosen(order):
    def snapshot(number):
        rng, day = np.random.default_rng(number), MONDAY + pd.Timedelta(weeks=number)
        ago = (pd.to_timedelta(rng.exponential(days, 400), "D").round("s") for days in (300, 2))
        times = dict(zip(["created_at", "updated_at"], (day - each for each in ago), strict=True))
        return week(number).drop(columns="at").assign(snapshot_date=day, **times).iloc[:, ::order]

    report = last_of(list(map(snapshot, range(13))))
    assert (report.blocking_features, report.details["past"]["time"]) == ([], "snapshot_date")


@pytest.mark.slow
def test_hotels_go_by_arrival_and_their_calendar_columns_do_not_block_in_a_new_year():
    weeks = by_week(replayed("hotels"))[62:84]
    assert blocked(weeks, 16) == {}
    assert last_of(weeks).details["past"]["time"] == "at"


@pytest.mark.slow
@pytest.mark.parametrize("ramp", [1, 3])
def test_versions_that_come_and_go_are_levels(sqlite_url, ramp):
    def used(number):
        rng, newest = np.random.default_rng(number), number // 4
        is_new = rng.random(400) < min((number % 4 + 1) / ramp, 1) * 0.7
        return week(number).assign(app=[f"7.{newest + each}" for each in is_new])

    periods = list(map(used, range(30)))
    assert (last_of(periods).feature_kinds["app"], blocked(periods)) == ("categorical", {})
    assert max(Schedule(sqlite_url, "baseline").calls(periods)) < 12


@pytest.mark.slow
@pytest.mark.parametrize("before", [0.8, 1])
def test_a_column_that_starts_to_be_filled_only_warns(sqlite_url, before):
    periods = [with_nulls(week(number), before if number < 13 else 0.05) for number in range(24)]
    assert (blocked(periods), last_of(periods[:14]).verdict) == ({}, "warn")
    assert Schedule(sqlite_url, "baseline").calls(periods) == []


def test_weeks_that_are_always_small_are_judged_with_a_warning():
    periods = [week(number, 25) for number in range(13)]
    assert (last_of(periods).verdict, find(last_of(periods), "rows").status) == ("warn", "warn")
    assert last_of(periods, policy={"min_rows": 30}).blocking_features == ["rows"]
    assert last_of([*periods[:-1], with_nulls(periods[-1], 0.6)]).blocking_features == ["price"]
    assert "rows" in last_of([*map(week, range(12)), periods[-1]]).blocking_features


@pytest.mark.slow
def test_rows_that_recur_by_nature_are_no_leak():
    assert blocked(by_week(replayed("orders"))[26:50]) == {}


CYCLES = {
    "busy by day": (1 / 24, 96, lambda at: 400 if 8 <= at.hour < 20 else 100),
    "a batch on each 1st": (1, 125, lambda at: 450 if at.day == 1 else 150),
    "closed at weekends": (1, 42, lambda at: 150 * (at.day_of_week < 5)),
}


def cycle(name):
    days, count, rows = CYCLES[name]
    return [week(n, rows(MONDAY + pd.Timedelta(days * n, "D").round("h")), days=days) for n in range(count)]


@pytest.mark.slow
@pytest.mark.parametrize("name", CYCLES)
def test_a_replay_and_a_new_baseline_learn_the_cycle(sqlite_url, name):
    periods, days = cycle(name), CYCLES[name][0]
    runs = replay(pd.concat(periods), period="day" if days == 1 else "hour").whole_runs
    assert len(runs) > 15
    assert [run.period for run in runs if run.verdict == "block"] == []
    assert len(Schedule(sqlite_url, "baseline", window=1, days=days).calls(periods)) <= 2


def test_a_batch_that_never_comes_blocks():
    periods = cycle("a batch on each 1st")[:92]
    assert last_of(periods, 63).verdict != "block"
    assert last_of([*periods[:-1], periods[-1][::3]], 63).blocking_features == ["volume"]


@pytest.mark.slow
def test_an_empty_weekday_blocks_where_weekends_are_closed(sqlite_url):
    periods = cycle("closed at weekends")[:22]
    schedule = Schedule(sqlite_url, "baseline", days=1)
    schedule.calls(periods)
    assert schedule.run(periods[-1][:0]).blocking_features == ["rows"]


@pytest.mark.slow
def test_labels_that_mature_warn_each_week_and_name_the_lag(sqlite_url):
    def seen_on(last):
        table = pd.concat([week(number, 1500) for number in range(last - 12, last + 1)], ignore_index=True)
        luck, wait = (table.price * 1000 * each % 1 for each in (0.618034, 0.414214))
        will = luck < 1 / (1 + np.exp(1 - (table.age - 40) / 6))
        known = table["at"] + pd.to_timedelta(30 * wait, "D") < MONDAY + pd.Timedelta(weeks=last + 1)
        table["churned"] = (will & known).astype(int)
        return table[:-1500], table[-1500:]

    for last in range(12, 20):
        on = MONDAY + pd.Timedelta(weeks=last)
        report = compare(*seen_on(last), policy={"target": "churned"}, history=sqlite_url, data_time=on)
        assert report.verdict == "warn", last
        assert "take about" in find(report, "late_labels", "churned").message


@pytest.mark.slow
@pytest.mark.parametrize("route", ["rows", "baseline"])
def test_a_country_that_launches_calls_once(sqlite_url, route):
    def customers(number):
        rng, table = np.random.default_rng(number), week(number, 1200)
        country = rng.choice(["DE", "FR", "PL"], 1200, p=[0.5, 0.35, 0.15] if number >= 12 else [0.6, 0.4, 0])
        most = np.where(country == "PL", 7 * (number - 11), 900)
        return table.assign(country=country, tenure=(rng.random(1200) * most).round())

    schedule = Schedule(
        sqlite_url, route, periods=map(customers, range(12)), policy={"segments": ["country"]}
    )
    assert schedule.calls(map(customers, range(12, 22))) == [0]


@pytest.mark.slow
def test_after_an_accepted_peak_the_ordinary_days_are_usual(sqlite_url):
    schedule = Schedule(sqlite_url, "baseline", periods=[week(n, days=1) for n in range(10)], days=1)
    assert schedule.calls([week(10, 2400, days=1), week(11, days=1), week(12, days=1)]) == [0]
    assert [find(each, "volume").train_value for each in schedule.reports[-2:]] == [400, 400]


@pytest.mark.parametrize("zeros", [0.3, 0.85, 1])
def test_zeros_that_become_tiny_pass(zeros):
    periods = [
        week(n).assign(refund=lambda table: table.price * (table.age * 10 % 100 >= 100 * zeros))
        for n in range(13)
    ]
    periods[-1]["refund"] = periods[-1].refund.replace(0, 1e-16)
    assert [last_of(periods, policy=policy).blocking_features for policy in ({}, {"time": "off"})] == [[], []]


@pytest.mark.slow
def test_celsius_blocks_in_nearly_every_week():
    weeks = by_week(replayed("flights"))
    ends = range(13, len(weeks), 2)
    in_celsius = (
        [*weeks[: end - 1], weeks[end - 1].assign(temp=lambda t: (t.temp - 32) / 1.8)] for end in ends
    )
    assert np.mean(["temp" in last_of(each).blocking_features for each in in_celsius]) >= 0.9


@pytest.mark.parametrize("left", [0.6, 0.2])
@pytest.mark.parametrize("window", [12, 52])
def test_a_price_that_has_long_risen_cannot_fall_back(left, window):
    periods = [
        week(n, 200).assign(level=lambda table, n=n: table.age + 20 * n + 100) for n in range(window + 1)
    ]
    assert last_of(periods, window).verdict != "block"
    periods[-1]["level"] *= left
    assert last_of(periods, window).blocking_features == ["level"]


def test_a_name_excuses_no_value():
    periods = [week(number).assign(season_model=f"m{number // 20}") for number in range(14)]
    assert last_of([*periods[:-1], periods[-1].assign(season_model="ERROR")]).blocking_features == [
        "season_model"
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "name", "share", "value"),
    [
        ("retail", "CustomerID", 0.2, 12345),
        ("retail", "StockCode", 0.2, "22423"),
        ("orders", "customer_id", 0.05, -9999),
    ],
)
def test_ids_that_become_one_value_block(table, name, share, value):
    for end in (30, 36, 44):
        *train, test = by_week(replayed(table))[:end]
        test = test.assign(**{name: test[name].mask(np.arange(len(test)) * 0.618034 % 1 < share, value)})
        assert name in last_of([*train, test]).blocking_features, end


def test_ids_may_count_on_but_not_jump():
    periods = [week(number).assign(order_id=np.arange(400) + 400 * number + 1000) for number in range(13)]
    assert last_of(periods).verdict == "pass"
    periods[-1]["order_id"] *= 100
    assert find(last_of(periods), "id_jump", "order_id").status == "block"


@pytest.mark.slow
def test_the_real_errors_of_posts_block_in_most_weeks():
    clean, dirty = (by_week(replayed(f"posts.{name}")) for name in ("clean", "dirty"))
    ends = range(14, len(clean), 2)
    assert np.mean([last_of([*clean[:end], dirty[end]], end).verdict == "block" for end in ends]) > 0.5
    assert np.mean([last_of(clean[: end + 1], end).verdict == "block" for end in ends]) <= 0.15


@pytest.mark.parametrize(
    ("limits", "remedy"),
    [
        ({"volume": {"block": 0.6}}, "Write 1.67, with `direction: down`"),
        ({"broken_period": {"block": 0.01}}, "Write 1, or `off`"),
        ({"total_variation": {"direction": "up"}}, "has no up or down"),
    ],
)
def test_a_limit_that_could_not_mean_what_it_says_is_refused(limits, remedy):
    with pytest.raises(DriftError, match=remedy):
        compare(week(0), week(1), policy={"thresholds": limits})


@pytest.mark.parametrize(("direction", "blocking"), [("down", [250]), ("up", [640]), ("either", [250, 640])])
def test_a_limit_may_count_in_one_direction(direction, blocking):
    policy, train = (
        {"thresholds": {"volume": {"block": 1.3, "direction": direction}}},
        list(map(week, range(8))),
    )
    reports = {rows: last_of([*train, week(8, rows)], 8, policy=policy) for rows in (250, 400, 640)}
    assert [rows for rows, each in reports.items() if each.verdict == "block"] == blocking


@pytest.mark.parametrize("holidays", ["GB", ["2024-03-29"], ["2024-03-28..2024-04-01"]])
def test_a_holiday_may_be_quiet_or_empty_but_not_broken(holidays):
    *train, friday = (week(number, 200, days=1) for number in range(61, 89))
    policy = {"time": "at", "period": "day"}

    def check(test, **more):
        return compare(pd.concat(train), test, policy=policy | more, data_time="2024-03-29").blocking_features

    assert (check(friday[::5]), check(friday[:0])) == (["volume"], ["rows"])
    assert check(friday[::5], holidays=holidays) == check(friday[:0], holidays=holidays) == []
    assert check(with_nulls(friday), holidays=holidays) == ["price"]
    assert check(friday.assign(price=friday.price * 100), holidays=holidays) == ["price"]


def test_a_week_of_only_its_monday_blocks_once_the_period_is_known(sqlite_url):
    *train, last = map(week, range(9))
    monday = last[last["at"].dt.day_of_week == 0]
    assert last_of([*train, monday], 8, policy={"period": "week"}).verdict == "block"
    compare(Baseline("s"), train[-1], history=sqlite_url)
    assert compare(Baseline("s"), monday, history=sqlite_url).verdict == "block"
