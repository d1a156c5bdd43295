"""URLs, engines and Airflow connections: every setting holds, and no password gets out."""

import json
import os
import subprocess
import sys
import threading
import traceback
from itertools import count

import pandas as pd
import pytest
import sqlalchemy as sa

from airflow_drift import Query, compare
from airflow_drift.core.monitor import Monitor
from airflow_drift.errors import DriftError, MissingSourceError, SourceError, UsageError
from airflow_drift.history import History
from airflow_drift.sources.database import Database
from tests.support.databases import SampleDatabase
from tests.support.databases_engines import on, read
from tests.support.servers import MySqlServer, PostgresServer, free_port

PASSWORD = "p@ss/w:rd#% 'é\\+?"
IS_ENCRYPTED = Query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")


@pytest.fixture
def connect(monkeypatch):
    """Define an Airflow connection, and look it up."""
    from airflow_drift.hooks.connections import database_for

    numbers = count()

    def connect(**fields):
        conn_id = f"data{next(numbers)}"
        monkeypatch.setenv(f"AIRFLOW_CONN_{conn_id.upper()}", json.dumps(fields))
        return database_for(conn_id)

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
@on("sqlite", "postgres", "duckdb", "mysql", "trino")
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
    if database.name == "mysql":
        assert read(f"{database.url}?ssl_mode=PREFERRED", Query("SELECT 1 AS n")) == {"n": [1]}


def both_ways(connect, database, settings):
    """The same settings in a URL and in an Airflow connection."""
    in_url = {
        key: json.dumps(value) if isinstance(value, dict) else str(value) for key, value in settings.items()
    }
    yield Database(sa.make_url(database.url).update_query_dict(in_url))
    fields = fields_of(database)
    yield connect(**{**fields, "extra": fields["extra"] | settings})


def assert_refused(database, cause):
    """For good, as a source and as a history."""
    for use in (lambda: read(database, Query("SELECT 1 AS n")), History(database).prepare):
        with pytest.raises(DriftError, match=cause) as raised:
            use()
        assert not raised.value.retryable


@pytest.mark.slow
@pytest.mark.usefixtures("postgres_server")
def test_postgresql_holds_to_its_tls_settings(connect):
    with PostgresServer(has_tls=True) as server:
        database, tls = SampleDatabase("postgres", server.url()), server.certificates
        for mode in ("require", "verify-full", "disable"):
            settings = {"sslmode": mode, "sslrootcert": tls.ca}
            engine = sa.create_engine(server.url(), connect_args=settings, poolclass=sa.NullPool)
            for way in (engine, *both_ways(connect, database, settings)):
                assert read(way, IS_ENCRYPTED) == {"ssl": [mode != "disable"]}
        for way in both_ways(connect, database, {"sslmode": "verify-ca", "sslrootcert": tls.wrong_ca}):
            assert_refused(way, "certificate verify failed")
        for way in both_ways(connect, database, {"ssl_ca": tls.ca}):
            assert_refused(way, "ssl_ca")


@pytest.mark.slow
@pytest.mark.usefixtures("mysql_server")
def test_mysql_holds_to_its_tls_settings(connect, tmp_path):
    def is_encrypted(database):
        with database.history_engine(create=False).connect() as connection:
            return bool(connection.exec_driver_sql("SHOW STATUS LIKE 'Ssl_cipher'").one()[1])

    def verifying(ca):
        yield {"ssl_ca": ca}
        yield {"ssl_ca": ca, "ssl_verify_cert": True}
        yield {"ssl_ca": ca, "ssl_verify_identity": "true"}
        yield {"ssl_ca": ca, "ssl_mode": "VERIFY_CA"}
        yield {"ssl-ca": ca, "ssl-mode": "required"}
        yield {"ssl": {"ca": ca}, "ssl_mode": "VERIFY_IDENTITY"}

    with MySqlServer(has_tls=True) as server:
        database, tls = SampleDatabase("mysql", server.create_database()), server.certificates
        unverified = {"ssl_mode": "REQUIRED"}, {"ssl_mode": "PREFERRED"}, {"ssl": True}
        for settings in (*verifying(tls.ca), *unverified):
            for way in both_ways(connect, database, settings):
                assert is_encrypted(way)
                assert read(way, Query("SELECT 1 AS n")) == {"n": [1]}
        for settings in ({"ssl_mode": "DISABLED"}, {"ssl_disabled": True}):
            assert not any(map(is_encrypted, both_ways(connect, database, settings)))
        for settings in (*verifying(tls.wrong_ca), {"ssl_verify_identity": True}):
            for way in both_ways(connect, database, settings):
                assert_refused(way, "certificate verify failed")

        (tmp_path / "my.cnf").write_text(f"[client]\nssl-mode=VERIFY_CA\nssl-ca={tls.wrong_ca}")
        assert_refused(Database(f"{database.url}?read_default_file={tmp_path}/my.cnf"), "certificate verify")

        misnamed = SampleDatabase("mysql", database.url.replace("127.0.0.1", "localhost"))
        assert all(map(is_encrypted, both_ways(connect, misnamed, {"ssl_ca": tls.ca, "ssl_verify_cert": 1})))
        for way in both_ways(connect, misnamed, {"ssl_ca": tls.ca, "ssl_mode": "VERIFY_IDENTITY"}):
            assert_refused(way, "mismatch")

        server.execute("CREATE USER badge@localhost REQUIRE X509")
        server.execute("GRANT SELECT ON *.* TO badge@localhost")
        badge = SampleDatabase("mysql", database.url.replace("root", "badge"))
        own = {"ssl_cert": tls.client_cert, "ssl_key": tls.client_key}
        assert all(map(is_encrypted, both_ways(connect, badge, own)))


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("mysql://me@{}/db?ssl_crl=revoked.pem", "no TLS setting 'ssl_crl'"),
        ("mysql://me@{}/db?tls_version=TLSv1.3", "no TLS setting 'tls_version'"),
        ("mysql://me@{}/db?ssl_mode=VERIFY_CA", "as ssl_ca"),
        ("mysql://me@{}/db?ssl_ca=/no/such.pem", "ssl_ca names no file"),
        ("mysql://me@{}/db?ssl_mode=DISABLED&ssl_verify_identity=true", "turns TLS off"),
        ("mysql://me@{}/db?ssl_verify_cert=maybe", "true or false"),
        ("trino://me@{}/db?SSL=true", "no TLS setting 'SSL'"),
        ("trino://me@{}/db?cert=mine.pem", "both `cert` and `key`"),
        ("trino://me@{}/db?verify=true&http_scheme=http", "would use HTTP"),
    ],
)
def test_a_tls_setting_that_cannot_be_kept_is_refused(address, message):
    with pytest.raises(UsageError, match=message):
        read(address.format(f"127.0.0.1:{free_port()}"), "t")


