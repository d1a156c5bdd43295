"""Faults in ids, times, text, vectors, tails and sparse columns block, and their clean twins do not."""

import json

import numpy as np
import pandas as pd
import pytest

from airflow_drift import Baseline, Query, compare
from airflow_drift.report.text import alert_text, render_text
from benchmarks.decisions import columns
from benchmarks.decisions.columns import CONTROLS, FAULTS
from tests.support.databases_engines import every_engine, on
from tests.support.findings import find, sides

IN_TRAIN = "20 values of 1e12 in train"


def assert_decides(case, report):
    """A fault may also show in the table as a whole, as a stuck clock does in its volume."""
    assert {f.feature for f in report.findings if f.status == "block" and f.feature} == set(case.culprits)
    assert (report.verdict == "block") == bool(case.culprits)


def by_title(case):
    return case.title


@pytest.mark.slow
@pytest.mark.parametrize("case", [*FAULTS, *CONTROLS], ids=by_title)
def test_only_a_fault_blocks(case):
    report = compare(*case.tables(case.sizes[0], run=0), policy=case.policy)
    assert_decides(case, report)


@pytest.mark.slow
@pytest.mark.parametrize("case", [c for c in (*FAULTS, *CONTROLS) if c.title != IN_TRAIN], ids=by_title)
def test_the_same_holds_against_a_baseline(case, sqlite_url):
    train, test = case.tables(max(case.sizes) if "postcodes" in case.title else case.sizes[0], run=1)
    options = {"history": sqlite_url, "policy": case.policy | {"thresholds": {"volume": "off"}}}
    compare(Baseline("daily"), train, data_time="2026-03-01", **options)
    report = compare(Baseline("daily"), test, data_time="2026-03-02", **options)
    assert_decides(case, report)


def of_every_kind(before, is_broken=False, rows=600):
    rng = np.random.default_rng(before)
    makers = {
        "x": (columns.lognormal(),) * 2,
        "seen_at": (columns.office_hours, columns.then(columns.office_hours, lambda t: t.shift(8, "h"))),
        "ref": (columns.uuids, columns.then(columns.uuids, lambda ids: [each.upper() for each in ids])),
        "review": (columns.sentences("a b c d e f g h"), columns.sentences("r s t u v w x y")),
        "embedding": (columns.embeddings(1), columns.embeddings(2)),
    }
    table = pd.DataFrame({name: each[is_broken](rng, rows, before) for name, each in makers.items()})
    return table.assign(embedding=[json.dumps(each.tolist()) for each in table.embedding])


@pytest.mark.slow
@every_engine
def test_the_same_holds_in_each_database_with_vectors_as_json(database, choice):
    for name, *how in (("train", 0), ("clean", 600), ("broken", 600, True)):
        database.write(name, of_every_kind(*how))
    clean, broken = (compare("train", name, db=database.url, engine=choice) for name in ("clean", "broken"))
    assert clean.verdict == "pass"
    assert {(f.feature, f.measure) for f in broken.findings if f.status == "block"} == {
        ("seen_at", "time_of_day"),
        ("ref", "characters"),
        ("review", "vocabulary"),
        ("embedding", "direction"),
    }


@on("postgres", "duckdb")
@pytest.mark.parametrize("engine", ["stream", "pushdown"])
def test_declared_types_beat_guesses(database, engine):
    ids = columns.uuids(np.random.default_rng(0), 200, 0)
    database.execute(f"CREATE TYPE tenant AS ENUM {tuple(ids)}")
    database.write("t", pd.DataFrame({"i": np.arange(200), "tenant": ids}))

    def side(factor):
        wait, pair = f"INTERVAL '1 minute' * (i * {factor})", f"ARRAY[sin(i), cos(i) * {factor}]"
        return Query(f"SELECT CAST(tenant AS tenant) AS tenant, {wait} AS wait, {pair} AS pair FROM t")

    report = compare(
        side(1), side(100), db=database.url, engine=engine, policy={"thresholds": {"overlap": "off"}}
    )
    assert report.feature_kinds == {"tenant": "categorical", "wait": "duration", "pair": "vector"}
    assert report.blocking_features == ["wait", "pair"]
    assert find(report, "cohens_d", "wait").train_value == pytest.approx(99.5 * 60)


