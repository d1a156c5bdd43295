"""What the databases that are read through a plain DB-API connection share."""

import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from itertools import count, repeat
from typing import Any

import pyarrow as pa

from airflow_drift.sources.arrow import readable
from airflow_drift.sources.backends.base import Backend, Batches, Failure, Session, Unpack, logging_in
from airflow_drift.sources.contract import Column
from airflow_drift.sources.rows import batch_of, row_batches
from airflow_drift.sources.statement import Statement

_FETCHED_ROWS = 1000
"""The most that Redshift gives at a time on a single node."""
_CURSORS = count()
_NAME = r"""["'`]?([^\s']+?)["'`]?"""
_MISSING = r"(?:does not exist|doesn't exist|not found|cannot be (?:found|resolved))"
_NO_COLUMN = re.compile(
    rf"(?i)invalid (?:identifier|column name) {_NAME}(?:\s|$)|\bcolumn {_NAME} {_MISSING}"
)
_NO_TABLE = re.compile(
    rf"(?i)\b(?:table or view|table with name|table|view|relation|object|schema)(?: {_NAME})?? {_MISSING}"
    rf"|(?:invalid object name|no such table:?|unknown table) {_NAME}\.?(?:\s|$)"
)
_LOGIN_REFUSED = re.compile(
    r"(?i)password|credential|authenticat|authoriz|log(in|on) (failed|denied)|denied|forbidden|certificate"
    r"|(database|role|user) \S+ does not exist|access token|account is locked"
)


class DbApi(Backend):
    """A subclass names its session, and adds what it knows of its driver's errors."""

    def __init__(self, connect: Callable[[], Any], secrets: Collection[str]) -> None:
        self.connect = connect
        self.secrets = secrets

    @abstractmethod
    def session_on(self, connection: Any) -> Session: ...

    @contextmanager
    def session(self) -> Iterator[Session]:
        with logging_in(self.secrets, unless=self.failure):
            connection = self.connect()
        try:
            yield self.session_on(connection)
        finally:
            with suppress(Exception):  # it may be lost already, and nothing is ever committed
                connection.close()

    def select(self, columns: Sequence[Column]) -> tuple[list[str], Unpack]:
        return list(map(self.value, columns)), conforming(columns)

    def failure(self, error: Exception) -> Failure | None:
        kinds = {kind.__name__ for kind in type(error).__mro__}
        if not kinds & {"DatabaseError", "InterfaceError", "ConnectionError", "TimeoutError"}:
            return None
        state = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""
        return interpreted(str(error).partition("\n")[0], str(state), kinds)


def interpreted(message: str, state: str, kinds: Collection[str]) -> Failure:
    """Read an error by its SQLSTATE, its words and the names of its DB-API classes."""
    if state.startswith("22") or "DataError" in kinds:
        return Failure("value", message)
    if found := _NO_COLUMN.search(message):
        return Failure("column", message, _unquoted(found))
    if found := _NO_TABLE.search(message):
        return Failure("table", message, _unquoted(found))
    if state.startswith(("28", "42")) or _LOGIN_REFUSED.search(message):
        return Failure("refused", message)
    is_lost = any(kind in kinds for kind in ("OperationalError", "InterfaceError", "OSError"))
    return Failure("outage" if is_lost or state.startswith(("08", "40", "53", "57P")) else "refused", message)


def _unquoted(found: re.Match[str]) -> str:
    return re.sub('["`]', "", found[1] or found[2] or "")


class DbApiSession(Session):
    backend: DbApi
    paramstyle = "qmark"

    def __init__(self, backend: DbApi, connection: Any) -> None:
        self.backend = backend
        self.connection = connection
        self._cursor: Any = None

    def read(self, query: Statement) -> Batches:
        with self.running(query) as cursor:
            yield from self.batches(cursor)

    def read_by_cursor(self, query: Statement) -> Batches:
        """For PostgreSQL's relatives, whose drivers would otherwise hold a whole result in memory."""
        name = f"airflow_drift_{next(_CURSORS)}"  # a driver may remember a statement's columns
        with self.running(Statement(f"DECLARE {name} CURSOR FOR {query.sql}", query.values)):
            pass
        try:
            while rows := self.run(f"FETCH FORWARD {_FETCHED_ROWS} FROM {name}"):
                yield batch_of(rows, [None] * len(rows[0]))
        finally:
            with suppress(Exception):  # a failed transaction has closed it
                self.run(f"CLOSE {name}")

    def batches(self, cursor: Any) -> Iterator[pa.RecordBatch]:
        """Drain a cursor. A driver that has Arrow should give that."""
        return row_batches(cursor.fetchmany, [None] * len(cursor.description))

    def interrupt(self) -> None:
        for running in (self._cursor, self.connection):
            with suppress(Exception):  # not part of the DB-API, but most drivers have it on one of them
                running.cancel()

    @contextmanager
    def running(self, query: Statement) -> Iterator[Any]:
        with closing(self.connection.cursor()) as cursor:
            self._cursor = cursor
            cursor.execute(*self.arguments(query))
            yield cursor

    def run(self, sql: str) -> list[Any]:
        with self.running(Statement(sql)) as cursor:
            return list(cursor.fetchall()) if cursor.description else []

    def arguments(self, query: Statement) -> tuple[Any, ...]:
        """What `execute` takes, in the driver's style of placeholder."""
        fill = self.backend.syntax.fill
        if not query.values:
            return (query.sql,)
        if self.paramstyle == "qmark":
            return query.sql, query.values
        if self.paramstyle in ("format", "pyformat"):
            return fill(query.sql.replace("%", "%%"), repeat("%s")), query.values
        if self.paramstyle == "named":
            named = {f"p{place}": value for place, value in enumerate(query.values)}
            return fill(query.sql, (f":{name}" for name in named)), named
        mark = "$" if self.paramstyle == "numeric_dollar" else ":"
        return fill(query.sql, (f"{mark}{place}" for place in count(1))), query.values


def in_lower_case(columns: Sequence[Column]) -> list[Column]:
    """Name columns as people write them, where the database keeps unquoted names in upper case."""
    taken = {column.name for column in columns}
    return [
        replace(column, name=column.name.lower(), stored_name=column.name)
        if re.fullmatch(r"[A-Z_][A-Z0-9_$#]*", column.name) and column.name.lower() not in taken
        else column
        for column in columns
    ]


def conforming(columns: Sequence[Column]) -> Unpack:
    return lambda batch: pa.record_batch(list(map(_conformed, batch.columns, columns)), batch.schema.names)


def _conformed(array: pa.Array, column: Column) -> pa.Array:
    """Drivers choose each batch's types by its values."""
    if column.type == "dynamic" and pa.types.is_temporal(array.type):  # its first rows were all NULL
        return array.cast(pa.string())
    if pa.types.is_timestamp(array.type):
        return array.cast(pa.timestamp("us", array.type.tz), safe=False)
    if column.type in ("integer", "dynamic") and (pa.types.is_integer(array.type) or _is_whole(array.type)):
        with suppress(pa.ArrowInvalid):  # past 64 bits they go on as floats
            return array.cast(pa.int64())
    array = readable(array)[1]
    wanted = {
        "float": pa.float32() if column.single_precision else pa.float64(),
        "integer": pa.int64(),
        "boolean": pa.bool_(),
        "text": pa.string(),
    }
    return array.cast(wanted.get(column.type, array.type), safe=False)


def _is_whole(kind: pa.DataType) -> bool:
    return bool(pa.types.is_decimal(kind) and kind.scale == 0)