@pytest.mark.slow
def test_trino_holds_to_its_tls_settings(trino_server, connect, monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    tls, one = trino_server.certificates, Query("SELECT 1 AS n")
    secure = SampleDatabase("trino", f"trino://test@127.0.0.1:{trino_server.tls_port}/memory/default")
    for way in both_ways(connect, secure, {"protocol": "https", "verify": tls.ca}):
        assert read(way, one) == {"n": [1]}
    assert read(f"{secure.url}?verify={tls.ca}", one) == {"n": [1]}
    for way in both_ways(connect, secure, {"protocol": "https", "verify": tls.wrong_ca}):
        with pytest.raises(SourceError, match="certificate verify failed"):
            read(way, one)
    for way in both_ways(connect, SampleDatabase("trino", trino_server.url()), {"verify": tls.ca}):
        with pytest.raises((SourceError, UsageError), match=r"SSL|would use HTTP"):
            read(way, one)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", tls.ca)
    with pytest.raises(UsageError, match="REQUESTS_CA_BUNDLE"):
        read(f"{secure.url}?verify={tls.wrong_ca}", one)


class Rotating(Monitor):
    """Changes a user's password before each query, as if it had expired."""

    def __init__(self, database, user, publish):
        super().__init__()
        self._database, self._user, self._publish, self._count = database, user, publish, count()
        self._turn = threading.Lock()
        self.show_sql("")

    def show_sql(self, sql):
        with self._turn:
            password = f"token-{next(self._count)}"
            clause = "@localhost IDENTIFIED BY" if self._database.name == "mysql" else " PASSWORD"
            self._database.execute(f"ALTER USER {self._user}{clause} '{password}'")
            self._publish(password)


@pytest.mark.slow
@on("postgres", "mysql")
def test_a_password_that_changes_during_a_check_loses_no_verdict(database, monkeypatch):
    from airflow_drift.hooks.connections import database_for

    url = add_reader(database)
    scope = (
        f"* TO {url.username}@localhost" if database.name == "mysql" else f"SCHEMA public TO {url.username}"
    )
    database.execute(f"GRANT ALL ON {scope}")
    fields = {**fields_of(database), "login": url.username}

    def publish(password):
        monkeypatch.setenv("AIRFLOW_CONN_DATA", json.dumps({**fields, "password": password}))

    monitor = Rotating(database, url.username, publish)
    report = compare("t", "t", db=database_for("data"), history=database_for("data"), monitor=monitor)
    assert History(database.url).load(report.history_id).verdict == report.verdict != "error"

    known = database_for("data")
    monkeypatch.delenv("AIRFLOW_CONN_DATA")  # as when Airflow does not answer
    assert read(known, "t") == {"n": [1]}


@pytest.mark.slow
@on("postgres")
def test_the_hook_mints_a_token_for_each_login(database, connect, monkeypatch):
    from airflow.providers.postgres.hooks.postgres import PostgresHook

    url, tokens = add_reader(database), []
    database.execute(f"GRANT ALL ON SCHEMA public TO {url.username}")
    monitor = Rotating(database, url.username, tokens.append)
    # Only the cloud's part is stood in for.
    monkeypatch.setattr(PostgresHook, "get_aws_iam_token", lambda *_: (url.username, tokens[-1], url.port))
    by_token = connect(**{**fields_of(database), "extra": {"iam": True}})

    assert compare("t", "t", db=by_token, history=by_token, monitor=monitor).history_id == 1

    tokens.clear()
    with pytest.raises(SourceError, match=r"could not get credentials or log in \(IndexError"):
        read(by_token, "t")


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
    extra |= {"prepare_threshold": None, "sslmode": None}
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
from airflow_drift.hooks.connections import database_for
from airflow_drift.core.monitor import Monitor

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
