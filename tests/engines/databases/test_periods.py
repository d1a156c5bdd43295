"""Times, periods and repeated rows: every database and engine must give what pandas gives."""

from collections import Counter
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from airflow_drift import Query
from airflow_drift.profiles import periods
from airflow_drift.profiles.fingerprints import blurred, recurrence
from airflow_drift.profiles.requests import (
    CountsOf,
    DerivedColumn,
    FingerprintOf,
    PeriodsOf,
    ProfileOf,
    RepeatsByPeriod,
    RepeatsOf,
    SampleOf,
)
from airflow_drift.profiles.tables import Repeats
from airflow_drift.stats.distributions import COARSE
from tests.support import stream
from tests.support.databases_engines import assert_bins_describe, engine_on, every_engine, on
from tests.support.stream import ask, ask_both

NOON = int(datetime(2024, 2, 29, 12, tzinfo=UTC).timestamp())
MIDNIGHT = NOON - 12 * 3600
SECONDS = {
    "spelt": {
        "2024-02-29": MIDNIGHT,
        " 2024/02/29 12:00": NOON,
        "2024-02": MIDNIGHT - 28 * 86_400,
        "2024-02-29T12:00:07.999Z": NOON + 7,
        "2024-02-29 17:30:00+05:30": NOON,
        "2024-02-29T08:30-0330": NOON,
        "2024-02-29 14:00:00.5 +02": NOON,
        "1969-12-31 23:59:59 UTC": -1,
        "20240229": MIDNIGHT,
        f"{NOON}000": NOON,
        **dict.fromkeys(["2023-02-29", "1900-02-29", "2024-04-31", "2024-02-29 25:00", "0000-00-00"]),
        **dict.fromkeys(["9999-12-31", "12024-01-01", "2024-02-29\n", "01/02/2024", "soon", "", None]),
    },
    "whole": {NOON * 10**n + 5 * 10**n // 10: NOON for n in (0, 3, 6, 9)}
    | {20240229: MIDNIGHT, 20240230: None, -1: -1, None: None},
    "real": {NOON + 0.9: NOON, 20240229.0: MIDNIGHT, 1e300: None, None: None},
    "day": {date(2024, 2, 29): MIDNIGHT, date(1969, 12, 31): -86_400, date(9999, 12, 31): None, None: None},
    "moment": {
        datetime.fromisoformat("2024-02-29 12:00:00.999999"): NOON,
        datetime.fromisoformat("1969-12-31 23:59:59.5"): -1,
        None: None,
    },
}
WEEK = DerivedColumn("at", "week")


@every_engine
def test_seconds_of_each_way_to_hold_a_time(database, choice):
    rows = len(SECONDS["spelt"])
    data = {name: [*cases, *[None] * (rows - len(cases))] for name, cases in SECONDS.items()}
    database.write("t", pa.table({"n": np.arange(rows), **data}))

    with engine_on(database.url, choice, test="t") as engine:
        for name in SECONDS:
            found = ask(engine, CountsOf("test", ["n", DerivedColumn(name, "seconds")]))
            seconds = {int(n): second and int(second) for n, second in found}
            assert {value: seconds[n] for n, value in enumerate(SECONDS[name])} == SECONDS[name]


@every_engine
def test_periods_follow_the_calendar(database, choice):
    edges = pd.to_datetime(
        ["1969-12-29", "1970-01-01", "2020-12-28", "2021-01-01", "2021-01-04", "2024-10-01"]
    )
    times = edges.append(edges - pd.Timedelta(seconds=1))
    database.write("t", pd.DataFrame({"at": times}))
    units = {"hour": "h", "day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}

    with engine_on(database.url, choice, test="t") as engine:
        derived = [DerivedColumn("at", name) for name in ("seconds", *units)]
        rows = ask(engine, SampleOf("test", derived))
        origins = [ask(engine, ProfileOf("test", derived))[each].numbers.origin for each in derived]

    assert len(rows) == len(times)
    for second, *numbers in (rows + origins).astype(int).tolist():
        for (unit, alias), number in zip(units.items(), numbers, strict=True):
            expected = pd.Timestamp(second, unit="s").to_period(alias)
            assert periods.period_of(second, unit) == number
            assert periods.start_of(number, unit) == expected.start_time.timestamp()
            assert periods.end_of(number, unit) == (expected + 1).start_time.timestamp()


@on("postgres", "duckdb")
@pytest.mark.parametrize("choice", ["stream", "pushdown"])
def test_times_far_off_and_in_zones_under_any_setting(database, choice):
    if database.name == "postgres":
        database.execute(f"ALTER DATABASE {database.url.rpartition('/')[2]} SET DateStyle = 'German'")
    source = Query(
        "SELECT CAST(t AS date) AS d, CAST(t AS timestamp) AS m, CAST(z AS timestamptz) AS z FROM (VALUES "
        "('2024-02-29', '2024-02-29 14:00:00+02'), ('12024-01-31', 'infinity')) v (t, z)"
    )

    with engine_on(database.url, choice, test=source) as engine:
        seconds = [DerivedColumn(name, "seconds") for name in "dmz"]
        found = ask(engine, ProfileOf("test", seconds, segments=["d", "m", DerivedColumn("z", "year")]))

    assert {by: set(parts) for by, parts in found.segments.items()} == {
        "d": {"2024-02-29", "12024-01-31"},
        "m": {"2024-02-29 00:00:00", "12024-01-31 00:00:00"},
        "year(z)": {"54", None},
    }
    assert [(found[each].missing, found[each].numbers.origin) for each in seconds] == [(1, MIDNIGHT)] * 2 + [
        (1, NOON)
    ]


@pytest.mark.slow
@every_engine
def test_coarse_profiles_of_periods(database, choice):
    rng, rows = np.random.default_rng(0), 30_000
    week = np.where(rng.random(rows) < 0.6, 2900, rng.integers(2500, 2900, rows))
    data = pd.DataFrame(
        {
            "at": pd.Series(pd.to_datetime(week * 7, unit="D")).mask(rng.random(rows) < 0.01),
            "x": np.where(rng.random(rows) < 0.02, 5.5, rng.normal(5, size=rows)),
            "town": np.char.add("t", rng.zipf(1.3, rows).astype(str)),
            "spelt": np.where(week == 2899, "x", rng.integers(0, 9, rows).astype(str)),
        }
    )
    database.write("t", data)

    with engine_on(database.url, choice, test="t") as engine:
        found = ask(engine, PeriodsOf("test", WEEK, ["x", "town", "spelt"], since=2550))
        assert ask(engine, PeriodsOf("test", WEEK, since=2901)) == {}
        assert len(ask(engine, PeriodsOf("test", WEEK, []))) == 401
        last = ask(engine, PeriodsOf("test", WEEK, ["x"], 2899, segments=["spelt"]))

    assert {
        number: {value: part["x"].numbers.mean for value, part in each.segments["spelt"].items()}
        for number, each in last.items()
    } == {
        number: pytest.approx(data[(week == number) & data["at"].notna()].groupby("spelt").x.mean().to_dict())
        for number in (2899, 2900)
    }
    assert list(found) == list(range(2550, 2901))
    for number in (2550, 2899, 2900):
        part, profile = data[(week == number) & data["at"].notna()], found[number]
        x, town = profile["x"].numbers, profile["town"].levels
        assert_bins_describe(x.bins, part.x, COARSE)
        assert (profile.rows, x.mean, x.variance) == pytest.approx(
            (len(part), part.x.mean(), part.x.var(ddof=0))
        )
        assert town.counts == dict(
            sorted(Counter(part.town).items(), key=lambda each: (-each[1], each[0]))[:200]
        )
        assert (town.total, town.distinct) == (len(part), part.town.nunique())
        assert (profile["spelt"].missing, profile["spelt"].numbers.bins.total) == (
            0,
            (part.spelt != "x").sum(),
        )
    assert len(x.bins.counts) < 400
    assert 5.5 in x.bins.low[x.bins.low == x.bins.high]


@every_engine
def test_repeats_in_all_and_by_period(database, choice):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(
        {"at": rng.integers(0, 5, 600), "a": rng.integers(0, 99, 600), "b": rng.choice(["x", "y", None], 600)}
    )
    database.write("t", data.assign(at=pd.to_datetime(data["at"].mask(data["at"] == 4) * 7, unit="D")))
    rows = data.a.astype(str) + data.b.fillna("-")

    with engine_on(database.url, choice, test="t") as engine:
        whole, by_week = (
            ask(engine, RepeatsOf("test", ["a", "b"])),
            ask(engine, RepeatsByPeriod("test", ["b", "a"], WEEK, 1)),
        )

    def expected(own, earlier):
        return Repeats(len(own), own.nunique(), own.duplicated(keep=False).sum(), own.isin(earlier).sum())

    assert whole == expected(rows, [])
    assert by_week == {
        week: expected(rows[data["at"] == week], rows[data["at"] < week]) for week in (1, 2, 3)
    }


@pytest.mark.slow
@every_engine
def test_a_fingerprint_tells_how_many_rows_came_again(database, choice):
    database.write("t", pd.DataFrame({"n": np.arange(30_000), "s": np.arange(30_000).astype(str)}))

    def between(low, high, columns=("n", "s")):
        with engine_on(
            database.url, choice, test=Query(f"SELECT * FROM t WHERE n >= {low} AND n < {high}")
        ) as engine:
            return ask(engine, FingerprintOf("test", columns))

    yesterday = blurred(between(0, 20_000))

    assert recurrence(yesterday, between(0, 20_000, ["s", "n"])).share == 1
    for low, high, share in ((15_000, 25_000, 0.5), (20_000, 30_000, 0)):
        found = recurrence(yesterday, between(low, high))
        assert abs(found.share - share) < 3 * found.standard_error < 0.3
        assert (found.p_value < 0.001) == (share > 0)
    assert yesterday.distinct / len(yesterday.sums) >= 10
    assert between(0, 127) is None
    assert recurrence(yesterday, between(0, 200, ["n"])) is None


def test_periods_do_not_depend_on_order_batches_or_memory():
    rng, rows = np.random.default_rng(2), 70_000
    data = pd.DataFrame(
        {
            "at": NOON + rng.integers(0, 10**7, rows),
            "x": rng.normal(size=rows).round(3),
            "s": rng.zipf(2, rows).astype(str),
        }
    )
    answers = []
    for source, limit in ((data, stream.AMPLE), (stream.Rebatched(data[::-1], 9973), stream.TIGHT)):
        with stream.engine_on(source, data[:9], limit) as engine:
            found = ask_both(engine, PeriodsOf, WEEK), ask_both(engine, RepeatsByPeriod, ["x", "s"], WEEK)
            answers.append([*map(stream.bits, found), stream.bits(ask_both(engine, FingerprintOf, ["x"]))])
    assert answers[0] == answers[1]
