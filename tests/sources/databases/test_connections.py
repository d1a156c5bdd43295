"""URLs, engines and Airflow connections: every setting holds, and no password gets out."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sa

from airflow_drift import Query
from airflow_drift.errors import MissingSourceError, SourceError, UsageError
from tests.support.databases import SampleDatabase
from tests.support.databases_engines import on, read
from tests.support.servers import MariaDbServer, PostgresServer, free_port

PASSWORD = "p@ss/w:rd#% 'é\\+?"
IS_ENCRYPTED = Query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")


@pytest.fixture
def connect(monkeypatch):
    """Define an Airflow connection, and look it up."""
    from airflow_drift.hooks.connections import database_for

    def connect(**fields):
        monkeypatch.setenv("AIRFLOW_CONN_DATA", json.dumps(fields))
        return database_for("data")

    return connect


def fields_of(database):
    url = sa.make_url(database.url)
    if not url.host:
        return {"conn_type": database.name, "host": url.database}
    fields = {"conn_type": database.name, "host": url.host, "port": url.port, "login": url.username}
    catalog, _, schema = url.database.rpartition("/")
    return {**fields, "schema": schema, "extra": {"catalog": catalog} if catalog else {}}


def add_reader(database):
    """A user with a password, who may only read `t`."""
    database.write("t", pd.DataFrame({"n": [1]}))
    name, literal = f"reader_{sa.make_url(database.url).database}", PASSWORD.replace("'", "''")
    if database.name == "mysql":
        database.execute(
            f"CREATE USER {name}@localhost IDENTIFIED BY '{literal.replace(chr(92), chr(92) * 2)}'"
        )
    else:
        database.execute(f"CREATE USER {name} PASSWORD '{literal}'")
    database.execute(f"GRANT SELECT ON t TO {name}{'@localhost' * (database.name == 'mysql')}")
    return sa.make_url(database.url).set(username=name, password=PASSWORD)


@pytest.mark.slow
def test_each_official_connection_type(database, connect):
    database.write("t", pd.DataFrame({"n": [1]}))
    assert read(connect(**fields_of(database)), "t") == {"n": [1]}


@pytest.mark.slow
@on("postgres", "mysql")
def test_an_awkward_password_works_and_a_wrong_one_is_refused_unseen(database, connect):
    url = add_reader(database)
    fields = {**fields_of(database), "login": url.username}
    assert read(url.render_as_string(hide_password=False), "t") == {"n": [1]}
    assert read(connect(**fields, password=PASSWORD), "t") == {"n": [1]}

    wrong = connect(**fields, password=PASSWORD + "!")
    with pytest.raises(SourceError) as raised:
        read(wrong, "t")
    assert raised.type is SourceError
    assert "w:rd" not in "".join(traceback.format_exception(raised.value)) + repr(wrong)


@pytest.mark.parametrize(
    "url", ["postgresql://me:sec@ret@127.0.0.1/db", "postgresql://me:sec@:ret/db", "me:secret"]
)
def test_a_malformed_url_is_not_repeated(url):
    with pytest.raises(UsageError) as raised:
        read(url, "t")
    assert "sec" not in str(raised.value)


@pytest.mark.parametrize(
    "address",
    [
        "mysql://me:secret@{}/db?sslmod=on",
        "trino://me:secret@{}/a/b/c",
        "postgresql://me:secret@{}/db?sslmod=on",
    ],
)
def test_a_wrong_setting_is_named_and_is_no_outage(address):
    with pytest.raises((UsageError, SourceError), match=r"sslmod|a/b/c") as raised:
        read(address.format(f"127.0.0.1:{free_port()}"), "t")
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg2"])
def test_every_postgresql_scheme(postgres_url, scheme):
    assert read(postgres_url.replace("postgresql+psycopg", scheme), Query("SELECT 1 AS n")) == {"n": [1]}


@pytest.mark.slow
@on("postgres", "mysql")
def test_required_tls_never_falls_back_to_clear_text(database, connect):
    setting = {"sslmode": "require"} if database.name == "postgres" else {"ssl_mode": "REQUIRED"}
    ways = [
        connect(**{**fields_of(database), "extra": setting}),
        sa.make_url(database.url).update_query_dict(setting),
    ]
    if database.name == "postgres":
        ways.append(sa.create_engine(database.url, connect_args=setting))
    for way in ways:
        with pytest.raises(SourceError, match=r"(SSL was|TLS is) required"):
            read(way, Query("SELECT 1 AS n"))


@pytest.fixture
def certificate(tmp_path_factory):
    """A self-signed certificate and its key, where a server that is not root can read them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=elsewhere -keyout key -out cert"
        subprocess.run(["openssl", *request.split()], cwd=folder, check=True, capture_output=True)
        if os.geteuid() == 0:
            for path in (folder, folder / "key"):
                shutil.chown(path, "nobody")
        yield str(folder / "cert"), str(folder / "key")


