"""A database that sources are read from, or that a history is kept in."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from datetime import datetime
from functools import cached_property
from typing import Self

import sqlalchemy as sa

from airflow_drift.core.monitor import Monitor
from airflow_drift.core.specs import File, Query, Table
from airflow_drift.sources.backends import backend_for
from airflow_drift.sources.backends.base import Backend, Session
from airflow_drift.sources.failures import translated
from airflow_drift.sources.freshness import has_row_since
from airflow_drift.sources.reader import SqlReader
from airflow_drift.sources.secrets import checking_settings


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
    def open(self, source: Table | Query | File, monitor: Monitor) -> Iterator[SqlReader]:
        """Open one side, read-only. `monitor.cancel` stops its queries on the server."""
        if isinstance(source, File):
            raise TypeError("A File is opened by `Files`.")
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

    def count_rows(self, source: Table | Query | File, monitor: Monitor, at_most: int) -> int:
        """Count a source's rows, stopping at `at_most`."""
        with self.open(source, monitor) as reader:
            return reader.count(at_most)

    def is_fresh(self, source: Table | Query | File, column: str, since: datetime, monitor: Monitor) -> bool:
        """Whether a row's time lies between `since` and now. A time without a zone is taken as UTC."""
        with self.open(source, monitor) as reader:
            return has_row_since(reader, column, since)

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
