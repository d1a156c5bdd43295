"""A replay says what `compare` would have said on each period, for one read of the table."""

import json
import re
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from airflow_drift import Baseline, File, Table, compare, replay
from airflow_drift.catalogue.policy import load_policy
from airflow_drift.checks.replay_periods import find_calendar
from airflow_drift.cli import main
from airflow_drift.core.monitor import Monitor
from airflow_drift.errors import CancelledError, PolicyError, UsageError
from airflow_drift.history import History
from tests.support import stream
from tests.support.databases import SampleDatabase

MONDAY = pd.Timestamp("2024-01-01")
NEW_YORK = "America/New_York"
NO_NEGATIVES = {"features": {"fee*": {"min": 0}}}


def sales(weeks=10, per_week=336, seed=0):
    """Shuffled, with a price that rises by the week."""
    rng, rows = np.random.default_rng(seed), weeks * per_week
    week = np.arange(rows) / per_week
    table = {
        "at": MONDAY + pd.to_timedelta(np.round(week * 604_800), "s"),
        "price": rng.normal(50 + week, 5),
        "items": rng.poisson(3, rows),
        "shop": rng.choice(np.array(["north", "south"], dtype=object), rows),
    }
    return pd.DataFrame(table).sample(frac=1, random_state=seed).reset_index(drop=True)


def week_of(table):
    return (table["at"] - MONDAY).dt.days // 7 + 1


def verdicts(result):
    return {run.period[-3:]: run.verdict for run in result.runs}


def calendar_of(table, period=None):
    with stream.engine_on(None, table) as engine:
        return find_calendar(engine, list(table), load_policy({}), None, period, None)


def stored_findings(history, run):
    return history.load(run.history_id).findings


class Listener(Monitor):
    def __init__(self):
        super().__init__()
        self.statements, self.steps = [], []

    def show_sql(self, sql):
        self.statements.append(sql)

    def show(self, step, done, total):
        self.steps.append((step, done, total))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "memory_limit"),
    [({}, 2 * 10**9), ({"segments": ["shop"], "target": "items", "ignore": ["at"]}, 200_000)],
    ids=["plain", "in segments, from disk"],
)
def test_every_finding_is_that_of_compare_on_the_same_window(policy, memory_limit, sqlite_url, monkeypatch):
    monkeypatch.setattr("airflow_drift.checks.runner.parse_memory_limit", lambda _: memory_limit)
    table, rng = sales(weeks=13), np.random.default_rng(1)
    table["order_id"] = table["at"].rank().astype(int)
    table["note"] = [f"left at door {number} by the van" for number in rng.integers(10**6, size=len(table))]
    table["embedding"] = list(rng.normal(size=(len(table), 4)))
    table.loc[week_of(table) == 10, "price"] *= 100
    table = pd.concat([table[week_of(table) != 11], table[week_of(table) == 13]])
    weeks, table = week_of(table), pa.Table.from_pandas(table, preserve_index=False)  # typed, even if empty
    with History(sqlite_url) as history:
        result = replay(table, period="week", window=8, policy=policy, history=history)
        assert list(verdicts(result)) == ["W09", "W10", "W11", "W12", "W13"]
        for week, run in enumerate(result.runs, start=9):
            sides = (
                table.filter(weeks.between(*ends).to_numpy()) for ends in ((week - 8, week - 1), (week, week))
            )
            expected = compare(*sides, policy=policy | {"time": "at", "period": "week"})
            if week < 11:  # While a block lasts, the earlier windows are its history.
                assert stored_findings(history, run) == expected.findings
            assert (run.verdict, run.blocking_features) == (expected.verdict, expected.blocking_features)
    assert [week for week, verdict in verdicts(result).items() if verdict == "block"] == ["W10", "W11", "W13"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "policy",
    [
        {},
        {
            "thresholds": {"vif": {"warn": 1}, "ks": {"warn": 0.01}},
            "features": {"pri*": {"psi": {"block": 0.01}}},
        },
    ],
    ids=["default limits", "limits that are new or far lower"],
)
def test_a_replay_flags_the_same_whether_or_not_it_is_stored(policy, sqlite_url):
    table = sales(weeks=14, per_week=200)
    table.loc[week_of(table) == 12, "price"] *= 100
    check = partial(replay, table, period="week", window=6, policy=policy)
    with History(sqlite_url) as history:
        alone = check(history=history, name="alone")
    assert [run.flagged for run in check().runs] == [run.flagged for run in alone.runs]
    assert ({"vif", "psi"} <= {each.measure for run in alone.runs for each in run.flagged}) == bool(policy)


