"""What is particular to Spark, and Databricks as far as Spark can stand in for it."""

import json
import logging
import subprocess
import sys
import time
from datetime import datetime

import pytest

from airflow_drift import Query, Table
from airflow_drift.errors import MissingSourceError, OutageError, SourceError, UsageError
from airflow_drift.hooks.connections import database_for
from airflow_drift.profiles.requests import CountsOf, DerivedColumn, ProfileOf
from airflow_drift.sources.backends.databricks import Databricks
from airflow_drift.sources.database import Database
from tests.support.databases_engines import engine_on, read
from tests.support.servers import free_port
from tests.support.spark import DbApiOnSpark, run_on_spark
from tests.support.stream import ask

pytestmark = pytest.mark.slow
ONE = Query("SELECT 1 AS n")


def test_an_airflow_connection_and_sparks_own_url(spark_server, spark_url, monkeypatch):
    schema = spark_url.rpartition("/")[2]
    fields = {"host": "sc://127.0.0.1", "port": spark_server.port, "login": "me@work", "schema": schema}
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", json.dumps({"conn_type": "spark_connect", **fields}))
    place = Query("SELECT current_schema() AS place")

    assert read(database_for("lake"), place) == {"place": [schema]}
    assert read(f"sc://127.0.0.1:{spark_server.port}/;user_id=me", place) == {"place": ["default"]}
    with pytest.raises(SourceError, match="later") as raised:  # a sensor must not wait for it
        read(spark_server.url("later"), place)
    assert raised.type is SourceError


@pytest.mark.parametrize("setting", ["?use_ssl=true", ";token=hunter2"])
def test_tls_and_a_token_never_fall_back_to_clear_text(spark_url, setting):
    with pytest.raises(SourceError, match=r"(?i)refused.*handshake") as raised:
        read(spark_url + setting, ONE)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("ending", "error", "message"),
    [
        ("", OutageError, "Connection refused"),
        ("?use_ssl=yes", UsageError, "true or false"),
        (";ssl=true", UsageError, "Did you mean 'use_ssl'"),
        (";user_id=me@127.0.0.1", UsageError, "%40"),
    ],
)
def test_a_server_that_is_down_and_settings_that_would_be_misread(ending, error, message):
    with pytest.raises(error, match=message):
        read(f"sc://127.0.0.1:{free_port()}/{ending}", ONE)


def test_a_one_line_program_runs_and_says_nothing_else(spark_url):
    program = "import sys, airflow_drift as d; q = d.Query('SELECT 1 AS n'); d.compare(q, q, db=sys.argv[1])"
    done = subprocess.run([sys.executable, "-c", f"{program}; print('done')", spark_url], capture_output=True)
    assert (done.stdout, done.stderr) == (b"done\n", b"")


def test_a_column_named_after_its_text_is_refused(spark_url):
    for selected in ("concat(id, 'hunter2')", "upper(:v)", "id, 'hunter2'", '"hunter2"', ":v"):
        with pytest.raises(UsageError, match="with AS") as raised:
            read(spark_url, Query(f"SELECT {selected} FROM range(1)", {"v": "hunter2"}))
        assert "hunter2" not in str(raised.value)
    assert read(spark_url, Query("SELECT * FROM range(1) WHERE 'id' <> ''")) == {"id": [0]}


def test_the_client_logs_no_cell(spark_url, caplog, capfd):
    caplog.set_level(logging.INFO)
    with pytest.raises(SourceError, match="cannot use"):
        read(spark_url, Query("SELECT CAST(concat('hunter', id, 'x') AS int) AS n FROM range(1)"))
    assert "hunter" not in caplog.text + "".join(capfd.readouterr())


def test_a_time_without_a_zone_is_in_utc_wherever_the_worker_is(spark_url, monkeypatch):
    noon = datetime.fromisoformat("2024-02-29 12:00")
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "XYZ+7")
            time.tzset()
            assert read(spark_url, Query("SELECT :at AS at", {"at": noon})) == {"at": [noon]}
    finally:
        time.tzset()


def test_a_long_vector_in_text(spark_url):
    source = Query("SELECT to_json(array_repeat(0.25D, 8192)) AS v FROM range(1)")
    with engine_on(spark_url, "pushdown", test=source) as engine:
        assert ask(engine, CountsOf("test", [DerivedColumn("v", "dimensions")])) == {("8192",): 1}


def test_databricks_sql_runs_on_spark_with_ansi_mode_off(spark_url):
    columns = "id AS n, array(3F, 4F) AS v, if(id = 1, 'a', 'A') AS s"
    run_on_spark(spark_url, f"CREATE VIEW t AS SELECT {columns} FROM range(4)")
    database = Database(Databricks(lambda: DbApiOnSpark(spark_url), []))
    source, norm = Table("t", "n > :least", {"least": "0"}), DerivedColumn("v", "norm")
    ignoring_case = Query("SELECT n, v, s COLLATE UTF8_LCASE AS s FROM t WHERE n > :least", {"least": 0})

    with engine_on(database, "pushdown", test=ignoring_case) as engine:
        found = ask(engine, ProfileOf("test", ["n", "s", norm]))

    assert (found["n"].numbers.mean, found[norm].numbers.mean) == (2, 5)
    assert found["s"].levels.counts == {"A": 2, "a": 1}
    assert read(database, source) == {"n": [1, 2, 3], "v": [[3, 4]] * 3, "s": ["a", "A", "A"]}
    with pytest.raises(MissingSourceError, match="Did you mean 't'"):
        read(database, "tt")
