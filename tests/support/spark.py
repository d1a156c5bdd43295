"""A real Spark, with its Connect server on loopback, and the tables that tests put in it."""

import os
import signal
import socket
from functools import cache
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.servers import _TOOLS, Server, _find

_FOR_SMALL_TABLES = {
    "spark.sql.shuffle.partitions": 2,
    "spark.sql.adaptive.enabled": "false",
    # Compiling a query takes longer than running it.
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256M",
}


class SparkServer(Server):
    """Its zone is far from UTC, so that a query which depends on it gives a wrong answer."""

    container = "SCHEMA"
    stop_signal = signal.SIGKILL

    def __init__(self, is_short_lived=True):
        advice = "pip install --no-deps --target .tools/spark pyspark"
        self._submit = _find("spark-submit", _TOOLS / "spark/pyspark/bin", advice=advice, on_path=False)
        self._java = _find("java", _TOOLS / "trino/bin", advice="install Java 17 or later")
        self.settings = _FOR_SMALL_TABLES if is_short_lived else {}

    def _install(self):
        pass

    def start(self):
        settings = {
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": self.port,
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.driver.memory": "3g",
            "spark.local.dir": self.folder,
            "spark.log.level": "ERROR",
            "spark.sql.session.timeZone": "Asia/Kathmandu",
            **self.settings,
        }
        homes = {"SPARK_HOME": str(self._submit.parents[1]), "JAVA_HOME": str(self._java.parents[1])}
        server = ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
        options = [f"--conf={name}={value}" for name, value in settings.items()]
        self._launch(
            [self._submit, "--master", "local[2]", *options, *server],
            cwd=self.folder,
            env={**os.environ, **homes, "SPARK_LOCAL_IP": "127.0.0.1"},
        )
        self._await(OSError, seconds=400)

    def _is_ready(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        return True

    def url(self, database="default"):
        return f"sc://127.0.0.1:{self.port}/{database}"

    def execute(self, sql):
        return run_on_spark(self.url(), sql)

    def stop(self):
        if self._processes:
            _client(self.port).close()
            _client.cache_clear()
        super().stop()


@cache
def _client(port):
    from airflow_drift.sources.backends.spark import SparkConnectClient

    return SparkConnectClient(f"sc://127.0.0.1:{port}", retry_policy={"max_retries": 3})


def run_on_spark(url, sql):
    from airflow_drift.sources.backends.spark import SQL

    port, schema = url.rpartition(":")[2].split("/")
    client = _client(int(port))
    for statement in (f"USE {schema}", sql):
        table = client.to_table(SQL(statement).to_proto(client), {})[0]
    return list(zip(*(column.to_pylist() for column in table), strict=True))


def write_to_spark(url, name, table):
    """As a Parquet file in the schema's own folder."""
    folder = Path(dict(run_on_spark(url, f"DESCRIBE SCHEMA {url.rpartition('/')[2]}"))["Location"][5:])
    path = folder / f"{uuid4()}.parquet"
    columns = [column.cast(_in_spark(column.type), safe=False) for column in table]
    pq.write_table(pa.table(columns, names=table.column_names), path)
    run_on_spark(url, f"DROP TABLE IF EXISTS {name}")
    run_on_spark(url, f"CREATE TABLE {name} USING parquet LOCATION '{path}'")


def _in_spark(kind):
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return pa.string() if kind == pa.null() else kind


class DatabaseError(Exception):
    """As the DB-API names it."""


class DbApiOnSpark:
    """The calls of Databricks' connector that are used, answered by Spark. It is its own cursor."""

    def __init__(self, url):
        from pyspark.sql.connect.session import SparkSession

        address, _, schema = url.rpartition("/")
        self._spark = SparkSession(address)
        self._spark.conf.set("spark.sql.ansi.enabled", "false")  # as on many of its clusters
        self.execute(f"USE {schema}")

    def cursor(self):
        return self

    def execute(self, sql, values=()):
        from pyspark.errors import PySparkException

        try:
            self._rest = self._spark.sql(sql, list(values)).toArrow()
        except PySparkException as error:
            raise DatabaseError(str(error)) from None
        self.description = [(name,) for name in self._rest.column_names]

    def fetchmany_arrow(self, size):
        first, self._rest = self._rest[:size], self._rest[size:]
        return first

    def fetchall(self):
        return [tuple(row.values()) for row in self._rest.to_pylist()]

    def close(self):
        pass
