"""The checks of dags/faults.py: whatever befalls one, there is no partial run and no false pass."""

import sqlite3
import threading
from contextlib import closing

import psutil
import pytest
import sqlalchemy as sa

from airflow_drift.history import History
from tests.support.airflow import eventually

WAITING = "SELECT pid FROM pg_stat_activity WHERE usename = 'scientist' AND wait_event = 'advisory'"


@pytest.fixture
def lock(lab):
    """Stalls the checks' queries until it is closed."""
    with lab.connect() as connection:
        connection.execute(sa.text("SELECT pg_advisory_lock(1)"))
        connection.commit()
        yield connection
        connection.invalidate()


def attempts(history, name):
    return sorted((run.task.try_number, run.verdict) for run in history.runs(name, every_attempt=True))


def test_a_timeout_cancels_the_query(api, history, postgres_server, lock):
    run = api.trigger("timed_out")
    eventually(lambda: postgres_server.execute(WAITING), "the query to start")
    assert run.wait().states() == {"gate": "failed", "retrain": "upstream_failed"}
    assert postgres_server.execute(WAITING) == []
    assert attempts(history, "timed_out") == [(1, "error")]


def test_failing_the_task_cancels_the_query(api, history, postgres_server, lock):
    run = api.trigger("stopped")
    eventually(lambda: postgres_server.execute(WAITING), "the query to start")
    api.call("PATCH", f"{run.path}/taskInstances/gate", {"new_state": "failed"})
    eventually(lambda: not postgres_server.execute(WAITING), "the query to end")
    eventually(lambda: history.latest("stopped").is_finished, "the error to be stored")
    assert attempts(history, "stopped") == [(1, "error")]
    assert run.wait().task("retrain")["state"] == "upstream_failed"


def test_a_restart_in_mid_read_is_retried(api, history, postgres_server, lock):
    run = api.trigger("restarted")
    eventually(lambda: postgres_server.execute(WAITING), "the query to start")
    postgres_server.restart()
    assert run.wait().states() == {"gate": "success", "retrain": "skipped"}, run.log("gate")
    *broken, last = [verdict for _, verdict in attempts(history, "restarted")]
    assert (set(broken), last) == ({"error"}, "block")
    assert history.latest("restarted").test_rows == 2000


def test_a_kill_in_mid_write_stores_nothing_and_is_retried(api, airflow, lab, postgres_server, lock):
    with History(lab) as history:
        history.prepare()
        # A real run stalls on its last table, with its findings written and not committed.
        lock.exec_driver_sql(
            "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql"
            " AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END';"
            "CREATE TRIGGER stall AFTER INSERT ON drift_profiles"
            " FOR EACH ROW WHEN (NEW.history_id > 0) EXECUTE FUNCTION stall()"
        )
        lock.commit()
        run = api.trigger("killed")
        eventually(lambda: postgres_server.execute(WAITING), "the write to start")
        task = psutil.Process(int((airflow.home / "killed.pid").read_text()))
        assert psutil.Process() in task.parents()
        task.kill()
        lock.invalidate()
        assert run.wait().states() == {"gate": "success", "retrain": "success"}
        assert attempts(history, "killed") == [(1, "error"), (2, "pass")]
    with lab.connect() as connection:
        stored = connection.scalars(sa.text("SELECT DISTINCT history_id FROM drift_findings")).all()
    assert stored == [run.xcom("gate")["history_id"]]


def test_a_killed_task_hides_the_pass_before_it(api, airflow, sql, postgres_server, request):
    assert api.trigger("killed_for_good").wait().xcom("gate")["verdict"] == "pass"
    request.getfixturevalue("lock")
    run = api.trigger("killed_for_good")
    eventually(lambda: postgres_server.execute(WAITING), "the query to start")
    task = psutil.Process(int((airflow.home / "killed_for_good.pid").read_text()))
    assert psutil.Process() in task.parents()
    task.kill()
    assert run.wait().states() == {"gate": "failed", "retrain": "upstream_failed"}

    assert sql("SELECT verdict FROM drift_latest WHERE check_name = 'killed_for_good'") == [("error",)]
    page = api.get(f"{airflow.url}/drift/", params={"dag_id": "killed_for_good"}).text
    assert "still running, or killed" in page
    waiting = api.trigger("after_the_kill").wait()
    assert waiting.states() == {"hold": "failed"}
    assert "is still running, or was killed" in waiting.log("hold")


def test_a_full_history_fails_the_task_and_is_retried(api, airflow):
    path = airflow.home / "small_history.db"
    with History(f"sqlite:///{path}", create=True) as history:
        history.prepare()
        run = api.trigger("full").wait()
        assert (run.task("gate")["state"], run.task("gate")["try_number"]) == ("success", 2)
        assert "The history could not be written" in run.log("gate")
        assert "full" in run.log("gate")
        assert attempts(history, "full") in ([(2, "pass")], [(1, "error"), (2, "pass")])
        stored = {each.history_id for each in history.runs(every_attempt=True) if each.is_finished}
    with closing(sqlite3.connect(path)) as database:
        assert {row[0] for row in database.execute("SELECT history_id FROM drift_findings")} == stored


def test_a_table_that_is_being_written_gives_a_consistent_profile(api, lab, history):
    done = threading.Event()
    grow = "INSERT INTO growing SELECT x + random(), y FROM good LIMIT 10"

    def write():
        with lab.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            while not done.wait(0.005):
                connection.exec_driver_sql(grow)

    with lab.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE growing AS TABLE good")
    writer = threading.Thread(target=write)
    writer.start()
    try:
        run = api.trigger("busy_table").wait()
    finally:
        done.set()
        writer.join()
    stored = history.load(run.xcom("gate")["history_id"])
    assert stored.test_rows > 2000, run.log("gate")
    counted = {finding.n_test for finding in stored.findings if finding.measure in ("ks", "cohens_d")}
    assert counted == {stored.test_rows}
