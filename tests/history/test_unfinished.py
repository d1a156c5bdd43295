"""No pass looks current because a later run was killed, or because another task shares its name."""

import signal
import subprocess
import sys
import uuid
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from airflow_drift.core.monitor import Monitor
from airflow_drift.history import History, migrations
from airflow_drift.sources.database import Database
from airflow_drift.triggers import DriftTrigger
from tests.support.airflow import eventually
from tests.support.history import attempt, column, day, make_run, sql

ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT max(x) AS x FROM n"


def current(history, url):
    """The ids and verdicts in drift_latest, once the page's list is known to hold the same."""
    found = sql(url, "SELECT DISTINCT history_id, verdict FROM drift_latest ORDER BY 1")
    assert sorted((run.history_id, run.verdict) for run in history.checks()) == found
    return found


def sensor_sees(url, wait_for, max_age=timedelta(days=9999)):
    trigger = DriftTrigger(
        conn_id="history",
        poke_interval=1,
        check_name="gate",
        wait_for=wait_for,
        max_age=max_age,
        data_time=day(1),
    )
    return trigger.examine(Database(url), Monitor()).ready


def started(history, **settings):
    run = make_run(**settings)
    history.save_start(run)
    return run


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_command_hides_the_pass_before_it(sqlite_history, sqlite_url, tmp_path, number):
    source, page = f"sqlite:///{tmp_path}/source.db", tmp_path / "report.html"
    sql(source, "CREATE TABLE train AS SELECT 1 AS x")
    sqlite_history.save(make_run())
    page.write_text("<!doctype html>pass")
    arguments = ["--db", source, "--train", "train", "--test-sql", ENDLESS, "--html", page]
    command = [sys.executable, "-c", "from airflow_drift.cli import main; main()", "check", *arguments]
    with subprocess.Popen([*command, "--name", "gate", "--history", sqlite_url]) as process:
        try:
            eventually(lambda: sqlite_history.latest("gate").verdict == "error", "the check to start")
        finally:
            process.send_signal(number)
    assert process.returncode == -number
    assert current(sqlite_history, sqlite_url) == [(-1, "error")]
    assert not sensor_sees(sqlite_url, "pass")
    assert "pass" not in page.read_text()


def test_a_run_is_an_error_in_every_view_until_it_finishes_and_then_one_row(history, history_url):
    history.save(started(history, on=1))
    run = started(history, on=2)

    assert current(history, history_url) == [(-2, "error")]
    (finding,) = history.load(-2).findings
    for view in ("drift_history", "drift_latest", "drift_trend"):
        found = sql(history_url, f"SELECT measure, status, message FROM {view} WHERE history_id = -2")
        assert found == [(finding.measure, finding.status, finding.message)]
    assert column(history_url, "SELECT reason FROM drift_latest") == [finding.reason] == ["unfinished"]
    assert column(history_url, "SELECT verdict FROM drift_verdicts ORDER BY data_time") == ["pass", "error"]
    assert not sensor_sees(history_url, "pass")
    assert not sensor_sees(history_url, "block")

    history.save(run)

    assert sensor_sees(history_url, "pass")
    for table in ("drift_runs", "drift_verdicts", "drift_history", "drift_trend"):
        assert column(history_url, f"SELECT history_id FROM {table} ORDER BY 1") == [1, 2]
    assert [each.history_id for each in history.runs(every_attempt=True)] == [2, 1]


def test_backfills_overlaps_and_retries(history, history_url):
    history.save(started(history, on=5, task=attempt("today")))
    started(history, on=3, checked_at=day(6), task=attempt("backfill"))
    assert current(history, history_url) == [(1, "pass")]

    slow = started(history, on=5, checked_at=day(7), task=attempt("today", 2))
    assert column(history_url, "SELECT history_id FROM drift_verdicts ORDER BY 1") == [-3, -2]
    assert history.baseline("gate", day(6)).history_id == 1

    started(history, on=5, checked_at=day(8), task=attempt("again"))
    history.save(slow)
    assert current(history, history_url) == [(-4, "error")]

    history.save(started(history, on=5, checked_at=day(9), task=attempt("again", 2)))
    assert current(history, history_url) == [(3, "pass")]
    assert column(history_url, "SELECT history_id FROM drift_verdicts ORDER BY 1") == [-2, 2, 3]


@pytest.mark.usefixtures("short_memory")
def test_pruning_brings_back_neither_a_start_nor_the_pass_before_a_kill(history, history_url):
    history.save(started(history, verdict="block", on=1, task=attempt("r1")))
    started(history, on=2, task=attempt("r2"))
    history.save(started(history, on=3, task=attempt("r3")))
    started(history, on=3, checked_at=day(4), task=attempt("r3", 2))
    history.save(started(history, verdict="error", on=5, task=attempt("r5")))

    pruned = history.prune(day(9), delete=True)

    assert [run.history_id for run in pruned.deleted] == [-2, 1]
    assert column(history_url, "SELECT history_id FROM drift_verdicts ORDER BY 1") == [-4, 3]
    assert column(history_url, "SELECT start_id FROM drift_starts ORDER BY 1") == [3, 4, 5]


@pytest.mark.parametrize("other", [attempt(task_id="other"), attempt(map_index=1), None])
def test_a_pass_does_not_hide_the_block_of_another_task_of_that_name(history, history_url, other):
    history.save(make_run("block", on=1, task=attempt()))
    history.save(make_run("pass", on=2, task=other))

    assert column(history_url, "SELECT verdict FROM drift_latest ORDER BY 1") == ["block", "pass"]
    assert [run.verdict for run in history.checks()] == ["pass", "block"]
    assert (sensor_sees(history_url, "pass"), sensor_sees(history_url, "block")) == (False, True)
    assert sensor_sees(history_url, "pass", max_age=datetime.now(UTC) - day(1.5))
    assert history.prune(day(9)).deleted == []

    history.save(make_run("pass", on=3, task=attempt("r2")))
    assert column(history_url, "SELECT history_id FROM drift_latest") == [3]
    assert sensor_sees(history_url, "pass")


def test_an_approved_block_of_another_task_is_no_longer_current(history, history_url):
    history.save(make_run("block", on=1, task=attempt()))
    history.save(make_run("pass", on=2, task=attempt(task_id="renamed")))
    history.record_override(1, approved=True, by="admin", at=day(2))
    assert current(history, history_url) == [(2, "pass")]


@pytest.mark.slow
def test_select_and_insert_granted_before_the_upgrade_are_enough(postgres_url):
    url, user = sa.make_url(postgres_url), f"User {uuid.uuid4().hex[:8]}%"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        migrations.upgrade(connection, None, "0004")
    sql(url, f"CREATE USER \"{user}\" PASSWORD 'secret-word'")
    sql(url, f'GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA public TO "{user}"')
    History(url).prepare()

    with History(url.set(username=user, password="secret-word")) as guest:
        recording = guest.recording(replace(make_run(), findings=()))
        recording.start()
        assert guest.latest("gate").verdict == "error"
        assert recording.finish(make_run()).history_id == guest.latest("gate").history_id == 1
