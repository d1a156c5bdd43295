"""MySQL and MariaDB, streamed through an unbuffered PyMySQL cursor."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa
import pymysql
import sqlalchemy as sa
from pymysql.constants import CLIENT, CR, ER, FIELD_TYPE

from airflow_drift.errors import OutageError, UsageError, did_you_mean
from airflow_drift.sources.backends.base import (
    AirflowConnection,
    Backend,
    Batches,
    Failure,
    GetHook,
    Session,
    duplicate_column,
    private_engine,
    refusal,
)
from airflow_drift.sources.contract import Column
from airflow_drift.sources.rows import row_batches
from airflow_drift.sources.secrets import secrets_of
from airflow_drift.sources.statement import Statement, Syntax

_LOCK_SECONDS = 600
_INTEGERS = {
    FIELD_TYPE.TINY: "TINYINT",
    FIELD_TYPE.SHORT: "SMALLINT",
    FIELD_TYPE.INT24: "MEDIUMINT",
    FIELD_TYPE.LONG: "INT",
    FIELD_TYPE.LONGLONG: "BIGINT",
    FIELD_TYPE.YEAR: "YEAR",
    FIELD_TYPE.BIT: "BIT",
}
_FLOATS = {FIELD_TYPE.FLOAT: "FLOAT", FIELD_TYPE.DOUBLE: "DOUBLE", FIELD_TYPE.NEWDECIMAL: "DECIMAL"}
_TIMES = {
    FIELD_TYPE.DATE: "DATE",
    FIELD_TYPE.DATETIME: "DATETIME",
    FIELD_TYPE.TIMESTAMP: "TIMESTAMP",
    FIELD_TYPE.TIME: "TIME",
}
_ARROW_TYPES = {
    **dict.fromkeys(_INTEGERS, pa.int64()),
    FIELD_TYPE.DOUBLE: pa.float64(),
    FIELD_TYPE.DATE: pa.date32(),
    FIELD_TYPE.DATETIME: pa.timestamp("us"),
}
_OUT_OF_RANGE, _CONNECTION_KILLED = 1690, 1927
_TRANSIENT = {
    CR.CR_CONNECTION_ERROR, CR.CR_CONN_HOST_ERROR, CR.CR_SERVER_GONE_ERROR, CR.CR_SERVER_LOST,
    ER.SERVER_SHUTDOWN, ER.CON_COUNT_ERROR, ER.QUERY_INTERRUPTED, ER.LOCK_WAIT_TIMEOUT, ER.LOCK_DEADLOCK,
    ER.RECORD_FILE_FULL, ER.DISK_FULL, _CONNECTION_KILLED,
}  # fmt: skip
_QUOTING_A_VALUE = {_OUT_OF_RANGE, ER.TRUNCATED_WRONG_VALUE, ER.TRUNCATED_WRONG_VALUE_FOR_FIELD, ER.DUP_ENTRY}


def from_url(url: sa.URL) -> Backend:
    return _connecting(url, {})


def from_connection(connection: AirflowConnection, get_hook: GetHook) -> Backend:
    # Read from the fields: the hook's URL garbles some passwords, and its provider needs a C compiler.
    extras = connection.extra_dejson
    password, port = connection.password, connection.port
    if extras.get("iam"):
        password, port = get_hook().get_iam_token(connection)
    settings = {key: extras[key] for key in ("unix_socket", "ssl_mode") if extras.get(key)}
    url = sa.URL.create(
        "mysql", connection.login, password, connection.host, port, connection.schema, settings
    )
    tls = extras.get("ssl") or {}
    return _connecting(url, json.loads(tls) if isinstance(tls, str) else tls)


def from_engine(engine: sa.Engine) -> Backend:
    if engine.driver != "pymysql":
        raise UsageError(f"MySQL is read with PyMySQL, not {engine.driver}. Pass the URL instead.")
    return MySQL(engine)


def _connecting(url: sa.URL, tls: Mapping[str, Any]) -> Backend:
    mode = str(url.query.get("ssl_mode", "")).upper()
    query = {key: value for key, value in url.query.items() if key != "ssl_mode"} | {"charset": "utf8mb4"}
    engine = private_engine(url.set(drivername="mysql+pymysql", query=query))

    @sa.event.listens_for(engine, "do_connect")
    def connect(backend: object, record: object, args: object, settings: dict[str, Any]) -> Any:
        password = settings.get("password", "").encode()  # PyMySQL would send it as Latin-1
        wanted = _tls_settings(mode, {**settings.get("ssl", {}), **tls})
        off = {"ssl_disabled": True} if mode == "DISABLED" else {}
        return _NoClearTextFallback(**{**settings, "password": password, "ssl": wanted, **off})

    return MySQL(engine)


def _tls_settings(mode: str, given: dict[str, Any]) -> dict[str, Any]:
    """Express an ``ssl_mode``, which PyMySQL does not know, in the settings that it does."""
    by_mode: dict[str, dict[str, Any]] = {
        "": given,
        "DISABLED": {},
        "PREFERRED": given,
        "REQUIRED": {"check_hostname": False, **given},
        "VERIFY_CA": {**given, "verify_mode": True, "check_hostname": False},
        "VERIFY_IDENTITY": {**given, "verify_mode": True, "check_hostname": True},
    }
    if mode not in by_mode:
        raise UsageError(f"There is no ssl_mode {mode!r}.{did_you_mean(mode, filter(None, by_mode))}")
    if mode.startswith("VERIFY") and not given.keys() & {"ca", "capath"}:
        raise UsageError(f"ssl_mode {mode} needs the certificate authority's file, as ssl_ca or ssl's ca.")
    return by_mode[mode]


class _NoClearTextFallback(pymysql.Connection):  # type: ignore[misc]
    """PyMySQL 1.1, which Airflow's MySQL provider pins, logs in without TLS if the server offers none."""

    def _request_authentication(self) -> None:
        if self.client_flag & CLIENT.SSL and not self.server_capabilities & CLIENT.SSL:
            raise pymysql.OperationalError(
                CR.CR_SSL_CONNECTION_ERROR, "TLS is required, but the server has none"
            )
        super()._request_authentication()


