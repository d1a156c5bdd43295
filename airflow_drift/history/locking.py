"""Keeping two processes from migrating one history at once."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from airflow_drift.errors import OutageError

_KEY = 0x6472696674  # "drift"
_WAIT_SECONDS = 600


@contextmanager
def migration_lock(connection: sa.Connection) -> Iterator[None]:
    """Enter it first in a transaction, and commit last."""
    run = connection.exec_driver_sql
    if connection.dialect.name in ("sqlite", "postgresql"):
        # Held until the commit. In SQLite, every transaction starts by taking the write lock.
        run("SELECT 1" if connection.dialect.name == "sqlite" else f"SELECT pg_advisory_xact_lock({_KEY})")
        yield
        return
    if not run(f"SELECT GET_LOCK('airflow_drift', {_WAIT_SECONDS})").scalar():
        raise OutageError(f"Another process held the history's lock for {_WAIT_SECONDS} s. Try again.")
    try:
        yield
        run("COMMIT")  # the next holder must see all that this one did
    finally:
        if not connection.invalidated:
            run("DO RELEASE_LOCK('airflow_drift')")
