"""A window of stored runs decides as its rows would, though it has lost the rare values."""

import threading
from datetime import date, timedelta
from functools import partial
from itertools import count

import numpy as np
import pandas as pd
import pytest

from airflow_drift import Baseline, accept, compare
from airflow_drift.core.monitor import Monitor
from airflow_drift.errors import CancelledError
from airflow_drift.history import History
from tests.support.findings import find

UNGATED = {"features": {"*": {"gate": "off"}}, "thresholds": {"volume": "off", "creep": "off"}}


@pytest.fixture
def against_window(tmp_path):
    """The last table's run, after those of the others, under `earlier`. Any that blocks is accepted."""
    names = (f"check {number}" for number in count())

    def run(*tables, earlier=None):
        history, baseline = f"sqlite:///{tmp_path}/history.sqlite", Baseline(next(names), window=12)
        for number, table in enumerate(tables, 1):
            time, is_last = date(2024, 1, 1) + timedelta(days=number), number == len(tables)
            policy = None if is_last else earlier
            report = compare(baseline, table, history=history, data_time=time, policy=policy)
            if report.verdict == "block" and not is_last:
                accept(report.history_id, reason="as it should be", history=history)
        return report

    return run


def towns(seed, rows):
    """Half of the rows are in a few large towns, and the others in many too small to be named."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"town": rng.choice(85, rows, p=[0.1] * 5 + [0.5 / 80] * 80)}).map("town {}".format)


def with_new_level(table, name, share):
    return table.assign(town=table.town.mask(np.arange(len(table)) < share * len(table), name))


@pytest.mark.parametrize(
    "name", ["n/a", "unknown", "other", "?"]
)  # A Bloom filter lets half of all names through.
def test_a_frequent_new_level_does_not_hide_among_the_rare_ones(against_window, name):
    report = against_window(
        *(towns(seed, 1000) for seed in range(6)), with_new_level(towns(6, 1000), name, 0.1)
    )
    assert report.blocking_features == ["town"]
    assert f"new level {name!r} 10%" in find(report, "unseen", "town").message


def test_a_level_that_was_only_too_rare_to_name_is_no_precedent_for_a_new_one(against_window):
    def day(number):
        """Each day another of the small towns has just enough rows for a name."""
        small = [f"town {town}" for town in range(12) for _ in range(14 if town == number else 4)]
        return pd.DataFrame({"town": small + ["capital"] * 70 + ["port"] * 70})

    report = against_window(*map(day, range(9)), with_new_level(day(20)[::-1], "n/a", 0.2))
    assert find(report, "unseen", "town").status == "block"


def amounts(values):
    return pd.DataFrame({"x": values})


def test_one_wide_run_does_not_widen_the_range_of_the_window(against_window):
    rng = np.random.default_rng(0)
    days = [rng.normal(50, 1, 2000) for _ in range(9)]
    days[1][:30] = rng.uniform(100, 200, 30)
    days[-1][:300] = rng.uniform(90, 100, 300)
    found = find(against_window(*map(amounts, days)), "out_of_range", "x")
    truth = find(compare(amounts(np.concatenate(days[:-1])), amounts(days[-1])), "out_of_range", "x")
    assert (found.status, found.test_value) == ("block", 0.15)
    assert abs(found.value - truth.value) < 0.002


def test_what_was_far_out_in_one_run_but_not_in_the_window_is_not_expected(against_window):
    rng = np.random.default_rng(0)
    # 0 is a sentinel on the days on which it is rare, and a plain value among all the rows.
    days = [np.append(rng.uniform(20, 200, 2000), np.zeros(15 if day % 2 else 60)) for day in range(7)]
    assert find(against_window(*map(amounts, days)), "out_of_range", "x").train_value == 0


def timed(number, rows):
    start = pd.Timestamp("2024-01-01") + pd.DateOffset(months=3 * number)
    times = pd.date_range(start, start + pd.DateOffset(months=3), periods=rows + 1, inclusive="left")
    return pd.DataFrame({"at": times, "x": np.random.default_rng(number).normal(size=rows)})


@pytest.mark.slow
def test_a_run_of_the_high_season_is_not_excused_by_the_rows_of_the_low_one(against_window):
    quarters = [timed(number, (300, 400, 900, 500)[number % 4]) for number in range(10)]
    report = against_window(*quarters, timed(10, 300))
    for each in (report, compare(pd.concat(quarters), timed(10, 300))):
        assert (find(each, "volume").status, find(each, "volume").train_value) == (
            "block",
            pytest.approx(900),
        )


def test_a_small_day_shows_a_frequent_new_level_too(against_window):
    report = against_window(
        *(towns(seed, 200) for seed in range(12)), with_new_level(towns(12, 200), "?", 0.15)
    )
    found = find(report, "unseen", "town")
    assert (found.status, "new level '?' 15%" in found.message) == ("block", True)


def beside_rows(against_window, days, measure, feature=None):
    """The finding against the window, and against the rows of the same days."""
    reports = against_window(*days, earlier=UNGATED), compare(pd.concat(days[-13:-1]), days[-1])
    return [find(report, measure, feature) for report in reports]


@pytest.mark.parametrize("filling", [11.5, 12])
def test_a_filled_in_value_does_not_hide_in_the_bins_of_small_days(against_window, filling):
    days = [
        amounts(np.arange(168.0) % 24).assign(day=number * 1000 + np.arange(168) / 7) for number in range(8)
    ]
    days[-1].loc[::4, "x"] = filling
    found, truth = beside_rows(against_window, days, "spike", "x")
    assert found.status == truth.status == "block"
    assert truth.train_value <= found.train_value <= 1 / 24


def readings(seed):
    """A thermometer's, in coarse steps. Each day one is frequent, and many are too rare to keep."""
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 60, 700)
    values[:100] = rng.integers(10, 50)
    return amounts((values * 0.0152).round(4))


