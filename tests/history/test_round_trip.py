"""What is saved comes back the same, on every database."""

import math
import random
import struct
from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pendulum
import pytest
import sqlalchemy as sa

from airflow_drift import Policy
from airflow_drift.core.findings import FINDING_FIELDS, Finding, Run
from airflow_drift.errors import UsageError
from airflow_drift.history import History, rows
from tests.support.history import attempt, column, day, make_run, profile_of, sql

FULL_FINDING = Finding(
    feature="price",
    other_feature="tax",
    segment_column="country",
    segment_value="",
    measure="correlation_shift",
    value=-0.1,
    ci_low=-0.2,
    ci_high=0.3,
    p_value=1e-300,
    error_bound=0.0,
    is_primary=True,
    magnitude="negligible",
    n_train=2**40,
    n_test=0,
    train_value=9e18,
    test_value=-1 / 3,
    feature_kind="categorical",
    reason="respelt",
    message="median 31 → 80",
    advice="Fix the source.",
    size=0.4,
    net_size=0.5,
    at_least="warn",
    at_most="pass",
    status="inconclusive",
    gated_value=0.6,
    direction="below",
    warn_at=0.7,
    block_at=0.8,
    effective_rows=60,
    novelty=0.9,
    precedent="like 2026-W03",
    usual_low=-1.5,
    usual_high=2.5,
    limit_origin="learnt",
    waived_until="2027-04-30",
    waiver_reason="spring sale",
)

AWKWARD_NAMES = [
    *("price", "Price", "price ", "pricé", "😀", "😁", "", "null", "NULL"),
    *("nul\0", "nul", "nul␛0000", "\ud83d", "'; -- %s %(x)s :name \\ \"\t\n", "\\N", "a\r\n\\.\nb"),
    *(random.Random(0).randbytes(40_000).hex() + ending for ending in "ab"),
]


def test_every_field_comes_back(history):
    assert all(getattr(FULL_FINDING, name) is not None for name in FINDING_FIELDS)
    run = Run(
        check_name="churn",
        kind="model",
        findings=(FULL_FINDING, Finding(measure="rows")),
        checked_at=day(2) + timedelta(microseconds=123456),
        data_time=day(1),
        engine="stream",
        train_source="ml.train WHERE day < :d [d='2024-01-01']",
        test_source="ml.test",
        train_rows=2**40,
        test_rows=0,
        policy=Policy(
            thresholds={"overlap": "off"},
            features={"price": {"gate": False, "ks": {"block": 0.3}}},
            waivers=[{"feature": "price", "reason": "sale", "until": "2024-02-01"}],
        ),
        duration_seconds=1.25,
        package_version="0.0.1",
        task=attempt(try_number=3, map_index=2),
        details={"roc": {"test": {"fpr": [0.0, 1 / 3]}}, "positive": "né\0"},
    )
    saved = replace(run, history_id=history.save(run), history_options=history.options)
    loaded = history.load(saved.history_id)
    for item in fields(Run):
        assert getattr(loaded, item.name) == getattr(saved, item.name), item.name


def test_doubles_come_back_bit_for_bit(history):
    generator = random.Random(1)
    drawn = [struct.unpack("d", generator.randbytes(8))[0] for _ in range(300)]
    drawn += [generator.random() * 10.0**power for power in range(-8, 20) for _ in range(30)]  # no exponent
    numbers = [0.1 + 0.2, 5e-324, 2.2250738585072014e-308, 1.7976931348623157e308, 1e22, 2.0**53 + 2, *drawn]
    numbers = [number for number in numbers if math.isfinite(number)]
    run = make_run(findings=tuple(Finding(measure="ks", value=number) for number in numbers))
    assert [finding.value for finding in history.load(history.save(run)).findings] == numbers


@pytest.mark.slow
def test_doubles_survive_a_session_that_rounds_them(postgres_url):
    url = sa.make_url(postgres_url).update_query_dict({"options": "-c extra_float_digits=0"})
    with History(url) as history:
        assert history.load(history.save(make_run(value=0.1 + 0.2))).findings[0].value == 0.1 + 0.2


@pytest.mark.slow
@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_either_driver_saves_batches_that_differ_in_their_fields(postgres_url, driver, monkeypatch):
    pytest.importorskip(driver)
    monkeypatch.setattr(rows, "ROWS_AT_ONCE", 4)
    named = [Finding(feature=name, measure="ks", message=name) for name in AWKWARD_NAMES]
    run = make_run(findings=(*named, FULL_FINDING, *named))
    url = sa.make_url(postgres_url).set(drivername=f"postgresql+{driver}")
    with History(sa.create_engine(url, poolclass=sa.NullPool), "100% odd") as history:
        assert history.load(history.save(run)).findings == run.findings


