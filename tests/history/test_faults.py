"""A history that is killed, full, crowded or locked loses no run and keeps no part of one."""

import signal
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa

from airflow_drift.core.findings import Finding
from airflow_drift.errors import HistoryError, OutageError
from airflow_drift.history import History
from tests.support.history import column, make_run, profile_of, row_counts, sql
from tests.support.servers import MariaDbServer

KILLED_IN_MID_WRITE = """
import os, signal, sys
import sqlalchemy as sa
from airflow_drift.core.findings import Finding
from airflow_drift.history import History
from tests.support.history import make_run

@sa.event.listens_for(sa.Engine, "before_cursor_execute")
def die_after_the_findings(connection, cursor, statement, *_):
    if statement.startswith("INSERT INTO drift_profiles"):
        os.kill(os.getpid(), signal.SIGKILL)

# Large enough to spill from SQLite's cache into the file.
History(sys.argv[1]).save(make_run(on=2, findings=(Finding(measure="ks", message="x" * 2000),) * 3000))
"""

SIXTEEN_AT_ONCE = """
import multiprocessing, sys
from airflow_drift.history import History
from tests.support.history import attempt, make_run

def check(number):
    start.wait()
    with History(sys.argv[1], create=True) as history:
        history.latest("gate")
        history.prepare()
        history.save(make_run(task=attempt(map_index=number)))

context = multiprocessing.get_context("fork")
start = context.Barrier(16)
workers = [context.Process(target=check, args=[number]) for number in range(16)]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join()
sys.exit(any(worker.exitcode for worker in workers))
"""


def run_script(script, url):
    address = sa.make_url(url).render_as_string(hide_password=False)
    root = Path(__file__).parents[2]
    return subprocess.run([sys.executable, "-c", script, address], cwd=root, timeout=300).returncode


def bulky_run():
    return make_run(on=2, profiles={"test": profile_of(np.random.default_rng(0).normal(size=200_000))})


@pytest.mark.slow
def test_a_kill_in_mid_write_leaves_no_partial_run_and_the_retry_succeeds(history, history_url):
    history.save(make_run("block"))

    assert run_script(KILLED_IN_MID_WRITE, history_url) == -signal.SIGKILL

    assert history.latest("gate").verdict == "block"
    assert row_counts(history_url) == [1, 1, 1]
    history.save(make_run(on=2))
    assert row_counts(history_url) == [2, 2, 2]


@pytest.mark.slow
def test_sixteen_checks_starting_together_on_an_empty_history_all_store_their_runs(history_url):
    assert run_script(SIXTEEN_AT_ONCE, history_url) == 0
    assert column(history_url, "SELECT map_index FROM drift_history ORDER BY 1") == list(range(16))


def test_a_full_sqlite_file_leaves_no_partial_run_and_the_retry_succeeds(sqlite_history, sqlite_url):
    sqlite_history.save(make_run("block"))
    capped = sa.create_engine(sqlite_url, poolclass=sa.NullPool)
    sa.event.listen(
        capped, "connect", lambda connection, _: connection.execute("PRAGMA max_page_count = 100")
    )

    with pytest.raises(HistoryError, match=r"could not be written.*disk is full") as raised:
        History(capped).save(bulky_run())

    assert raised.value.retryable
    assert row_counts(sqlite_url) == [1, 1, 1]
    assert sqlite_history.save(bulky_run()) == 2


@pytest.mark.slow
def test_a_full_postgres_table_leaves_no_partial_run_and_the_retry_succeeds(postgres_url):
    with History(postgres_url) as history:
        history.save(make_run("block"))
        # PostgreSQL has no quota, so a trigger raises its out-of-space error past a size.
        sql(
            postgres_url,
            """CREATE FUNCTION cap() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                 IF pg_total_relation_size('drift_profiles') > 500000 THEN RAISE disk_full; END IF;
                 RETURN NEW;
               END $$;
               CREATE TRIGGER cap AFTER INSERT ON drift_profiles FOR EACH ROW EXECUTE FUNCTION cap()""",
        )
        with pytest.raises(HistoryError, match="disk_full"):
            history.save(bulky_run())
        assert row_counts(postgres_url) == [1, 1, 1]

        sql(postgres_url, "DROP TRIGGER cap ON drift_profiles")
        assert history.load(history.save(bulky_run())).profiles["test"].rows == 200_000