@pytest.mark.slow
def test_a_frequent_reading_is_a_precedent_for_another_but_not_for_a_filled_in_mean(against_window):
    days = list(map(readings, range(13)))
    assert find(against_window(*days, earlier=UNGATED), "spike", "x").status != "block"
    days[-1].loc[:109, "x"] = pd.concat(days[:-1]).x.mean()
    assert find(against_window(*days, earlier=UNGATED), "spike", "x").status == "block"


@pytest.mark.slow
def test_a_value_too_rare_for_a_stored_run_does_not_make_a_usual_spike_new(against_window):
    days = [np.append(np.full(45, 10.0 + day), np.arange(140) % 35) for day in range(13)]
    days[-1] = np.append(days[-1], np.full(9, 15.5))
    assert find(against_window(*map(amounts, days), earlier=UNGATED), "spike", "x").status == "usual"


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "old"), [(240, 200), (900, 300), (400, 1000)])
def test_old_rows_block_though_they_are_few_or_of_several_runs(against_window, rows, old):
    rng = np.random.default_rng(0)
    days = [pd.DataFrame(rng.normal(size=(rows, 8))).add_prefix("x") for _ in range(8)]
    assert find(against_window(*days, pd.concat(days).tail(old)), "old_rows").status == "block"


def test_a_table_that_changes_slowly_is_not_stale_for_being_like_all_its_runs(against_window):
    rng = np.random.default_rng(0)
    core = rng.normal(size=2700)
    days = [amounts(np.append(core, rng.normal(size=300))) for _ in range(9)]
    found = find(against_window(*days), "old_rows")
    assert (found.status, found.value) == ("pass", pytest.approx(0.9, abs=0.05))


@pytest.mark.slow
@pytest.mark.parametrize(("weekly", "blocking"), [(1, []), (0.85, ["creep"])])
def test_quiet_weekends_do_not_hide_that_a_table_dwindles(against_window, weekly, blocking):
    sizes = [round((240 if day % 7 > 4 else 600) * weekly ** (day / 7)) for day in range(36)]
    days = (amounts(np.random.default_rng(day).normal(size=rows)) for day, rows in enumerate(sizes))
    assert against_window(*days, earlier=UNGATED).blocking_features == blocking