def test_names_are_exact_at_any_length(history, history_url):
    for name in AWKWARD_NAMES:
        finding = Finding(feature=name, segment_column=name, segment_value=name, measure="ks", message=name)
        history.save(make_run(name=name, findings=(finding,), task=attempt(name, dag_id=name, task_id=name)))

    for history_id, name in enumerate(AWKWARD_NAMES, 1):
        assert [run.history_id for run in history.runs(dag_id=name, run_id=name)] == [history_id]
        run = history.load(history.latest(name).history_id)
        (finding,) = run.findings
        assert {run.check_name, run.task.task_id, finding.feature, finding.message} == {name}
    assert len(history.checks()) == len(AWKWARD_NAMES)
    if history_url.startswith("mysql"):  # as the manual advises
        history_url += "?init_command=SET sort_buffer_size = 67108864"
    assert column(history_url, "SELECT history_id FROM drift_history WHERE feature = 'price'") == [1]
    assert column(history_url, "SELECT count(*) FROM drift_latest") == [len(AWKWARD_NAMES)]
    assert column(history_url, "SELECT max(streak) FROM drift_trend") == [1]


@pytest.mark.parametrize(
    "noon_utc",
    [
        datetime(2024, 6, 1, 17, 30, tzinfo=timezone(timedelta(hours=5, minutes=30))),
        pendulum.datetime(2024, 6, 1, 8, tz="America/New_York"),
    ],
    ids=["offset", "pendulum"],
)
def test_times_are_utc_whatever_the_session_zone(history_url, noon_utc):
    engine = sa.create_engine(history_url, poolclass=sa.NullPool)
    zone = {"postgresql": "SET TIME ZONE 'Asia/Tokyo'", "sqlite": "SELECT 1"}

    @sa.event.listens_for(engine, "connect")
    def set_zone(connection, _):
        connection.cursor().execute(zone.get(engine.name, "SET time_zone = '+09:00'"))
        connection.commit()

    with History(engine, create=True) as writer, History(history_url) as reader:
        writer.save(make_run(data_time=noon_utc, checked_at=datetime(2100, 1, 1, tzinfo=UTC)))
        for history in (writer, reader):
            run = history.latest("gate")
            assert run.data_time.isoformat() == "2024-06-01T12:00:00+00:00"
            assert run.checked_at.year == 2100
            assert history.past("gate", noon_utc)
            assert not history.past("gate", noon_utc - timedelta(microseconds=1))


def test_a_large_run_is_stored_in_pieces_and_comes_back_in_order(history, history_url, monkeypatch):
    monkeypatch.setattr(rows, "STATEMENT_BYTES", 1000)
    monkeypatch.setattr(rows, "ROWS_AT_ONCE", 7)
    monkeypatch.setattr("airflow_drift.history.inserting.STATEMENT_BYTES", 700)
    values = np.sort(np.random.default_rng(0).normal(size=2000))
    findings = tuple(Finding(feature=f"x{number}", measure="ks") for number in range(30))
    run = make_run(findings=findings, profiles={"train": profile_of([1]), "test": profile_of(values)})

    loaded = history.load(history.save(run))

    assert column(history_url, "SELECT max(part) FROM drift_profiles")[0] > 10
    assert loaded.findings == findings
    assert list(loaded.profiles) == ["train", "test"]
    assert np.array_equal(loaded.profiles["test"].columns["price"].numbers.bins.low, values)
    assert history.load(loaded.history_id, with_profiles=False).profiles == {}


def test_an_absent_history_is_empty_and_reading_creates_nothing(history, history_url):
    assert not history.exists()
    assert history.runs() == history.checks() == history.trend("gate") == []
    assert history.latest("gate") is history.baseline("gate", day(9)) is history.unpin("gate") is None
    assert history.prune(day(9), delete=True).deleted == []
    assert sa.inspect(sa.create_engine(history_url, poolclass=sa.NullPool)).get_table_names() == []


@pytest.mark.parametrize("history_id", [2, 0, -1, 10**30])
def test_an_unknown_id_is_a_clear_error(sqlite_history, history_id):
    sqlite_history.save(make_run())
    assert sqlite_history.summary(history_id) is None
    with pytest.raises(UsageError, match=f"no run {history_id}"):
        sqlite_history.load(history_id)


def test_an_id_is_never_used_twice(history, history_url):
    history.save(make_run())
    sql(history_url, "DELETE FROM drift_runs")
    assert history.save(make_run()) == 2


@pytest.mark.slow
@pytest.mark.usefixtures("short_memory")
def test_times_survive_a_session_that_spells_them_otherwise(postgres_url):
    url = sa.make_url(postgres_url).update_query_dict({"options": "-c DateStyle=SQL,DMY"})
    run = make_run()
    with History(url) as history:
        history_id = history.save(run)
        history.save(replace(run, findings=(Finding(measure="ks", status="block"),)))
        history.save(replace(run, findings=(Finding(measure="ks", status="block"),)))

        assert history.load(history_id).data_time == run.data_time
        assert len(history.prune(run.checked_at + timedelta(days=1), delete=True).deleted) == 1