@pytest.mark.slow
@pytest.mark.usefixtures("postgres_server")
def test_postgresql_rows_travel_as_the_tls_setting_says(certificate, connect):
    with PostgresServer(ssl="on", ssl_cert_file=certificate[0], ssl_key_file=certificate[1]) as server:
        fields = fields_of(SampleDatabase("postgres", server.url()))
        for mode, is_encrypted in {"require": True, "disable": False}.items():
            engine = sa.create_engine(server.url(), connect_args={"sslmode": mode}, poolclass=sa.NullPool)
            for way in (engine, connect(**{**fields, "extra": {"sslmode": mode}})):
                assert read(way, IS_ENCRYPTED) == {"ssl": [is_encrypted]}
        with pytest.raises(SourceError, match="certificate"):
            read(f"{server.url()}?sslmode=verify-full&sslrootcert={certificate[0]}", IS_ENCRYPTED)


@pytest.mark.slow
@pytest.mark.usefixtures("mysql_server")
def test_mysql_rows_travel_as_the_tls_setting_says(certificate, connect):
    cipher = Query(
        "SELECT variable_value <> '' AS is_on FROM information_schema.session_status"
        " WHERE variable_name = 'Ssl_cipher'"
    )
    with MariaDbServer(**{"ssl-cert": certificate[0], "ssl-key": certificate[1]}) as server:
        fields = fields_of(SampleDatabase("mysql", server.url()))
        trusting = {"ssl": json.dumps({"ca": certificate[0]})}
        for extra in ({"ssl_mode": "REQUIRED"}, {"ssl_mode": "VERIFY_CA", **trusting}):
            assert read(connect(**{**fields, "extra": extra}), cipher) == {"is_on": [1]}
        assert read(connect(**{**fields, "extra": {"ssl_mode": "DISABLED"}}), cipher) == {"is_on": [0]}
        with pytest.raises(SourceError, match="certificate"):
            read(connect(**{**fields, "extra": {"ssl_mode": "VERIFY_IDENTITY", **trusting}}), cipher)


@pytest.fixture
def elsewhere(postgres_url):
    """`t` holds 1 in the public schema and 2 in `ml`."""
    database = SampleDatabase("postgres", postgres_url)
    database.execute("CREATE SCHEMA ml; CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE ml.t AS SELECT 2 AS n")
    return database


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_an_engines_search_path_holds(elsewhere, driver):
    pytest.importorskip(driver)
    url = elsewhere.url.replace("psycopg", driver)
    by_argument = sa.create_engine(url, connect_args={"options": "-c search_path=ml"})
    by_listener = sa.create_engine(url)
    sa.event.listen(
        by_listener, "connect", lambda driver, _: driver.cursor().execute("SET search_path = ml; COMMIT")
    )

    for engine in (by_argument, by_listener):
        assert read(engine, "t") == {"n": [2]}
        with engine.begin() as connection:  # the pooled connection can write again
            connection.exec_driver_sql("UPDATE t SET n = 2")
        engine.dispose()


@pytest.mark.slow
def test_a_connections_search_path_holds(elsewhere, connect):
    extra = {"options": "-c search_path=ml", "cursor": "dictcursor", "keepalives_idle": 30}
    assert read(connect(**{**fields_of(elsewhere), "extra": extra}), "t") == {"n": [2]}


@pytest.mark.slow
def test_sqlite_connections(tmp_path, connect):
    path = tmp_path / "my data%20#1.db"
    SampleDatabase("sqlite", sa.URL.create("sqlite", database=str(path))).write("t", pd.DataFrame({"n": [1]}))

    assert read(connect(conn_type="sqlite", schema=str(path)[1:]), "t") == {"n": [1]}
    read_only = connect(conn_type="sqlite", host=str(path), extra={"mode": "ro"})
    with (
        pytest.raises(SourceError, match="readonly"),
        read_only.translate_errors(),
        read_only.history_engine(True).begin() as connection,
    ):
        connection.exec_driver_sql("DELETE FROM t")
    with pytest.raises(UsageError, match="no file"):
        connect(conn_type="sqlite")
    for conn_type in ("sqlite", "duckdb"):
        with pytest.raises(MissingSourceError):
            read(connect(conn_type=conn_type, host=str(tmp_path / "typo.db")), "t")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.slow
def test_a_plain_process_finds_a_connection_in_the_metadata_database(tmp_path, duckdb_url):
    script = f"""
from airflow import settings
from airflow.models import Connection
from airflow_drift import Query
from airflow_drift.connections import database_for
from airflow_drift.monitor import Monitor

Connection.__table__.create(settings.engine)
with settings.Session() as session:
    session.connection().exec_driver_sql("PRAGMA foreign_keys = OFF")
    session.add(Connection("lake", "duckdb", host={sa.make_url(duckdb_url).database!r}))
    session.commit()
print("rows:", database_for("lake").count_rows(Query("SELECT 1"), Monitor(), 5))
database_for("lakes")
"""
    environment = {**os.environ, "AIRFLOW_HOME": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)

    assert "rows: 1" in result.stdout, result.stderr
    assert "UsageError: Airflow has no connection 'lakes'" in result.stderr