@pytest.mark.slow
def test_a_small_first_run_does_not_make_growth_a_fault(against_window):
    rng = np.random.default_rng(0)
    days = [amounts((rng.exponential(5 * 1.22**day, 170) + day / 2).round()) for day in range(12)]
    found = find(against_window(*days, earlier=UNGATED), "creep", "x")
    assert found.status == "warn"


def test_a_trend_across_runs_does_not_hide_a_misaligned_column(against_window):
    rng = np.random.default_rng(0)

    def day(number):
        """Within a day they go together, but one rises from day to day as the other falls."""
        a, b = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 1000).T
        return pd.DataFrame({"a": a + number / 3, "b": b - number / 3})

    days = list(map(day, range(9)))
    days[-1]["b"] = days[-1].b.to_numpy()[::-1]
    assert find(against_window(*days, earlier=UNGATED), "correlation_shift", "a").status == "block"


def test_a_trend_that_two_columns_share_does_not_hide_that_one_became_a_copy(against_window):
    rng = np.random.default_rng(0)
    days = [pd.DataFrame(rng.normal(at, size=(2000, 2)), columns=["a", "b"]) for at in (-2, -1, 0, 1, 2, 0)]
    days[-1]["b"] = days[-1].a
    assert find(against_window(*days, earlier=UNGATED), "correlation_shift", "a").status == "block"


def test_old_rows_of_a_second_run_do_not_hide_those_of_the_first(against_window):
    rng = np.random.default_rng(0)
    days = [amounts(rng.normal(size=5000)) for _ in range(5)]
    today = pd.concat([days[3].head(3000), days[2].head(1500), days[4].head(500)])
    assert find(against_window(*days[:4], today), "old_rows").status == "block"


@pytest.mark.slow
def test_a_value_that_a_run_may_hide_is_no_precedent_for_a_spike(against_window):
    rng = np.random.default_rng(1)
    days = [amounts(rng.normal(50, 15, 150).round()) for _ in range(13)]
    days[-1].loc[:36, "x"] = 50
    assert find(against_window(*days), "spike", "x").status == "block"


def test_a_baseline_whose_other_values_are_all_infinite_can_be_read(against_window):
    rng = np.random.default_rng(0)
    days = np.where(np.arange(600) < 200, np.inf, 3), rng.normal(0, 3, 600).round()
    assert against_window(*map(amounts, days)).blocking_features == ["x"]


@pytest.mark.parametrize("rows", [128, 700, 5000])
def test_the_stored_trace_of_rows_sums_ten_or_more_at_a_time(against_window, rows):
    trace = against_window(amounts(np.arange(rows) / 7)).profiles["test"].fingerprint
    assert 10 <= rows / len(trace.sums) < 20


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_each_error_bound_of_a_window_of_small_days_holds(against_window, seed):
    rng = np.random.default_rng(seed)

    def day(number):
        """Few enough values for twins, most of them too rare to keep, and levels that come and go."""
        reading = rng.normal(rng.normal(20, 3), 2.5, 170).round()
        state = rng.choice(["on", "off", f"fault {number}"], 170, p=[0.5, 0.495, 0.005])
        return pd.DataFrame({"reading": reading, "state": state})

    days = list(map(day, range(13)))
    days[-1].loc[:7, "state"] = f"new {seed}"
    days[-1].loc[:39, "reading"] = 14
    truth = compare(pd.concat(days[:-1]), days[-1])
    bounded = [f for f in against_window(*days, earlier=UNGATED).findings if f.error_bound is not None]
    assert {"ks", "spike", "unseen"} <= {each.measure for each in bounded}
    for each in bounded:
        exact = find(truth, each.measure, each.feature)
        assert abs(each.value - exact.value) <= each.error_bound + (exact.error_bound or 0) + 1e-9, each


