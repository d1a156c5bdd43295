"""Databricks, through its provider's SQL hook, in the Arrow batches of its connector."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from airflow_drift.sources.backends.base import Backend, Connections, Failure, Session, duplicate_column
from airflow_drift.sources.backends.dbapi import DbApi, DbApiSession
from airflow_drift.sources.backends.spark_dialect import SparkDialect
from airflow_drift.sources.backends.spark_sql import IN_UTC, SparkSql, column_of, sql_failure
from airflow_drift.sources.contract import Column
from airflow_drift.sources.statement import Statement

_HOOK = "airflow.providers.databricks.hooks.databricks_sql.DatabricksSqlHook"
"""The connection type's own hook is for jobs."""
_BATCH_CELLS = 1_000_000


def from_connection(connections: Connections) -> Backend:
    connections.first.hook(_HOOK)  # a missing provider is reported now
    return Databricks(lambda: connections.current().hook(_HOOK).get_conn(), connections.secrets)


class _Dialect(SparkDialect):
    pays_from_rows = 0  # It is always across a network.


class Databricks(SparkSql, DbApi):
    name = "Databricks"
    dialect = _Dialect()

    def session_on(self, connection: Any) -> Session:
        session = _Session(self, connection)
        session.run(IN_UTC)
        return session

    def failure(self, error: Exception) -> Failure | None:
        if not (failure := super().failure(error)):
            return None
        if getattr(error, "context", {}).get("http-code") in (400, 401, 403, 404):
            return Failure("refused", failure.message)
        return sql_failure(str(error)) or failure


class _Session(DbApiSession):
    def describe(self, source: Statement) -> list[Column]:
        empty = self.first(source, 0, "*")
        with self.running(empty) as cursor:
            names = [field[0] for field in cursor.description]
        for name, count in Counter(map(str.lower, names)).items():
            if count > 1:
                raise duplicate_column(name)
        # The connector does not say what an array holds, or how text is collated.
        types = ", ".join(f"typeof(first({self.backend.quote(name)}))" for name in names)
        with self.running(empty.inside(f"SELECT array({types}) AS types FROM")) as cursor:
            return list(map(column_of, names, cursor.fetchmany_arrow(1)[0][0].as_py()))

    def batches(self, cursor: Any) -> Iterator[pa.RecordBatch]:
        while len(table := cursor.fetchmany_arrow(max(2048, _BATCH_CELLS // len(cursor.description)))):
            yield from table.to_batches()

    def tables(self) -> list[tuple[str, str]]:
        return [(schema, name) for schema, name, *_ in self.run("SHOW TABLES")]
