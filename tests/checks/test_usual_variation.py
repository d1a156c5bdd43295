"""A world that moved, against data that broke: each run is judged by how its periods usually vary."""

import numpy as np
import pandas as pd
import pytest

from airflow_drift import Baseline, DriftError, compare
from airflow_drift.checks.backtest import backtest
from airflow_drift.history import History
from tests.support.findings import find

MONDAY = pd.Timestamp("2025-10-06")


def period(number, rows=500, days=7, warming=2.0):
    """Each is warmer than the one before; all else is steady."""
    rng = np.random.default_rng([number, rows])
    seconds = np.sort(rng.integers(days * 86_400, size=rows))
    return pd.DataFrame(
        {
            "at": MONDAY + pd.to_timedelta(number * days * 86_400 + seconds, "s"),
            "temp": (40 + warming * number + rng.normal(0, 4, rows)).round(2),
            "price": rng.lognormal(3, 0.4, rows).round(2),
            "shop": rng.choice(["north", "south", "web"], rows),
        }
    )


def weeks(count=12, fault=None, broken=(), **options):
    """Train, and the week after it. `fault` is planted in the weeks that are `broken`."""
    *train, test = (
        (fault if number in broken else pd.DataFrame)(period(number, **options))
        for number in range(count + 1)
    )
    return pd.concat(train, ignore_index=True), test


def blocks(report):
    return {(f.feature, f.measure) for f in report.findings if f.status == "block"}


def in_price(change):
    return lambda table: table.assign(price=change(table.price, table.index % 10))


FAULTS = {
    "a unit": (in_price(lambda price, digit: price * 100), "price"),
    "some in another unit": (in_price(lambda price, digit: price.where(digit > 0, price * 100)), "price"),
    "a jump": (lambda table: table.assign(temp=table.temp + 40), "temp"),
    "NULLs": (in_price(lambda price, digit: price.where(digit > 2)), "price"),
    "filled in": (in_price(lambda price, digit: price.where(digit > 1, 21.77)), "price"),
    "stuck": (in_price(lambda price, digit: 20.0), "price"),
    "a new level": (lambda table: table.assign(shop=table.shop.where(table.index % 5 > 0, "?")), "shop"),
    "half the rows": (lambda table: table[::2], None),
    "twice the rows": (lambda table: pd.concat([table, table]), None),
}


@pytest.fixture(
    params=[("sqlite", "stream"), ("postgres", "pushdown"), ("duckdb", "pushdown")], ids=lambda each: each[0]
)
def from_database(request):
    from tests.support.databases import SampleDatabase

    name, engine = request.param
    database, names = SampleDatabase(name, request.getfixturevalue(f"{name}_url")), iter(range(99))

    def check(*tables, **options):
        for label, table in (sides := {f"t{next(names)}": table for table in tables}).items():
            database.write(label, table)
        return compare(*sides, db=database.url, engine=engine, **options)

    return check


@pytest.mark.slow
def test_a_season_is_usual_and_a_break_is_not_on_each_engine(from_database):
    train, test = weeks()
    report = from_database(train, test, policy={"segments": "shop"})
    temp = find(report, "ks", "temp")
    assert (report.verdict, report.is_usual, temp.status, temp.limit_origin) == (
        "warn",
        True,
        "usual",
        "learnt",
    )
    assert find(report, "ks", "temp", "web").status == "usual"
    assert "Judged against 12 weeks of at in train." in str(report)
    assert temp.novelty == pytest.approx(find(compare(train, test), "ks", "temp").novelty, rel=0.05)

    broken = from_database(train, pd.concat([test, test]).assign(temp=lambda table: table.temp * 1.8 + 32))
    assert set(broken.blocking_features) == {"temp", "duplicates", "volume"}
    assert find(broken, "ks", "temp").message.endswith("; unlike any of the last 12 weeks")


def test_the_message_gives_the_precedent_in_the_users_units():
    train, test = weeks()
    medians = train.groupby(train["at"].dt.to_period("W")).temp.median()
    again = find(compare(train, test.assign(temp=test.temp - 4)), "ks", "temp")
    assert (again.usual_low, again.usual_high) == pytest.approx((medians.iloc[-6], medians.iloc[-1]), abs=0.3)
    assert again.precedent.endswith(f"within the {again.usual_low:g} to {again.usual_high:g} of recent weeks")
    assert find(compare(train, test), "ks", "temp").precedent.endswith("of 2025-W52")


@pytest.mark.parametrize("policy", [{"time": "off"}, {"time": False}, {"thresholds": {"ks": {"block": 0.2}}}])
def test_nothing_learnt_loosens_what_the_user_set(policy):
    assert compare(*weeks(), policy=policy).blocking_features == ["temp"]