@pytest.mark.parametrize("database", ["sqlite", "postgres", "duckdb"], indirect=True)
def test_a_database_is_read_once(database):
    database.write("sales", table := sales(weeks=5))
    listener = Listener()
    result = replay("sales", db=database.url, period="week", window=2, monitor=listener)
    assert len([sql for sql in listener.statements if "price" in sql]) == 1
    assert [step[1:] for step in listener.steps if step[0] == "replaying weeks"] == [(0, 3), (1, 3), (2, 3)]
    assert verdicts(result) == verdicts(replay(table, period="week", window=2))
    assert [(run.train_rows, run.test_rows) for run in result.runs] == [(672, 336)] * 3


def test_a_file_is_replayed_like_a_frame(tmp_path):
    (table := sales(weeks=3)).to_csv(tmp_path / "sales.csv", index=False)
    (run,) = replay(File(str(tmp_path / "sales.csv")), period="week", window=2).runs
    assert (run.verdict, run.test_rows) == (replay(table, period="week", window=2).runs[0].verdict, 336)


def test_text_in_a_sqlite_column_of_numbers_matters_only_where_it_is(sqlite_url):
    database = SampleDatabase("sqlite", sqlite_url)
    database.write("sales", sales(weeks=5))
    database.execute("UPDATE sales SET items = 'many' WHERE at >= '2024-01-29' AND items > 3")
    with History(sqlite_url) as history:
        result = replay("sales", db=sqlite_url, period="week", window=2, history=history)
        for run in result.runs:
            days = [f"{run.data_time + pd.Timedelta(days=offset):%F}" for offset in (-14, 0, 7)]
            sides = [Table("sales", f"at >= '{days[i]}' AND at < '{days[i + 1]}'") for i in (0, 1)]
            expected = compare(*sides, db=sqlite_url, policy={"time": "at", "period": "week"})
            assert stored_findings(history, run) == expected.findings
    assert [run.blocking_features for run in result.runs] == [[], [], ["items"]]


@pytest.mark.parametrize(
    ("step", "times", "period"),
    [("10min", 300, "hour"), ("h", 500, "day"), ("B", 200, "week"), ("MS", 24, "month")],
)
def test_the_time_and_the_period_are_found(step, times, period):
    at = pd.Series(pd.date_range(MONDAY, periods=times, freq=step)).repeat(3).reset_index(drop=True)
    table = pd.DataFrame(
        {"born": at - pd.Timedelta(days=9000), "loaded": at.max(), "at": at.astype(str), "x": 1}
    )
    window = {"hour": 49, "day": 20, "week": 39, "month": 23}[period]
    result = replay(table, window=window)
    assert (result.time, result.period, len(result.runs)) == ("at", period, 1)
    assert "other times are born, loaded" in result.notes[0]


