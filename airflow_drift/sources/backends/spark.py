"""Spark, through Spark Connect."""

import re
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, unquote

import pyarrow as pa
import sqlalchemy as sa

from airflow_drift.core.secrecy import is_secret_name
from airflow_drift.errors import UsageError
from airflow_drift.sources.backends.base import (
    Backend,
    Batches,
    Connections,
    Failure,
    Session,
    refuse_unknown_tls,
)
from airflow_drift.sources.backends.spark_sql import IN_UTC, SparkSql, column_of, sql_failure
from airflow_drift.sources.contract import Column
from airflow_drift.sources.statement import Statement, name_parts


@contextmanager
def _importing_pyspark() -> Iterator[None]:
    """Under ``python -c``, version 4.3 believes that it runs its own doctests, and ends the process."""
    main = vars(sys.modules["__main__"])
    has_file = "__file__" in main
    main.setdefault("__file__", __file__)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # we use Arrow
            yield
    finally:
        if not has_file:
            del main["__file__"]


with _importing_pyspark():
    from pyspark.errors import AnalysisException, PySparkException
    from pyspark.logger import PySparkLogger
    from pyspark.sql.connect.client import SparkConnectClient
    from pyspark.sql.connect.functions import lit
    from pyspark.sql.connect.plan import SQL

_RETRIES = 3
"""About a second's worth. The client would try a server that is down for ten minutes."""
_LOGIN_REFUSED = re.compile(r"UNAUTHENTICATED|PERMISSION_DENIED|(?i:handshake failed|authentication token)")


def from_url(url: sa.URL) -> Backend:
    """Settings follow semicolons, as Spark writes them, or a question mark, as in any other URL."""
    if url.username or not url.host:
        raise UsageError(
            "Write Spark's URL like sc://host:15002/schema?user_id=me&token=secret, with any '@' as %40."
        )
    schema, *pairs = (url.database or "").split(";")
    settings = {name: unquote(value) for name, _, value in (pair.partition("=") for pair in pairs if pair)}
    settings |= {name: values[-1] for name, values in url.normalized_query.items()}
    address = _address(f"[{url.host}]" if ":" in url.host else url.host, url.port, settings)
    secrets = [value for name, value in settings.items() if value and is_secret_name(name)]
    return Spark(lambda: address, schema, secrets)


def from_connection(connections: Connections) -> Backend:
    def address() -> str:
        connection = connections.current()
        refuse_unknown_tls(connection.extras, ["use_ssl"], "Spark")
        settings = {
            "user_id": connection.login,
            "token": connection.password,
            "use_ssl": connection.extras.get("use_ssl"),
        }
        if not connection.host:
            raise UsageError("The Spark connection has no host. Give that of its Spark Connect server.")
        return _address(connection.host.removeprefix("sc://"), connection.port, settings)

    return Spark(address, connections.first.schema, connections.secrets)


def _address(host: str, port: int | None, settings: Mapping[str, Any]) -> str:
    refuse_unknown_tls(settings, ["use_ssl"], "Spark")
    given = {name: str(value) for name, value in settings.items() if value not in (None, "")}
    if given.get("use_ssl", "true").lower() not in ("true", "false"):  # the client would take it for false
        raise UsageError("Spark's setting `use_ssl` is true or false.")
    listed = "".join(f";{name}={quote(value, safe='')}" for name, value in given.items())
    return f"sc://{host}{f':{port}' if port else ''}/{listed}"


class Spark(SparkSql):
    name = "Spark"

    def __init__(self, address: Callable[[], str], schema: str | None, secrets: Collection[str]) -> None:
        self._address = address
        self._schema = schema
        self.secrets = secrets

    @contextmanager
    def session(self) -> Iterator[Session]:
        # It prints each error whole, with the SQL and the cell that it quotes.
        PySparkLogger.getLogger("SQLQueryContextLogger").disabled = True
        # A `SparkSession` gives Arrow only all at once, so this is the client inside one.
        with closing(SparkConnectClient(self._address(), retry_policy={"max_retries": _RETRIES})) as client:
            session = _Session(self, client)
            try:
                session.run(IN_UTC)
                if self._schema:
                    session.run(f"USE {session.table(name_parts(self._schema))}")
                yield session
            finally:
                with suppress(Exception):  # it may be lost already
                    client.release_session()

    def placeholder(self, value: Any) -> Statement:
        is_naive = isinstance(value, datetime) and not value.tzinfo  # the client would use the worker's zone
        return super().placeholder(value.replace(tzinfo=UTC) if is_naive else value)

    def failure(self, error: Exception) -> Failure | None:
        if not isinstance(error, PySparkException):
            return None
        said = str(error).partition("\n\nJVM stacktrace:")[0]
        if failure := sql_failure(said):
            return failure
        # The client's own error says only that it gave up; the cause says on what.
        said = f"{error.__cause__ or said}"
        details = re.search(r'details = "(.*)"', said)
        message = details[1] if details else said.strip().partition("\n")[0]
        is_refusal = _LOGIN_REFUSED.search(said) or isinstance(error, AnalysisException | ValueError)
        return Failure("refused" if is_refusal else "outage", message)


class _Session(Session):
    def __init__(self, backend: Spark, client: Any) -> None:
        self.backend = backend
        self._client = client

    def describe(self, source: Statement) -> list[Column]:
        schema = self._client.schema(self._plan(source.inside("SELECT * FROM")))
        return [column_of(field.name, field.dataType.simpleString()) for field in schema]

    def read(self, query: Statement) -> Batches:
        with closing(self._client.to_table_as_iterator(self._plan(query), {})) as parts:
            try:
                for part in parts:
                    if isinstance(part, pa.Table) and len(part):
                        yield from part.to_batches()
            except GeneratorExit:
                self.interrupt()
                raise

    def run(self, sql: str) -> list[dict[str, Any]]:
        return [row for batch in self.read(Statement(sql)) for row in batch.to_pylist()]

    def tables(self) -> list[tuple[str, str]]:
        return [(row["namespace"], row["tableName"]) for row in self.run("SHOW TABLES")]

    def interrupt(self) -> None:
        with suppress(Exception):
            self._client.interrupt_all()

    def _plan(self, query: Statement) -> Any:
        return SQL(query.sql, list(map(lit, query.values))).to_proto(self._client)
