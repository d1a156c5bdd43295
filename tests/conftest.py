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


ALWAYS_ON_SPARK = {
    "test_aspects_of_arrays_and_times_of_day[spark-pushdown]",
    "test_aspects_of_text[spark-pushdown]",
    "test_cancelling_stops_the_query_on_the_server[spark-pushdown]",
    "test_each_database_finds_a_coordinate_that_is_no_number[spark-pushdown]",
    "test_each_databases_own_types[spark]",
    "test_each_type[spark-pushdown]",
    "test_hard_numbers[spark-pushdown]",
    "test_mistakes_are_named[spark]",
    "test_overlap_compares_values_and_not_types[spark-pushdown]",
    "test_parameters[spark]",
    "test_predictions[spark-pushdown]",
    "test_repeats_in_all_and_by_period[spark-pushdown]",
    "test_seconds_of_each_way_to_hold_a_time[spark-pushdown]",
    "test_segments[spark-pushdown]",
    "test_the_sql_is_as_recorded[spark]",
    "test_the_worked_example_from_every_database[spark]",
}
"""Of the tests that all databases share. Spark plans so slowly that the rest need `--all-spark`."""


def pytest_addoption(parser):
    parser.addoption("--all-spark", action="store_true", help="run every shared test on Spark too")


def pytest_configure(config):
    """Keep the developer's own Airflow out of the tests, and the tests out of it."""
    for name in [name for name in os.environ if name.startswith("AIRFLOW")]:
        del os.environ[name]
    home = tempfile.TemporaryDirectory(prefix="airflow-home-")
    config.add_cleanup(home.cleanup)
    os.environ["AIRFLOW_HOME"] = home.name


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Trino and Spark are slow to start, so one worker gets all the tests of each."""
    if not config.getoption("--all-spark"):
        left_out = {item for item in items if "[spark" in item.name and item.name not in ALWAYS_ON_SPARK}
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]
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