class MySQL(Backend):
    name = "MySQL"
    syntax = Syntax(
        quotes=r"""'(?:[^'\\]|''|\\.)*'|"(?:[^"\\]|""|\\.)*"|`(?:[^`]|``)*`""",
        comments=r"(?:--(?=\s|$)|#)[^\n]*|/\*.*?\*/",
    )

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self.secrets = secrets_of(engine.url)

    @contextmanager
    def session(self) -> Iterator[Session]:
        pooled = self._engine.raw_connection()
        try:
            yield _Session(self, pooled.driver_connection)
        finally:
            pooled.invalidate()  # its settings must not go back into the caller's pool

    def kill_query(self, thread_id: int) -> None:
        with suppress(Exception), self._engine.connect() as connection:
            connection.exec_driver_sql(f"KILL QUERY {thread_id}")

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def value(self, column: Column) -> str:
        name = self.quote(column.name)
        if column.type == "float":
            return f"{name} + 0e0"  # as a DOUBLE: a FLOAT is sent with only six digits
        if column.type_name in ("BIT", "DECIMAL"):
            return f"CAST({name} AS SIGNED)"
        if column.type_name == "TIME":
            return f"CAST({name} AS CHAR)"
        if column.type == "time":
            moment = f"CONVERT_TZ({name}, @@time_zone, '+00:00')" if column.type_name == "TIMESTAMP" else name
            return f"IF(MONTH({name}) * DAY({name}) > 0, {moment}, NULL)"  # 0000-00-00 stands for missing
        return super().value(column)

    def failure(self, error: Exception) -> Failure | None:
        if not isinstance(error, pymysql.Error):
            return None
        code, message = error.args[0], str(error.args[-1]) or "the connection was lost"
        if isinstance(error, pymysql.DataError) or code in _QUOTING_A_VALUE:
            return Failure("value", message)
        is_transient = code in _TRANSIENT and "CERTIFICATE" not in message
        if is_transient or isinstance(error, pymysql.InterfaceError):
            return Failure("outage", message)
        return refusal(message, table="^Table '(.+)' doesn't exist", column="^Unknown column '(.+)' in")

    def history_engine(self, create: bool) -> sa.Engine:
        return self._engine.execution_options(isolation_level="READ COMMITTED")

    @contextmanager
    def history_lock(self, connection: sa.Connection) -> Iterator[None]:
        if not connection.exec_driver_sql(f"SELECT GET_LOCK('airflow_drift', {_LOCK_SECONDS})").scalar():
            raise OutageError(f"Another process held the history's lock for {_LOCK_SECONDS} s. Try again.")
        try:
            yield
            connection.exec_driver_sql("COMMIT")  # the next holder must see all that this one did
        finally:
            if not connection.invalidated:
                connection.exec_driver_sql("DO RELEASE_LOCK('airflow_drift')")