def several_times(kind, rows=5000):
    """In days. The first is the row's own."""
    rng = np.random.default_rng(0)
    at, lag = rng.uniform(0, 300, rows), rng.exponential(20, rows)
    snapshot = rng.integers(0, 14, rows) * 7
    return {
        "a status that comes before or after": [at // 1, (at + rng.choice([-3, 0.2], rows) * lag) // 1],
        "shipped and updated later": [at, at + rng.uniform(1, 8, rows), np.minimum(at + lag, 300)],
        "snapshots": [snapshot, snapshot - lag - rng.uniform(0, 700, rows), snapshot - lag],
        "snapshots of fresh rows": [snapshot, snapshot - rng.random(rows)],
        "its own date": [at, at // 1],
        "a backfill": [at, np.maximum(at, 200)],
        "a few wrong dates": [np.where(rng.random(rows) < 0.005, -18_000, at), at - 3 * lag],
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        "a status that comes before or after",
        "shipped and updated later",
        "snapshots",
        "snapshots of fresh rows",
        "its own date",
        "a backfill",
        "a few wrong dates",
    ],
)
def test_of_several_times_the_rows_own_is_found_whatever_their_order_and_names(kind):
    times = [MONDAY + pd.to_timedelta(np.round(days * 86_400), "s") for days in several_times(kind)]
    for names in permutations("abc"[: len(times)]):
        table = pd.DataFrame(dict(sorted(zip(names, times, strict=True))))
        assert calendar_of(table).time == names[0]


@pytest.mark.parametrize(
    ("period", "periods", "window"),
    [
        ("hour", 400, 168),
        ("hour", 100, 50),
        ("day", 200, 63),
        ("day", 61, 30),
        ("day", 15, 12),
        ("week", 60, 12),
    ],
)
def test_the_default_window_covers_the_cycle(period, periods, window):
    at = pd.date_range(MONDAY, periods=periods, freq={"hour": "h", "day": "D", "week": "7D"}[period])
    calendar = calendar_of(pd.DataFrame({"at": at.insert(0, pd.Timestamp("1971-01-01"))}), period)
    assert (calendar.window, len(calendar.tested)) == (window, periods - window)


def test_the_replay_goes_by_the_default_window():
    result = replay(sales(weeks=4, per_week=70))
    assert (result.period, result.window, len(result.runs)) == ("day", 14, 14)
    assert {run.train_rows for run in result.runs} == {140}


def test_ragged_ends_missing_times_and_stray_dates_are_told(sqlite_url):
    table = sales(weeks=5)
    table = table[table["at"].between("2024-01-04", "2024-01-31")].reset_index(drop=True)
    table.loc[:9, "at"] = pd.NaT
    table.loc[10:11, "at"] = pd.to_datetime(["1970-01-01", "2099-12-31"])
    result = replay(table, period="week", window=2, history=sqlite_url)
    assert [(run.period, run.is_partial, bool(run.history_id)) for run in result.runs] == [
        ("2024-W03", False, True),
        ("2024-W04", False, True),
        ("2024-W05", True, False),
    ]
    for words in (
        "for want of a time in at: 10 rows",
        "no rows between 1970-W01 and 2024-W01",
        "begin partway through 2024-W01",
        "stop partway through 2024-W05",
        "of 2 weeks (",
    ):
        assert words in str(result)


def test_no_run_is_stored_for_a_time_that_is_still_to_come(sqlite_url):
    table = sales(weeks=6)
    table["at"] += pd.Timestamp.now().to_period("W").start_time - MONDAY - pd.Timedelta(weeks=4)
    result = replay(table, period="week", window=2, history=sqlite_url)
    assert (result.runs[0].is_partial, result.runs[-1].is_partial) == (False, True)
    assert all(run.data_time < datetime.now(UTC) for run in result.runs if run.history_id)
    assert "is not over yet" in str(result)


def test_periods_begin_in_the_policys_time_zone(sqlite_url):
    at = pd.date_range("2024-03-06", "2024-03-13", freq="10min", tz=NEW_YORK, inclusive="left")
    table = pd.DataFrame({"at": at.tz_convert(None), "day": at.tz_localize(None).normalize(), "x": 1})
    options = {"policy": {"timezone": NEW_YORK}, "window": 3}
    evening = pd.Timestamp("2024-03-11 22:00", tz=NEW_YORK).to_pydatetime()
    compare(table, table, name="gate", history=sqlite_url, data_time=evening)
    for time in ("at", "day"):
        result = replay(table, time=time, period="day", **options)
        rows = {run.period[-2:]: run.test_rows for run in result.whole_runs}
        assert rows == {"09": 144, "10": 138, "11": 144, "12": 144}
    stored = replay(table, time="at", period="day", name="gate", history=sqlite_url, **options)
    assert [run.period for run in stored.runs if not run.history_id] == ["2024-03-11"]
    night = replay(table[(at.day == 10) & (at.hour < 5)], period="hour", **options | {"window": 1})
    assert [run.period[-5:] for run in night.runs] == ["01:00", "03:00", "04:00"]


@pytest.mark.parametrize("zone", ["Pacific/Honolulu", "Asia/Tokyo"])
def test_the_present_is_that_of_the_time_zone(zone):
    now = pd.Timestamp.now(zone)
    at = pd.date_range(now.floor("h") - pd.Timedelta(hours=3), periods=6 * 60, freq="min")
    result = replay(pd.DataFrame({"at": at, "x": 1}), period="hour", window=2, policy={"timezone": zone})
    hours = {f"{each:%F %H}:00" for each in (now, pd.Timestamp.now(zone))}
    assert next(run.period for run in result.runs if run.is_partial) in hours


def test_a_week_without_weekends_is_whole():
    table = sales(weeks=4)
    assert replay(table[table["at"].dt.day_of_week < 5], period="week", window=2).notes == []


def test_it_gives_a_check_its_past_once(sqlite_url):
    table = sales(weeks=6)
    options = {"period": "week", "window": 2, "name": "dag.gate", "history": sqlite_url}
    replay(table[week_of(table) <= 4], **options)
    longer = replay(table[week_of(table) <= 5], **options)
    assert "Stored 1 run" in str(longer)
    assert "already had a run for 2 weeks" in str(longer)
    with History(sqlite_url) as history:
        assert [run.data_time for run in history.runs("dag.gate")] == [
            datetime(2024, 1, day, tzinfo=UTC) for day in (29, 22, 15)
        ]
    today = compare(Baseline("dag.gate"), table[week_of(table) == 6], history=sqlite_url)
    assert (today.details["baseline_id"], today.blocking_features) == (longer.runs[-1].history_id, [])


def with_negatives(table, **weeks):
    """A few values just under 0 in these columns and weeks, so that only `NO_NEGATIVES` blocks."""
    rng = np.random.default_rng(0)
    for name, its_weeks in weeks.items():
        is_wrong = week_of(table).isin(its_weeks) & (table["at"].dt.hour == 0)
        table[name] = np.where(is_wrong, -rng.random(len(table)), rng.uniform(0, 100, len(table)))
    return table.drop(columns="price")


def test_a_lasting_cause_is_one_incident():
    table = with_negatives(sales(weeks=9), fee=[4, 5, 6, 8, 9], fee_net=[4, 5, 6], fee_tax=[5])
    result = replay(table[table["at"] < "2024-02-29"], period="week", window=2, policy=NO_NEGATIVES)
    assert result.to_dict()["incidents"] == [
        {"first": "2024-W04", "last": "2024-W06", "periods": 3, "features": ["fee", "fee_net"]},
        {"first": "2024-W05", "last": "2024-W05", "periods": 1, "features": ["fee_tax"]},
        {"first": "2024-W08", "last": "2024-W08", "periods": 1, "features": ["fee"]},
    ]
    *_, reasons, ending = str(result).split("\n\n")
    assert [line.partition(":")[0] for line in reasons.splitlines()][:8] == [
        *("2024-W04 to 2024-W06 (3 weeks)", "- fee", "- fee_net"),
        *("2024-W05", "- fee_tax"),
        *("2024-W08", "- fee"),
        "2024-W09 (partial)",
    ]
    assert "blocked 4 of 6 weeks (67%) in 3 incidents" in ending
    page = result.to_html()
    titles = dict(re.findall(r'id="(card-\d+)">.*?<h3>(.*?)</h3>', page, re.DOTALL))
    links = {label: titles[card] for card, label in re.findall(r'href="#(card-\d+)" title="(.*?)"', page)}
    assert links["2024-W05: fee block"] == links["2024-W06: block"] == "2024-W04 to 2024-W06 (3 weeks)"
    assert links["2024-W05: fee_tax block"] == "2024-W05"


def test_no_incident_spans_a_long_gap():
    table = with_negatives(sales(weeks=6), fee=[3, 6])
    table.loc[week_of(table) > 3, "at"] += pd.Timedelta(weeks=40)
    result = replay(table, period="week", window=2, policy=NO_NEGATIVES)
    assert [(each.first, each.periods) for each in result.incidents] == [("2024-W03", 1), ("2024-W46", 1)]


def test_a_period_that_the_gate_cannot_judge_does_not_hide_the_others():
    table = sales(weeks=4)
    table.loc[week_of(table) == 4, "shop"] = [f"shop {number}" for number in range(336)]
    result = replay(table, period="week", window=2, policy={"segments": ["shop"]})
    assert [run.verdict == "error" for run in result.runs] == [False, True]
    assert "over 300 values" in str(result)


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda table: table, {"period": "week"}, "covers 3 weeks in a row.* needs 13.*at most 2"),
        (lambda table: table[:0], {}, "no rows"),
        (lambda table: table.drop(columns="at"), {}, "found none"),
        (lambda table: table, {"time": "shop"}, "'shop' holds no dates"),
        (lambda table: table, {"time": "items"}, "'items' holds no dates"),
        (lambda table: table, {"time": "att"}, "Did you mean 'at'"),
        (lambda table: table, {"period": "weekly"}, "one of hour, day"),
        (lambda table: table, {"window": 0}, "from 1"),
        (lambda table: table, {"policy": {"features": {"shop": {"ks": {"block": 0.1}}}}}, "ks"),
    ],
)
def test_what_cannot_be_replayed_is_refused(change, options, words):
    with pytest.raises((UsageError, PolicyError), match=words):
        replay(change(sales(weeks=3, per_week=100)), **options)