@pytest.mark.slow
@pytest.mark.usefixtures("mysql_server")  # skips where MariaDB is missing
def test_a_full_mariadb_tablespace_leaves_no_partial_run_and_the_retry_succeeds():
    capped = {"innodb-file-per-table": 0, "innodb-data-file-path": "ibdata1:12M:autoextend:max:13M"}
    large = make_run(on=2, findings=(Finding(measure="ks", message="x" * 5000),) * 3000)
    with MariaDbServer(**capped) as server, History(url := server.create_database()) as history:
        history.save(make_run("block"))
        with pytest.raises(HistoryError, match="is full") as raised:
            history.save(large)
        assert raised.value.retryable
        assert row_counts(url) == [1, 1, 1]

        server.settings["innodb-data-file-path"] = "ibdata1:12M:autoextend"
        server.restart()
        history.save(large)
        assert row_counts(url) == [2, 3001, 2]


def test_a_read_only_file_can_be_read_and_says_why_it_cannot_be_written(sqlite_history, sqlite_url):
    sqlite_history.save(make_run())
    with History(f"{sqlite_url}?mode=ro") as history:
        assert history.load(1).verdict == "pass"
        with pytest.raises(HistoryError, match=r"readonly database.*history_conn_id"):
            history.prepare()


@pytest.mark.slow
@pytest.mark.parametrize("server", ["postgres_url", "mysql_url"])
def test_reading_needs_only_select_and_saving_only_insert_besides(request, server):
    url = sa.make_url(request.getfixturevalue(server))
    user = f"user_{uuid.uuid4().hex[:8]}"
    if server == "postgres_url":
        sql(url, f"CREATE USER {user} PASSWORD 'secret-word'")
        sql(url, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        everything = "ALL TABLES IN SCHEMA public"
    else:
        sql(url, f"CREATE USER {user} IDENTIFIED BY 'secret-word'")
        everything = f"{url.database}.*"
    sql(url, f"GRANT SELECT ON {everything} TO {user}")

    with History(url) as owner, History(url.set(username=user, password="secret-word")) as guest:
        with pytest.raises(HistoryError, match=r"denied.*history_conn_id"):
            guest.prepare()

        owner.save(make_run())
        sql(url, f"GRANT SELECT ON {everything} TO {user}")
        assert guest.load(1).verdict == "pass"
        for table in ("drift_runs", "drift_findings", "drift_summaries", "drift_profiles"):
            with pytest.raises(HistoryError, match=rf"denied.*{table}.*history_conn_id") as raised:
                guest.prepare()
            assert "secret-word" not in str(raised.value)
            assert not raised.value.retryable
            sql(url, f"GRANT INSERT ON {table} TO {user}")

        guest.prepare()
        assert owner.load(guest.save(make_run("warn"))).verdict == "warn"


def test_a_missing_file_is_made_only_when_asked_for(tmp_path):
    url = f"sqlite:///{tmp_path}/histroy.db"
    assert History(url, create=True).runs() == []
    with pytest.raises(HistoryError, match=r"no SQLite file.*history_conn_id"):
        History(url).prepare()
    assert list(tmp_path.iterdir()) == []
    assert History(url, create=True).save(make_run()) == 1


@pytest.mark.slow
def test_an_outage_is_not_an_empty_history(postgres_url, tmp_path):
    nowhere = sa.make_url(postgres_url).set(host=None, query={"host": str(tmp_path)})
    with pytest.raises(OutageError, match="history could not be read"):
        History(nowhere).latest("gate")


def test_an_interrupted_statement_leaves_sqlite_unlocked(sqlite_history, sqlite_url, monkeypatch):
    sqlite_history.prepare()

    def interrupted(dialect, cursor, statement, parameters, context=None):
        cursor.execute(statement, parameters)
        if "table_info" in statement:
            raise KeyboardInterrupt

    monkeypatch.setattr(sa.engine.default.DefaultDialect, "do_execute", interrupted)
    with pytest.raises(KeyboardInterrupt) as kept:  # as a notebook keeps it, and with it the cursor
        sqlite_history.save(make_run())
    with closing(sqlite3.connect(sa.make_url(sqlite_url).database, timeout=0)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert other.in_transaction, kept
