"""With a time zone, every engine's seconds and periods are those of pandas' `tz_convert`."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from airflow_drift import Query, compare
from airflow_drift.profiles.periods import local_seconds, moment_in
from airflow_drift.profiles.requests import CountsOf, DerivedColumn, PeriodsOf
from tests.support import stream
from tests.support.databases_engines import engine_on, every_engine, on
from tests.support.stream import ask

NEW_YORK = "America/New_York"
ZONES = [NEW_YORK, "Europe/London", "Australia/Lord_Howe", "Asia/Kolkata"]
CHANGES = ["03-10", "03-31", "04-06", "10-05", "10-27", "11-03"]
"""The days of 2024, in UTC, on which those zones change their clocks."""
_AROUND = pd.DatetimeIndex(
    np.concatenate([pd.date_range(f"2024-{day}", periods=49, freq="30min") for day in CHANGES])
).append(pd.to_datetime(["1969-07-01 12:00", "2099-07-01 12:00"]))
AT = _AROUND.append(_AROUND - pd.Timedelta(seconds=1)).as_unit("us")
DAYS = AT.normalize()


def seconds_of(naive):
    return naive.as_unit("s").asi8


def wall_clock(zone):
    return seconds_of(AT.tz_localize("UTC").tz_convert(zone).tz_localize(None))


def table_and_seconds(zone):
    instants = {
        "naive": AT,
        "text": AT.tz_localize("UTC").tz_convert("Asia/Tokyo").astype(str),
        "epoch": seconds_of(AT),
    }
    dates = {
        "midnights": DAYS,
        "dates": DAYS.date,
        "date_text": DAYS.strftime("%Y-%m-%d"),
        "midnight_text": DAYS.strftime("%Y-%m-%d 00:00:00"),
        "compact": DAYS.strftime("%Y%m%d").astype(int),
    }
    is_a_date = np.arange(len(AT)) % 3 == 0
    mixed = {
        "mixed_text": np.where(is_a_date, dates["date_text"], instants["text"]),
        "mixed_numbers": np.where(is_a_date, dates["compact"], instants["epoch"]),
    }
    expected = (
        dict.fromkeys(instants, wall_clock(zone))
        | dict.fromkeys(dates, seconds_of(DAYS))
        | dict.fromkeys(mixed, np.where(is_a_date, seconds_of(DAYS), wall_clock(zone)))
    )
    table = pa.table({name: pa.array(values) for name, values in (instants | dates | mixed).items()})
    return pa.concat_tables([table, table.take(pa.nulls(1, pa.int64()))]), expected


def assert_seconds(engine, expected):
    for name, seconds in expected.items():
        found = ask(engine, CountsOf("test", [DerivedColumn(name, "seconds")]))
        assert {int(at): rows for (at,), rows in found.items() if at} == Counter(seconds.tolist()), name


@every_engine
def test_instants_move_and_dates_stay(database, choice):
    table, expected = table_and_seconds(NEW_YORK)
    database.write("t", table)
    with engine_on(database.url, choice, zone=NEW_YORK, test="t") as engine:
        days = ask(engine, PeriodsOf("test", DerivedColumn("naive", "day"), []))
        assert {day: each.rows for day, each in days.items()} == Counter(expected["naive"] // 86_400)
        assert_seconds(engine, expected)


@pytest.mark.parametrize("zone", ZONES)
def test_frames(zone):
    table, expected = table_and_seconds(zone)
    frame = table.to_pandas()
    frame["zoned"] = frame["naive"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    with stream.engine_on(None, frame, zone=zone) as engine:
        assert_seconds(engine, expected | {"zoned": wall_clock(zone)})


@on("postgres", "duckdb")
@pytest.mark.parametrize("choice", ["stream", "pushdown"])
def test_timestamps_with_a_zone(database, choice):
    database.write("t", table_and_seconds(None)[0])
    source = Query("SELECT CAST(text AS timestamptz) AS zoned FROM t")
    for zone in ZONES:
        with engine_on(database.url, choice, zone=zone, test=source) as engine:
            assert_seconds(engine, {"zoned": wall_clock(zone)})


@on("duckdb")
@pytest.mark.parametrize("choice", ["stream", "pushdown"])
def test_a_side_of_midnights_moves_if_the_other_has_a_clock(database, choice):
    hours = pd.date_range("2024-01-01", "2024-01-02", freq="h")
    database.write("earlier", pd.DataFrame({"at": hours[:-1]}))
    database.write("latest", pd.DataFrame({"at": hours[-1:]}))
    with engine_on(database.url, choice, zone=NEW_YORK, train="earlier", test="latest") as engine:
        assert_seconds(engine, {"at": seconds_of(pd.to_datetime(["2024-01-01 19:00"]))})


@on("postgres", "duckdb")
def test_a_check_finds_the_same_on_both_engines(database):
    at = pd.date_range("2024-02-26", "2024-03-13", freq="10min", tz=NEW_YORK, inclusive="left")
    table = pd.DataFrame({"at": at.tz_convert(None), "x": np.random.default_rng(0).normal(size=len(at))})
    database.write("earlier", table[:-144])
    database.write("latest", table[-144:])
    streamed, pushed = (
        compare("earlier", "latest", db=database.url, engine=engine, policy={"timezone": NEW_YORK})
        for engine in ("stream", "pushdown")
    )
    assert streamed.verdict == pushed.verdict == "pass"
    assert [each.message for each in streamed.findings if not each.feature] == [
        each.message for each in pushed.findings if not each.feature
    ]


@pytest.mark.parametrize("zone", [*ZONES, None])
def test_a_moment_and_its_local_seconds(zone):
    moments, seconds = AT.tz_localize("UTC").to_pydatetime(), wall_clock(zone).tolist()
    assert [local_seconds(each, zone) for each in moments] == seconds
    for moment, second in zip(moments, seconds, strict=True):
        first = moment_in(second, zone)
        assert (local_seconds(first, zone), first.tzname()) == (second, "UTC")
        assert 0 <= (moment - first).total_seconds() <= 3600