def test_it_can_be_cancelled():
    class Impatient(Monitor):
        def show(self, step, done, total):
            if step.startswith("replaying"):
                self.cancel()

    with pytest.raises(CancelledError):
        replay(sales(weeks=3), period="week", window=2, monitor=Impatient())


def test_the_command(sqlite_url, tmp_path, monkeypatch, capsys):
    table, hostile = sales(weeks=5), "<img src=x onerror=alert(1)>"
    table.loc[week_of(table) == 4, "price"] *= 100
    SampleDatabase("sqlite", sqlite_url).write("sales", table.rename(columns={"price": hostile}))
    page, history = tmp_path / "replay.html", tmp_path / "history.db"
    arguments = (
        f"replay --db {sqlite_url} --table sales --time at --period week --window 2 --json --html {page}"
    )
    more = ["--where", "at < :end", "--param", "end=2024-01-29", "--history", f"sqlite:///{history}"]
    monkeypatch.setattr(sys, "argv", ["airflow-drift", *arguments.split(), *more])
    with pytest.raises(SystemExit) as stopped:
        main()
    assert not stopped.value.code
    printed = json.loads(capsys.readouterr().out)
    assert [each["features"] for each in printed["incidents"]] == [[hostile]]
    assert [(run["period"], run["blocking_features"]) for run in printed["runs"]] == [
        ("2024-W03", []),
        ("2024-W04", [hostile]),
    ]
    assert "&lt;img src=x" in page.read_text()
    assert "<img" not in page.read_text()
    with closing(sqlite3.connect(history)) as stored:
        blocked = stored.execute("SELECT DISTINCT check_name, verdict FROM drift_latest").fetchall()
    assert blocked == [("sales", "block")]
