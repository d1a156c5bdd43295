"""Snowflake on its emulator, and other databases as far as PostgreSQL can stand in for them."""

import json
import sys
from datetime import UTC, date, datetime
from functools import partial

import pyarrow as pa
import pytest
import sqlalchemy as sa
from sqlalchemy.dialects import registry

from airflow_drift import Query, Table, compare
from airflow_drift.core.monitor import Monitor
from airflow_drift.errors import MissingSourceError, OutageError, SourceError, UsageError
from airflow_drift.sources.backends.dbapi import interpreted
from airflow_drift.sources.database import Database
from tests.support.databases import SampleDatabase
from tests.support.databases_engines import on, read
from tests.support.servers import free_port

SALES = pa.table({"50% :x": [1.5, None], "day": [date(2024, 1, 1), date(2024, 1, 2)], "s": ["a:b\\'", "c"]})


@pytest.fixture(params=["warehouse", "redshift"])
def relative(request, postgres_url):
    """PostgreSQL, reached as an unknown database and as Redshift."""
    registry.register("warehouse", "sqlalchemy.dialects.postgresql.psycopg", "dialect")
    database = SampleDatabase("postgres", postgres_url)
    database.write("sales", SALES)
    return database, sa.make_url(postgres_url).set(drivername=request.param)


def test_rows_and_parameters(relative):
    _, url = relative
    source = Table("sales", "s LIKE '%:b%' AND day < :d AND s = :s", {"d": date(2024, 1, 2), "s": "a:b\\'"})
    assert read(url, source) == SALES.slice(0, 1).to_pydict()
    assert compare("sales", "sales", db=url).engine == "stream"
    assert Database(url).is_fresh(Table("sales"), "day", datetime(2024, 1, 2, 23, tzinfo=UTC), Monitor())


def test_a_source_runs_once_and_a_sensor_reads_no_more_than_it_needs(relative):
    database, url = relative
    # Reading row 1,500 fails, so whatever passes has stopped before it.
    endless = Query("SELECT 1 / (1500 - n) AS n FROM generate_series(1, 2000) n")
    database.execute(f"CREATE VIEW failing AS SELECT * FROM ({endless.sql}) x WHERE n >= 0")
    assert Database(url).count_rows(Table("failing"), Monitor(), at_most=10) == 10
    with pytest.raises(SourceError, match="value that it cannot use"):
        read(url, "failing")
    with Database(url).open(Query("SELECT generate_series(1, 1000000000) AS n"), Monitor()) as reader:
        assert next(reader.batches(["n"]))["n"][0].as_py() == 1


def test_mistakes_and_outages_are_told_apart(relative):
    _, url = relative
    for source in ("sails", Query("SELECT * FROM sails")):
        with pytest.raises(MissingSourceError, match=r"'sails'\. Did you mean 'sales'"):
            read(url, source)
    with pytest.raises(SourceError, match=r"no column 'dya'\. Did you mean 'day'"):
        read(url, Table("sales", "dya IS NULL"))
    with pytest.raises(SourceError, match="password authentication failed"):
        read(url.set(username="nobody", password="wrong"), "sales")
    with pytest.raises(OutageError):
        read(url.set(port=free_port()), "sales")


@pytest.mark.parametrize(
    ("message", "kind", "name"),
    [
        ("ORA-00942: table or view does not exist", "table", ""),
        ('ORA-00942: table or view "ML"."SALES" does not exist', "table", "ML.SALES"),
        ("Invalid object name 'ml.sales'. (208)", "table", "ml.sales"),
        ("Object 'ML.SALES' does not exist or not authorized.", "table", "ML.SALES"),
        ("[TABLE_OR_VIEW_NOT_FOUND] The table or view `ml`.`sales` cannot be found.", "table", "ml.sales"),
        ("invalid identifier 'PRICE'", "column", "PRICE"),
        ("ORA-01017: invalid username/password; logon denied", "refused", ""),
        ("Login failed for user 'ml'.", "refused", ""),
        ("DPY-6005: cannot connect to database", "outage", ""),
    ],
)
def test_other_databases_errors_are_read_by_their_words(message, kind, name):
    failure = interpreted(message, "", ["OperationalError"])
    assert (failure.kind, failure.name) == (kind, name)


def test_a_scheme_without_a_driver_is_named():
    with pytest.raises(UsageError, match="No driver is installed for 'nosuch'"):
        read("nosuch://", "t")


def test_another_package_can_supply_a_database(tmp_path, monkeypatch, sqlite_url):
    SampleDatabase("sqlite", sqlite_url).write("t", pa.table({"n": [1]}))
    (tmp_path / "acme_drift.py").write_text("from airflow_drift.sources.backends.sqlite import from_url")
    (about := tmp_path / "acme_drift-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: acme-drift\nVersion: 1")
    (about / "entry_points.txt").write_text("[airflow_drift.backends]\nacme = acme_drift")
    monkeypatch.syspath_prepend(tmp_path)

    assert read(sqlite_url.replace("sqlite:", "acme:"), "t") == {"n": [1]}
    del sys.modules["acme_drift"]


@pytest.mark.slow
def test_any_sql_hook_is_read_through_its_own_connection(postgres_url, monkeypatch):
    from airflow_drift.hooks.connections import database_for
    from airflow_drift.sources import backends

    monkeypatch.delitem(backends._MODULES, "postgres")
    SampleDatabase("postgres", postgres_url).execute("CREATE SCHEMA ml; CREATE TABLE ml.t AS SELECT 2 AS n")
    url = sa.make_url(postgres_url)
    fields = {"host": url.host, "port": url.port, "login": url.username, "schema": url.database}
    extra = {"options": "-c search_path=ml"}  # which the hook's URL lacks
    monkeypatch.setenv("AIRFLOW_CONN_DATA", json.dumps({"conn_type": "postgres", **fields, "extra": extra}))

    assert read(database_for("data"), Table("t", "n = :n", {"n": 2})) == {"n": [2]}


@on("snowflake")
def test_snowflakes_names_are_read_as_people_write_them(database):
    database.execute('CREATE TABLE sales AS SELECT 1 AS price, 2.5::NUMBER(5, 1) AS "Tax", \'a\' AS "shop"')
    assert read(database.url, "sales") == {"price": [1], "Tax": [2.5], "shop": ["a"]}


@pytest.mark.oldest_airflow
@on("snowflake")
def test_snowflake_is_reached_through_its_hook(database, monkeypatch):
    pytest.importorskip("airflow.providers.snowflake", reason="its provider needs SQLAlchemy 2.0")
    from snowflake import connector

    from airflow_drift.hooks.connections import database_for

    monkeypatch.setattr(connector, "connect", partial(connector.connect, protocol="http"))
    url = sa.make_url(database.url)
    name, schema = url.database.split("/")
    extra = {"account": "test", "host": url.host, "port": url.port, "database": name}
    fields = {"conn_type": "snowflake", "login": "test", "password": "test", "schema": schema, "extra": extra}
    monkeypatch.setenv("AIRFLOW_CONN_DATA", json.dumps(fields))
    database.write("t", pa.table({"n": [1]}))

    assert read(database_for("data"), "t") == {"n": [1]}
