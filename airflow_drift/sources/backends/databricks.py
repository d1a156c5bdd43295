"""Databricks, through its provider's SQL hook, in the Arrow batches of its connector."""

import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from airflow_drift.profiles.tables import ValueType
from airflow_drift.sources.backends.base import Backend, Connections, Failure, Session
from airflow_drift.sources.backends.dbapi import DbApi, DbApiSession
from airflow_drift.sources.contract import Column
from airflow_drift.sources.statement import Statement, Syntax

_HOOK = "airflow.providers.databricks.hooks.databricks_sql.DatabricksSqlHook"
"""The connection type's own hook is for jobs."""
_BATCH_CELLS = 1_000_000
_TYPES: dict[str, ValueType] = {
    **dict.fromkeys(("tinyint", "smallint", "int", "bigint"), "integer"),
    **dict.fromkeys(("float", "double", "decimal"), "float"),
    **dict.fromkeys(("string", "varchar", "char"), "text"),
    **dict.fromkeys(("date", "timestamp", "timestamp_ntz"), "time"),
    "boolean": "boolean",
}


def from_connection(connections: Connections) -> Backend:
    connections.first.hook(_HOOK)  # a missing provider is reported now
    return Databricks(lambda: connections.current().hook(_HOOK).get_conn(), connections.secrets)


class Databricks(DbApi):
    name = "Databricks"
    syntax = Syntax(quotes=r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`(?:[^`]|``)*`""")

    def session_on(self, connection: Any) -> Session:
        return _Session(self, connection)

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def failure(self, error: Exception) -> Failure | None:
        if not (failure := super().failure(error)):
            return None
        message = failure.message
        if found := re.search(r"\[UNRESOLVED_COLUMN.*? with name (\S+)", message):
            return Failure("column", message, found[1].replace("`", ""))
        if "SQLSTATE: 22" in str(error):
            return Failure("value", message)
        is_refusal = getattr(error, "context", {}).get("http-code") in (400, 401, 403, 404)
        return Failure("refused", message) if is_refusal else failure


class _Session(DbApiSession):
    def describe(self, source: Statement) -> list[Column]:
        with self.running(self.first(source, 0, "*")) as cursor:
            return list(map(_column, cursor.description))

    def batches(self, cursor: Any) -> Iterator[pa.RecordBatch]:
        while len(table := cursor.fetchmany_arrow(max(2048, _BATCH_CELLS // len(cursor.description)))):
            yield from table.to_batches()

    def tables(self) -> list[tuple[str, str]]:
        return [(schema, name) for schema, name, *_ in self.run("SHOW TABLES")]


def _column(field: tuple[Any, ...]) -> Column:
    name, type_name, _, _, precision, scale, _ = field
    if type_name == "decimal" and scale == 0 and precision <= 18:
        return Column(name, "integer", type_name)
    return Column(name, _TYPES.get(type_name, "other"), type_name, single_precision=type_name == "float")
