"""Trino, through its Python client."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

import pyarrow as pa
import requests
import sqlalchemy as sa
import trino

from airflow_drift.sources.backends.base import (
    AirflowConnection,
    Backend,
    Batches,
    Failure,
    GetHook,
    Session,
    private_engine,
    refusal,
)
from airflow_drift.sources.backends.trino_vocabulary import TrinoVocabulary
from airflow_drift.sources.contract import Column
from airflow_drift.sources.rows import row_batches
from airflow_drift.sources.secrets import secrets_of
from airflow_drift.sources.statement import Statement

_INTEGER = re.compile(r"tinyint|smallint|integer|bigint|decimal\((\d|1[0-8]), ?0\)")
_FLOAT = re.compile(r"real|double|decimal\(.*\)")
_TEXT = re.compile(r"(var)?char(\(\d+\))?|uuid|ipaddress|unknown")
_ARROW_TYPES = {
    **dict.fromkeys(("tinyint", "smallint", "integer", "bigint"), pa.int64()),
    "real": pa.float32(),
    "double": pa.float64(),
    "boolean": pa.bool_(),
    "varchar": pa.string(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
}
_QUOTING_A_VALUE = ("INVALID_CAST_ARGUMENT", "INVALID_FUNCTION_ARGUMENT", "NUMERIC_VALUE_OUT_OF_RANGE")


def from_url(url: sa.URL) -> Backend:
    return from_engine(private_engine(url))


def from_connection(connection: AirflowConnection, get_hook: GetHook) -> Backend:
    # The hook's URL drops the catalog, the protocol and the authentication, and its connection keeps them.
    secrets = (connection.password, connection.extra_dejson.get("jwt__token"))
    return Trino(get_hook().get_conn, [secret for secret in secrets if secret])


def from_engine(engine: sa.Engine) -> Backend:
    return Trino(engine.raw_connection, secrets_of(engine.url))


class Trino(Backend):
    name = "Trino"
    vocabulary = TrinoVocabulary()

    def __init__(self, connect: Callable[[], Any], secrets: Sequence[str]) -> None:
        self._connect = connect
        self.secrets = secrets

    @contextmanager
    def session(self) -> Iterator[Session]:
        with closing(self._connect()) as connection:
            yield _Session(connection.cursor())

    def value(self, column: Column) -> str:
        name, type_name = self.quote(column.name), column.type_name
        if type_name.startswith("decimal"):
            return f"CAST({name} AS {'bigint' if column.type == 'integer' else 'double'})"
        if type_name.startswith("char"):
            return f"rtrim(CAST({name} AS varchar), ' ')"  # the padding is not part of the value
        if type_name.startswith("timestamp"):
            in_utc = f"{name} AT TIME ZONE 'UTC'" if type_name.endswith("zone") else name
            return f"CAST({in_utc} AS timestamp(6))"
        if column.type in ("text", "time") and type_name != "date":
            return f"CAST({name} AS varchar)"
        return super().value(column)

    def failure(self, error: Exception) -> Failure | None:
        errors = trino.exceptions
        if isinstance(error, errors.TrinoQueryError):
            message = re.sub(r"^line \d+:\d+: ", "", error.message).partition("\n")[0]
            if error.error_name in _QUOTING_A_VALUE:
                return Failure("value", message)
            if error.error_type != "USER_ERROR" and not error.error_name.startswith("EXCEEDED"):
                return Failure("outage", message)
            return refusal(
                message,
                table="^(?:Table|Schema) '(.+)' does not exist",
                column="^Column '(.+)' cannot be resolved",
            )
        if not isinstance(error, errors.Error | errors.HttpError | requests.RequestException):
            return None
        is_refusal = isinstance(error, errors.TrinoAuthError) or re.search(
            "error 40[013]|CERTIFICATE", str(error)
        )
        return Failure("refused" if is_refusal else "outage", str(error).partition("\n")[0])


class _Session(Session):
    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor

    def prepare(self, source: Statement) -> Statement:
        """Give each string the type that its place calls for, as Trino compares no string with a date."""
        if not any(isinstance(value, str) for value in source.values):
            return source
        self._cursor.execute(source.inside("PREPARE airflow_drift FROM SELECT 1 FROM").sql).fetchall()
        wanted = dict(self._cursor.execute("DESCRIBE INPUT airflow_drift").fetchall())
        self._cursor.execute("DEALLOCATE PREPARE airflow_drift").fetchall()
        return Statement(
            source.sql, tuple(_as_type(value, wanted[i]) for i, value in enumerate(source.values))
        )

    def describe(self, source: Statement) -> list[Column]:
        empty = source.inside("SELECT * FROM", "LIMIT 0")
        self._cursor.execute(empty.sql, empty.values or None).fetchall()
        return [_column(field.name, field.type_code) for field in self._cursor.description]

    def read(self, query: Statement) -> Batches:
        self._cursor.execute(query.sql, query.values or None)
        types = [_ARROW_TYPES.get(field.type_code.partition("(")[0]) for field in self._cursor.description]
        try:
            yield from row_batches(self._cursor.fetchmany, types)
        except GeneratorExit:
            self.interrupt()
            raise

    def interrupt(self) -> None:
        with suppress(Exception):
            self._cursor.cancel()


def _as_type(value: Any, type_name: str) -> Any:
    if not isinstance(value, str):
        return value
    with suppress(ValueError, ArithmeticError, KeyError):  # Trino then names the mismatch
        if type_name.startswith(("date", "timestamp")):
            moment = datetime.fromisoformat(value)
            if moment.tzinfo:
                return moment.astimezone(UTC)
            return moment.date() if moment.time() == time() else moment
        if _INTEGER.fullmatch(type_name) or _FLOAT.fullmatch(type_name):
            return Decimal(value)
        if type_name == "boolean":
            return {"true": True, "false": False}[value.lower()]
        if type_name == "uuid":
            return UUID(value)
    return value


def _column(name: str, type_name: str) -> Column:
    if _INTEGER.fullmatch(type_name):
        return Column(name, "integer", type_name)
    if _FLOAT.fullmatch(type_name):
        return Column(name, "float", type_name, single_precision=type_name == "real")
    if type_name == "boolean":
        return Column(name, "boolean", type_name)
    if _TEXT.fullmatch(type_name):
        return Column(name, "text", type_name)
    return Column(
        name, "time" if type_name.lower().startswith(("date", "time", "interval")) else "other", type_name
    )