def test_with_too_short_a_past_the_fixed_limits_hold_and_the_run_says_so():
    report = compare(*weeks(5))
    assert (report.blocking_features, find(report, "past_periods").reason) == (["temp"], "too_few_periods")


def test_a_clear_break_in_a_steady_feature_warns_under_the_fixed_limits():
    train, test = weeks(8, rows=15_000, warming=0)
    test["temp"] += 0.55
    assert compare(train, test, policy={"time": "off"}).verdict == "pass"
    report = compare(train, test)
    assert (report.verdict, report.is_usual, find(report, "ks", "temp").limit_origin) == (
        "warn",
        False,
        "learnt",
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_blocks_in_its_first_period_and_its_second_and_warns_once_it_is_in_the_past(name):
    fault, feature = FAULTS[name]
    for broken in ([12], [11, 12], [4, 12]):
        blamed = {
            name for name, measure in blocks(compare(*weeks(12, fault, broken))) if measure != "overlap"
        }
        assert blamed == {feature}, broken
    report = compare(*weeks(12, fault, [4]))
    assert (report.verdict, report.is_usual) == ("warn", False)
    assert "2025-W45 is unlike the other weeks" in find(report, "broken_period", feature).message


@pytest.mark.parametrize("name", ["a unit", "NULLs"])
@pytest.mark.parametrize("broken", [range(8), range(4, 12), [0, 1, 3, 4, 6, 7, 8, 10]])
def test_a_train_that_is_mostly_broken_blocks(name, broken):
    assert compare(*weeks(12, FAULTS[name][0], broken)).blocking_features == ["price"]


def test_a_trend_in_train_never_excuses_nulls():
    train, test = weeks()
    shares = dict(zip(range(9, 13), (0.04, 0.16, 0.35, 0.57), strict=True))
    for table in (train, test):
        share = ((table["at"] - MONDAY).dt.days // 7).map(shares).fillna(0)
        table.loc[np.random.default_rng(0).random(len(table)) < share, "price"] = np.nan
    assert compare(train, test).blocking_features == ["price"]


@pytest.mark.parametrize("count", [12, 13, 14])
def test_calendar_features_do_not_block_when_a_new_year_begins(count):
    def with_calendar(table):
        local = table["at"] - pd.Timedelta(hours=5)
        season = (local.dt.month - 1) // 3
        return table.assign(
            y=local.dt.year - 2020,
            m=local.dt.month,
            decimal=local.dt.year + local.dt.day_of_year / 365,
            season=season.map({0: "winter", 3: "autumn"}),
            month_name=local.dt.month_name(),
        )

    train, test = map(with_calendar, weeks(count))
    assert blocks(compare(train, test)) == set()
    assert compare(
        train, test.assign(m=test.m * 100, y=test.y.where(test.index % 9 > 0, -1))
    ).blocking_features == ["y", "m"]


def days(count, weekend=1.0):
    def one(number):
        table = period(number, int(600 * (weekend if number % 7 > 4 else 1)), days=1, warming=0)
        return table.assign(price=table.price * (2 if number % 7 > 4 else 1))

    return [one(number) for number in range(count)]


def test_weekends_are_no_faults_but_a_weekday_with_a_weekends_rows_is():
    past = days(34, weekend=0.4)
    for today in (28, 33):
        report = compare(pd.concat(past[today - 28 : today]), past[today])
        assert (report.is_usual or report.verdict == "pass", find(report, "volume").status) == (True, "pass")
    assert compare(pd.concat(past[:28]), past[28][::3]).blocking_features == ["volume"]


def test_any_number_of_periods_and_a_train_that_starts_in_mid_period():
    hours = pd.concat([period(number, 24 * 40, days=1, warming=0) for number in range(30)])
    last = hours["at"] >= hours["at"].max().floor("h")
    report = compare(hours[~last], hours[last], policy={"min_rows": 5})
    assert (report.blocking_features, report.details["past"]["period"]) == ([], "hour")
    train, test = weeks()
    assert find(compare(train[300:], test), "past_periods").value == 11


def test_a_period_cut_short_is_named_in_rows_and_dates():
    train, test = weeks()
    short = test[test["at"] < "2026-01-02"]
    found = find(compare(train, short, policy={"period": "week"}), "cut_short")
    assert (found.status, found.message) == (
        "block",
        f"2026-W01 is cut short: its {len(short)} rows end on 2026-01-01, and the week on 2026-01-04",
    )
    assert compare(train, short).verdict == "warn"
    both = pd.concat([train, test])
    rolling = both[both["at"] < "2025-12-25"], both[both["at"].between("2025-12-25", "2026-01-01")]
    assert blocks(compare(*rolling, policy={"period": "week"})) == set()


@pytest.mark.parametrize(
    ("name", "message"), [("price", "does not hold dates"), ("shop", "does not hold"), ("ta", "mean 'at'")]
)
def test_a_wrong_time_column_is_refused(name, message):
    with pytest.raises(DriftError, match=message):
        compare(*weeks(2), policy={"time": name})


@pytest.mark.parametrize("keys", [[], ["order_id"]])
def test_duplicates_are_called_so_with_or_without_keys(keys):
    train, test = (
        table.drop(columns="at").assign(order_id=np.arange(500) + 500 * n)
        for n, table in enumerate(weeks(1, warming=0))
    )
    twice = pd.concat([test, test])
    for loaded in (twice, twice.assign(order_id=np.arange(1000) + 500), pd.concat([test, test[:100]])):
        found = find(compare(train, loaded, policy={"keys": keys}), "duplicates")
        assert (found.status, found.message.startswith("duplicates: ")) == ("block", True)
    assert find(compare(train, test, policy={"keys": keys}), "duplicates").status == "pass"


def test_keys_that_are_no_longer_unique_block():
    train, test = (
        table.assign(line=np.arange(500) // 2, part=np.arange(500) % 2) for table in weeks(1, warming=0)
    )
    test.loc[:39, "part"] = 0
    assert find(compare(train, test, policy={"keys": ["line", "part"]}), "duplicates").status == "block"


@pytest.fixture
def daily(sqlite_url):
    def check(number, table, train=None, **options):
        train = Baseline("daily") if train is None else train
        on = MONDAY + pd.Timedelta(days=number)
        return compare(train, table, history=sqlite_url, name="daily", data_time=on, **options)

    return check


@pytest.mark.slow
def test_against_a_baseline_no_weekend_blocks_once_the_first_is_accepted(daily, sqlite_url):
    blocked = []
    for number, table in enumerate(days(21)):
        if (report := daily(number, table)).verdict == "block":
            blocked.append(number)
            History(sqlite_url).accept(report.history_id, reason="weekends cost more", by="admin")
    assert blocked == [5]
    assert daily(21, days(22)[21].assign(price=lambda table: table.price * 4)).blocking_features == ["price"]


@pytest.mark.parametrize("rows", [100, 2000])
@pytest.mark.parametrize("restamped", [False, True])
def test_against_a_baseline_yesterdays_batch_again_blocks(daily, rows, restamped):
    first, second, third = (period(number, rows, days=1, warming=0) for number in range(3))
    daily(0, first), daily(1, second)
    assert daily(1, second).verdict == "pass"  # The same day may be checked again.
    report = daily(2, second.assign(at=third["at"]) if restamped else second)
    assert report.blocking_features == ["old_rows"]
    assert daily(3, third).verdict == "pass"


def test_a_snapshot_that_changes_slowly_is_not_stale(daily):
    table = period(0, 5000).drop(columns="at")
    for number in range(4):
        table.loc[number * 200 : number * 200 + 199, "price"] += 0.01
        assert daily(number, table).verdict != "block"
    assert daily(4, table).blocking_features == ["old_rows"]


def test_against_a_baseline_lost_rows_and_duplicates_block(daily):
    daily(0, period(0, 4000, days=1))
    today = period(1, 4000, days=1, warming=0)
    assert find(daily(1, today[::2]), "volume").message == "2,000 rows, where about 4,000 are usual"
    assert daily(2, today[::2]).blocking_features == ["volume"]
    assert set(daily(3, pd.concat([today, today])).blocking_features) >= {"duplicates", "volume"}


def test_without_a_time_column_earlier_runs_are_the_past_and_train_needs_a_precedent_too(daily, sqlite_url):
    train = period(0, warming=0).drop(columns="at")

    def check(number, train=train):
        return daily(number, period(number + 1, warming=0.6).drop(columns="at"), train)

    for number in range(6):
        if (report := check(number)).verdict == "block":
            History(sqlite_url).accept(report.history_id, reason="spring", by="admin")
    assert check(6).is_usual
    assert check(7, train.assign(price=train.price / 100)).blocking_features == ["price"]
    verdicts = {
        name: backtest(History(sqlite_url), policy)[6].verdict
        for name, policy in {
            "same": {},
            "off": {"time": "off"},
            "firm": {"thresholds": {"ks": {"block": 0.2}}},
        }.items()
    }
    assert verdicts == {"same": "warn", "off": "block", "firm": "block"}


def test_a_blocked_period_is_no_precedent_until_it_is_accepted(daily, sqlite_url):
    def check(count):
        return daily(7 * count, *weeks(count, FAULTS["a unit"][0], range(7, 99))[::-1])

    reports = [check(count) for count in range(7, 16)]  # By the end, most of train is in the new unit.
    assert {tuple(report.blocking_features) for report in reports} == {("price",)}
    History(sqlite_url).accept(reports[-1].history_id, reason="prices are in cents now", by="admin")
    assert check(16).blocking_features == []