def test_a_stored_run_keeps_its_most_frequent_reading_beside_rare_ones(against_window):
    counts = [6, 6, 6, 6, 6, 6, 3, 30, 3, 6, 6, 6, 6, 6]
    bins = against_window(amounts(np.arange(14).repeat(counts) / 10)).profiles["test"]["x"].numbers.bins
    assert (bins.counts[(bins.low == 0.7) & (bins.high == 0.7)].tolist(), bins.counts.min() >= 10) == (
        [30],
        True,
    )


def weeks_of(values_of, weeks):
    """With a time column, so that the rows have periods too."""
    tables = [amounts(values_of(np.random.default_rng(week), week)) for week in range(weeks)]
    starts = pd.date_range("2024-01-01", periods=weeks + 1, freq="7D")
    return [
        table.assign(at=pd.date_range(*starts[week : week + 2], len(table) + 1, inclusive="left"))
        for week, table in enumerate(tables)
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("share", "status"), [(0.035, "warn"), (0.15, "block")])
def test_a_storm_too_short_to_store_is_a_precedent_for_one_a_little_longer(against_window, share, status):
    def rain(rng, week):
        values = rng.exponential(0.02, 1000).round(2).clip(max=0.05) * (rng.random(1000) < 0.15)
        if week in (4, 8):
            values[:14] = [*[0.09] * 5, *np.linspace(0.15, 0.3, 9)]
        if week == 12:
            values[: int(share * 1000)] = rng.uniform(0.2, 0.3, int(share * 1000))
        return values

    assert [each.status for each in beside_rows(against_window, weeks_of(rain, 13), "out_of_range", "x")] == [
        status
    ] * 2


@pytest.mark.slow
def test_the_wide_bins_of_small_runs_hardly_change_how_new_a_move_is(against_window):
    days = weeks_of(lambda rng, week: rng.gamma(1.5, 150 * 0.9**week * (1 if week < 12 else 0.6), 168), 13)
    found, truth = beside_rows(against_window, days, "ks", "x")
    assert found.novelty == pytest.approx(truth.novelty, rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("filling", "status"), [(20.4, "usual"), (20.43172, "block")])
def test_readings_that_were_new_are_no_precedent_for_a_value_with_more_decimals(filling, status):
    def temperatures(rng, week):
        """Each week has a spell of one reading, and every third a short one of a reading that is new."""
        values = 10.0 + np.arange(170) % 22
        values[:34] = filling if week == 12 else rng.integers(15, 27)
        values[34 : 34 + 12 * (week % 3 == 1)] = round(18.1 + week * 0.2, 1)
        return values

    *past, today = weeks_of(temperatures, 13)
    assert find(compare(pd.concat(past), today), "spike", "x").status == status


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "decimals"), [(2000, 2), (70_000, 9)])
def test_an_offer_in_cents_is_like_whole_ones_where_prices_have_cents(against_window, rows, decimals):
    def prices(rng, week):
        values = rng.uniform(20, 80, rows).round(decimals)
        values[: rows // 4] = 49.99 if week == 8 else 45 + week
        values[-rows // 20 :] = rng.choice([40, 60], rows // 20)
        return values

    days = weeks_of(prices, 9)
    assert [each.status for each in beside_rows(against_window, days, "spike", "x")] == ["usual"] * 2


def test_a_cancel_while_the_window_is_merged_ends_the_check_as_an_error(tmp_path):
    class Impatient(Monitor):
        def show(self, step, done, total):
            self.cancel()

    with History(f"sqlite:///{tmp_path}/history.sqlite", create=True) as history:
        check = partial(compare, Baseline("daily", window=3), history=history)
        for day in range(1, 4):
            check(amounts(np.random.default_rng(day).normal(size=500)), data_time=date(2024, 1, day))
        with pytest.raises(CancelledError):
            check(amounts(np.arange(500.0)), data_time=date(2024, 1, 4), monitor=Impatient())
        assert history.latest("daily").verdict == "error"
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("drift")]
