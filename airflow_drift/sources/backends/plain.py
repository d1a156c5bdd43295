"""Any other database that SQLAlchemy knows, read row by row with its own driver."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import date, time, timedelta
from typing import Any

import sqlalchemy as sa

from airflow_drift.core.secrecy import redact_sql
from airflow_drift.errors import MissingSourceError, UsageError, did_you_mean
from airflow_drift.sources.backends.base import (
    Backend,
    Batches,
    Connections,
    Failure,
    Session,
    private_engine,
)
from airflow_drift.sources.contract import Column
from airflow_drift.sources.rows import row_batches
from airflow_drift.sources.secrets import secrets_of
from airflow_drift.sources.statement import Statement

_PROBED_ROWS = 1000


def from_url(url: sa.URL) -> Backend:
    try:
        return Plain(private_engine(url))
    except (sa.exc.NoSuchModuleError, ImportError):
        raise UsageError(
            f"No driver is installed for {url.drivername!r} databases. Check that word, or install its"
            " SQLAlchemy backend."
        ) from None


def from_connection(connections: Connections) -> Backend:
    hook = connections.first.hook()
    if not hasattr(hook, "get_sqlalchemy_engine"):
        raise UsageError(f"{type(hook).__name__} is not a SQL database's hook. Name a database connection.")
    # A hook's URL may lack what its connection has: TLS settings, and a new token.
    options = {"creator": lambda: connections.current().hook().get_conn(), "poolclass": sa.NullPool}
    backend = Plain(hook.get_sqlalchemy_engine(options))
    backend.secrets = connections.secrets
    return backend


def from_engine(engine: sa.Engine) -> Backend:
    return Plain(engine)


class Plain(Backend):
    name = "The database"

    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine
        self.secrets = secrets_of(engine.url)

    @contextmanager
    def session(self) -> Iterator[Session]:
        with self.engine.connect() as connection:  # never committed
            yield PlainSession(self, connection)

    def quote(self, name: str) -> str:
        quoted = self.engine.dialect.identifier_preparer.quote(name)
        # SQLAlchemy doubles a percent sign for some drivers, here and again when it runs the text.
        return quoted.replace("%%", "%") if quoted.count("%") > name.count("%") else quoted

    def limit(self, query: Statement, rows: int) -> Statement:
        return query  # LIMIT is not standard, and counting every row is only slower

    def value(self, column: Column) -> str:
        return self.quote(column.name) if column.is_vector else super().value(column)

    def failure(self, error: Exception) -> Failure | None:
        driver = self.engine.dialect.loaded_dbapi
        if not isinstance(error, driver.Error):
            return None
        message = str(error).partition("\n")[0]
        if isinstance(error, driver.DataError):
            return Failure("value", message)
        is_outage = isinstance(error, driver.OperationalError | driver.InterfaceError)
        return Failure("outage" if is_outage else "refused", message)


class PlainSession(Session):
    def __init__(self, backend: Plain, connection: sa.Connection) -> None:
        self._backend = backend
        self._connection = connection

    def table(self, parts: Sequence[str]) -> Sequence[str]:
        *schema, name = parts
        if not sa.inspect(self._connection).has_table(name, ".".join(schema) or None):
            advice = did_you_mean(name, [table for _, table in self.tables()])
            raise MissingSourceError(
                f"The database has no table or view {redact_sql('.'.join(parts)).shown!r}.{advice}"
            )
        return parts

    def tables(self) -> list[tuple[str, str]]:
        inspector = sa.inspect(self._connection)
        return [(inspector.default_schema_name or "", name) for name in inspector.get_table_names()]

    def describe(self, source: Statement) -> list[Column]:
        # Drivers share no type codes, so the first rows tell.
        with closing(self._execute(source.inside("SELECT * FROM"))) as result:
            names, rows = result.keys(), result.fetchmany(_PROBED_ROWS)
        firsts = (next((row[i] for row in rows if row[i] is not None), None) for i in range(len(names)))
        return [_column(name, first) for name, first in zip(names, firsts, strict=True)]

    def read(self, query: Statement) -> Batches:
        with closing(self._execute(query)) as result:
            yield from row_batches(result.fetchmany, [None] * len(result.keys()))

    def interrupt(self) -> None:
        with suppress(Exception):  # not part of the DB-API, but many drivers have it
            self._connection.connection.cancel()

    def _execute(self, query: Statement) -> sa.CursorResult[Any]:
        values = {f"p{position}": value for position, value in enumerate(query.values)}
        sql = self._backend.syntax.fill(query.sql.replace(":", r"\:"), (f":{name}" for name in values))
        return self._connection.execute(sa.text(sql), values, execution_options={"stream_results": True})


def _column(name: str, first_value: object) -> Column:
    if isinstance(first_value, timedelta):
        return Column(name, "dynamic", "timedelta")
    if first_value and isinstance(first_value, list) and all(isinstance(x, int | float) for x in first_value):
        return Column(name, "other", "array(double)")
    if isinstance(first_value, date | time):
        return Column(name, "time", type(first_value).__name__)
    if isinstance(first_value, bytes | memoryview | list | tuple | dict):
        return Column(name, "other", type(first_value).__name__)
    return Column(name, "dynamic", "")