def test_no_word_id_or_vector_is_kept():
    train, test = (
        of_every_kind(before).assign(review=lambda t: t.review + " hunter2 " + t.ref) for before in (0, 600)
    )
    kept = compare(train, test).profiles["test"]
    named = [name for each in kept.profiled.values() if each.levels for name in each.levels.counts]
    assert named
    assert all(name.isdigit() and int(name) < 2**13 for name in named)
    assert [name for name, each in kept.columns.items() if each.numbers] == ["x"]


def test_a_column_that_only_test_has_needs_no_past():
    train, test = of_every_kind(0, rows=2000), of_every_kind(2000, rows=250)
    report = compare(train[["x", "seen_at"]], test)
    assert (report.verdict, find(report, "past_periods").reason) == ("warn", None)


def test_the_verdict_says_what_was_not_compared():
    report = compare(*(of_every_kind(before).assign(raw=b"1") for before in (0, 600)))
    assert alert_text(report, 4000).splitlines()[1:] == ["Not compared: raw (its kind is other)."]
    assert "review (repetition, length, characters, vocabulary)" in render_text(report)


def test_vectors_that_become_other_json_block():
    report = compare(of_every_kind(0), of_every_kind(600).assign(embedding='{"error": 429}'))
    assert find(report, "dimensions", "embedding").status == "block"


def test_a_table_of_only_text_and_vectors_is_judged():
    assert compare(*(of_every_kind(before)[["review", "embedding"]] for before in (0, 600))).verdict == "pass"


@pytest.mark.parametrize(
    ("train", "test"),
    [
        pytest.param(("2026-01-01", "30D"), ("2026-01-31 03:00", "2h"), id="the next two hours"),
        pytest.param(("2026-01-01", "18h"), ("2026-01-01 18:00", "6h"), id="the rest of the day"),
        pytest.param(("2026-01-01 09:00", "1h"), ("2026-01-05 15:00", "1h"), id="another hour, days later"),
        pytest.param(("2010-01-01", "365D"), ("2011-01-01", "3650D"), id="the next ten years"),
        pytest.param(("2026-01-01", "30D"), ("2023-01-01", "30D"), id="a backfill"),
        pytest.param(("2026-01-01 02:00", "0h"), ("2026-01-02 07:00", "0h"), id="one stamp for each load"),
    ],
)
def test_times_may_move_on(train, test):
    def spread(table, start, length):
        return table.assign(at=pd.Timestamp(start) + pd.Timedelta(length) * np.linspace(0, 0.999, len(table)))

    tables = [spread(table, *span) for table, span in zip(sides(), (train, test), strict=True)]
    assert [f.measure for f in compare(*tables).findings if f.feature == "at" and f.is_flagged] == []


def test_a_stand_in_among_unique_ids_blocks():
    train, test = sides(2000)
    ids = np.arange(4000)
    broken = np.where(ids[2000:] % 20, ids[2000:], -9999)
    assert compare(train.assign(n=ids[:2000]), test.assign(n=broken)).blocking_features == ["n"]


def test_rain_that_has_failed_before_is_usual():
    rng = np.random.default_rng(0)
    week = np.repeat(np.arange(13), 700)
    wet = np.array([0.2, 0, 0.1, 0.3, 0.01, 0.2, 0.1, 0, 0.25, 0.15, 0.2, 0.1, 0])
    table = pd.DataFrame({"day": pd.Timestamp("2026-01-05") + pd.to_timedelta(np.arange(9100) // 100, "D")})
    table["x"] = rng.normal(size=9100)
    for name, share in (("rain", wet[week]), ("refund", np.where(week < 12, 0.15, 0.005))):
        table[name] = rng.lognormal(size=9100) * (rng.random(9100) < share)
    report = compare(table[week < 12], table[week == 12])
    assert (report.blocking_features, find(report, "dried_up", "rain").status) == (["refund"], "usual")