class _Session(Session):
    def __init__(self, backend: MySQL, connection: Any) -> None:
        self._backend = backend
        self._connection = connection
        self._thread_id = connection.thread_id()
        with connection.cursor() as cursor:
            cursor.execute("SET SESSION net_write_timeout = 3600")  # the other side may hold this one up
            cursor.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            cursor.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT")

    def prepare(self, source: Statement) -> Statement:
        literals = map(self._connection.escape, source.values)
        return Statement(self._backend.syntax.fill(source.sql, literals))

    def describe(self, source: Statement) -> list[Column]:
        with self._connection.cursor(pymysql.cursors.Cursor) as cursor:
            try:
                cursor.execute(source.inside("SELECT * FROM", "LIMIT 0").sql)
            except pymysql.Error as error:
                if error.args[0] == ER.DUP_FIELDNAME:
                    raise duplicate_column(error.args[1].partition("'")[2][:-1]) from None
                raise
            fields = cursor.description
            # Text and bytes share their type codes, and differ in their character set.
            charsets = ", ".join(f"CHARSET(none.{self._backend.quote(field[0])})" for field in fields)
            empty = source.inside("SELECT * FROM", "LIMIT 0").sql
            cursor.execute(f"SELECT {charsets} FROM (SELECT 1) one LEFT JOIN ({empty}) none ON FALSE")
            return list(map(_column, fields, cursor.fetchone()))

    def read(self, query: Statement) -> Batches:
        cursor = self._connection.cursor(pymysql.cursors.SSCursor)
        cursor.execute(query.sql)
        try:
            yield from row_batches(
                cursor.fetchmany, [_ARROW_TYPES.get(field[1]) for field in cursor.description]
            )
        except GeneratorExit:
            self.interrupt()  # or closing the cursor would read every row that is left
            raise
        finally:
            if not self._connection.open:
                cursor._result.unbuffered_active = False  # or PyMySQL would read on from a closed socket
            with suppress(pymysql.Error):
                cursor.close()

    def interrupt(self) -> None:
        self._backend.kill_query(self._thread_id)


def _column(field: tuple[Any, ...], charset: str) -> Column:
    name, code, _, width, _, scale, _ = field
    if code in _INTEGERS:
        return Column(name, "integer", _INTEGERS[code])
    if code == FIELD_TYPE.NEWDECIMAL and scale == 0 and width <= 19:  # 18 digits and a sign
        return Column(name, "integer", "DECIMAL")
    if code in _FLOATS:
        return Column(name, "float", _FLOATS[code], single_precision=code == FIELD_TYPE.FLOAT)
    if code in _TIMES:
        return Column(name, "time", _TIMES[code])
    if code == FIELD_TYPE.JSON:
        return Column(name, "other", "JSON")
    if code == FIELD_TYPE.NULL or charset != "binary":
        return Column(name, "text", "TEXT")
    return Column(name, "other", "BINARY")
