"""A database that sources are read from, or that a history is kept in."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from datetime import UTC, date, datetime, time
from functools import cached_property
from typing import Any, Self

import sqlalchemy as sa

from airflow_drift.core.monitor import Monitor
from airflow_drift.core.specs import Query, Table
from airflow_drift.errors import UsageError
from airflow_drift.sources.backends import backend_for
from airflow_drift.sources.backends.base import Backend, Session
from airflow_drift.sources.failures import translated
from airflow_drift.sources.reader import SqlReader
from airflow_drift.sources.secrets import checking_settings
from airflow_drift.sources.statement import Statement


class Database:
    """Connects only while a source is open or the history is in use, so it holds nothing between uses."""

    def __init__(self, db: str | sa.URL | sa.Engine | Backend, conn_id: str | None = None) -> None:
        self._db = db
        self.conn_id = conn_id
        self._hidden: set[str] = set()

    def __repr__(self) -> str:
        return "Database(...)"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Forget the engine. One that the caller passed in stays theirs to dispose of."""
        vars(self).pop("_backend", None)

    @property
    def file_url(self) -> str | None:
        """The URL, if it is only that of a SQLite file, and so can be shown."""
        is_plain = isinstance(self._db, str | sa.URL) and "?" not in str(self._db)
        return str(self._db) if is_plain and str(self._db).startswith("sqlite:///") else None

    @cached_property
    def _backend(self) -> Backend:
        return self._db if isinstance(self._db, Backend) else backend_for(self._db)

    @contextmanager
    def open(self, source: Table | Query, monitor: Monitor) -> Iterator[SqlReader]:
        """Open one side, read-only. `monitor.cancel` stops its queries on the server."""
        monitor.raise_if_cancelled()
        with ExitStack() as stack:
            with checking_settings(self._backend.secrets), translated(self._backend, None, monitor):
                session = stack.enter_context(self._backend.session())
            with translated(self._backend, source, monitor):
                stack.enter_context(_interruptible(session, monitor))
                reader = stack.enter_context(
                    closing(SqlReader(self._db, self._backend, session, source, monitor, self._hidden))
                )
            yield reader

    def count_rows(self, source: Table | Query, monitor: Monitor, at_most: int) -> int:
        """Count a source's rows, stopping at `at_most`."""
        with self.open(source, monitor) as reader:
            first = self._backend.limit(reader.statement.inside("SELECT 1 AS one FROM"), at_most)
            return int(_only_value(reader, first.inside("SELECT count(*) FROM")))

    def newest(self, source: Table | Query, column: str, monitor: Monitor) -> datetime | None:
        """Return a column's latest time, or None if it has none. A time without a zone is taken as UTC."""
        with self.open(source, monitor) as reader:
            found = reader.column(column)
            value = _only_value(
                reader, reader.statement.inside(f"SELECT max({self._backend.value(found)}) FROM")
            )
        try:
            value = datetime.fromisoformat(value) if isinstance(value, str) else value
        except ValueError:
            raise UsageError(f"The text in {column!r} is not a time like 2024-01-31 08:00:00.") from None
        if value is None:
            return None
        if not isinstance(value, date):
            raise UsageError(f"{column!r} does not hold dates or timestamps. Name a column that does.")
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    def history_engine(self, create: bool) -> sa.Engine:
        """Return an engine that may write. A missing database file is made only if `create`."""
        return self._backend.history_engine(create)

    def translate_errors(self) -> AbstractContextManager[None]:
        """Turn a driver's exceptions into this package's, with no secret in them."""
        return translated(self._backend)


@contextmanager
def _interruptible(session: Session, monitor: Monitor) -> Iterator[None]:
    """Once interrupted, go on until the session closes: a query that was just about to start missed it."""
    closed, turn, once = threading.Event(), threading.RLock(), threading.Lock()

    def interrupt() -> None:
        with turn:
            if not closed.is_set():
                session.interrupt()
        if once.acquire(blocking=False):
            threading.Thread(target=repeat, name="drift-cancel", daemon=True).start()

    def repeat() -> None:
        while not closed.wait(0.5):
            interrupt()

    try:
        with monitor.interrupting(interrupt):
            yield
    finally:
        with turn:
            closed.set()


def _only_value(reader: SqlReader, query: Statement) -> Any:
    return reader.fetch(query)[0][0][0].as_py()
