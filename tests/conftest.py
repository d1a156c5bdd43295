"""Databases for every test. A server starts when it is first needed, and stops when the session ends."""

import json
import os
import sqlite3
import tempfile

import duckdb
import pytest

from tests.support.databases import Folder, SampleDatabase
from tests.support.servers import (
    MariaDbServer,
    MySqlServer,
    NotInstalledError,
    PostgresServer,
    S3Emulator,
    SnowflakeEmulator,
    TrinoServer,
)
from tests.support.spark import SparkServer

MYSQL, MARIADB, SNOWFLAKE = (
    pytest.param(name, marks=pytest.mark.slow) for name in ("mysql", "mariadb", "snowflake")
)
TRINO, SPARK = (pytest.param(name, marks=pytest.mark.slow) for name in ("trino", "spark"))


def pytest_configure(config):
    """Keep the developer's own Airflow out of the tests, and the tests out of it."""
    for name in [name for name in os.environ if name.startswith("AIRFLOW")]:
        del os.environ[name]
    home = tempfile.TemporaryDirectory(prefix="airflow-home-")
    config.add_cleanup(home.cleanup)
    os.environ["AIRFLOW_HOME"] = home.name


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Trino and Spark are slow to start, so one worker gets all the tests of each."""
    for item in items:
        for name in ("trino", "spark"):
            if name in item.name or f"{name}_server" in item.fixturenames:
                item.add_marker(pytest.mark.xdist_group(name))


def _running(server_type):
    try:
        server = server_type()
    except NotInstalledError as error:
        in_ci = os.environ.get("CI", "").lower() in ("true", "1")
        (pytest.fail if in_ci else pytest.skip)(str(error))
    with server:
        yield server


@pytest.fixture(scope="session")
def postgres_server():
    yield from _running(PostgresServer)


@pytest.fixture(scope="session")
def mysql_server():
    yield from _running(MySqlServer)


@pytest.fixture(scope="session")
def mariadb_server():
    yield from _running(MariaDbServer)


@pytest.fixture(scope="session")
def snowflake_server():
    yield from _running(SnowflakeEmulator)


@pytest.fixture(scope="session")
def trino_server():
    yield from _running(TrinoServer)


@pytest.fixture(scope="session")
def spark_server():
    yield from _running(SparkServer)


@pytest.fixture
def postgres_url(postgres_server):
    url = postgres_server.create_database()
    yield url
    postgres_server.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture
def mysql_url(mysql_server):
    return mysql_server.create_database()


@pytest.fixture
def mariadb_url(mariadb_server):
    return mariadb_server.create_database()


@pytest.fixture
def snowflake_url(snowflake_server):
    return snowflake_server.create_database()


@pytest.fixture
def trino_url(trino_server):
    return trino_server.create_database()


@pytest.fixture
def spark_url(spark_server):
    return spark_server.create_database()


@pytest.fixture(scope="session")
def s3_server():
    yield from _running(S3Emulator)


@pytest.fixture
def s3_url(s3_server, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", json.dumps(s3_server.connection))
    root, client = s3_server.create_database(), s3_server.client
    bucket = root.removeprefix("s3://")
    return Folder(
        root, lambda name, content: client.put_object(Bucket=bucket, Key=name, Body=content), "lake"
    )


@pytest.fixture
def parquet_url(tmp_path):
    def put(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)

    return Folder(str(tmp_path), put)


@pytest.fixture
def sqlite_url(tmp_path):
    sqlite3.connect(tmp_path / "data.sqlite").close()
    return f"sqlite:///{tmp_path / 'data.sqlite'}"


@pytest.fixture
def duckdb_url(tmp_path):
    duckdb.connect(tmp_path / "data.duckdb").close()
    return f"duckdb:///{tmp_path / 'data.duckdb'}"


@pytest.fixture(params=["sqlite", "postgres", "duckdb", MYSQL, MARIADB, SNOWFLAKE, TRINO, SPARK])
def database(request):
    """Each database in turn. Narrow it with ``parametrize("database", [...], indirect=True)``."""
    return SampleDatabase(request.param, request.getfixturevalue(f"{request.param}_url"))


@pytest.fixture(params=["sqlite", "postgres", MYSQL, MARIADB])
def history_url(request):
    return request.getfixturevalue(f"{request.param}_url")
