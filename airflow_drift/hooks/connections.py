"""From an Airflow connection to a `Database`."""

import os
from contextlib import ExitStack, suppress
from functools import partial
from pkgutil import resolve_name
from threading import RLock
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseHook
from airflow.sdk.exceptions import AirflowNotFoundException

from airflow_drift.errors import UsageError

if TYPE_CHECKING:
    from airflow_drift.sources.backends.base import AirflowConnection
    from airflow_drift.sources.database import Database

_TALKING_TO_AIRFLOW = RLock()  # `dag.test()` has no lock of its own


def database_for(conn_id: str) -> "Database":
    """Look a connection up now, and again for each login, on the thread that logs in.

    Any thread of a task, the API server or a shell may do so. In a trigger, use `sync_to_async`.
    """
    # Imported here, as operators import this module and must not load Arrow.
    from airflow_drift.sources.backends import backend_for_connection
    from airflow_drift.sources.backends.base import Connections
    from airflow_drift.sources.database import Database

    last = _look_up(conn_id)

    def again() -> "AirflowConnection":
        nonlocal last
        with suppress(Exception):  # if Airflow does not answer, the password that we have may still do
            last = _look_up(conn_id)
        return last

    return Database(backend_for_connection(Connections(last, again)), conn_id)


def store_for(scheme: str, conn_id: str) -> Any:
    """The fsspec file system that a provider makes for a connection."""
    from airflow.sdk.io import get_fs, has_fs

    if not has_fs(scheme):
        raise UsageError(
            f"Airflow knows no store {scheme}://. Install its provider, such as amazon[s3fs] for s3."
        )
    with _TALKING_TO_AIRFLOW, ExitStack() as restore:
        # A hook that does not find its connection may go on as the worker's own identity.
        try:
            BaseHook.get_connection(conn_id)
        except AirflowNotFoundException:
            variable = f"AIRFLOW_CONN_{conn_id.upper()}"
            os.environ[variable] = _find(conn_id).as_json()
            restore.callback(os.environ.pop, variable)
        return get_fs(scheme, conn_id)


def _look_up(conn_id: str) -> "AirflowConnection":
    from airflow_drift.sources.backends.base import AirflowConnection

    with _TALKING_TO_AIRFLOW:
        found = _find(conn_id)
        extras = found.extra_dejson  # this tells Airflow what to mask
    fields = {
        name: getattr(found, name) for name in ("conn_type", "host", "port", "schema", "login", "password")
    }
    return AirflowConnection(**fields, extras=extras, hook=partial(_hook, found))


def _find(conn_id: str) -> Any:
    try:
        return BaseHook.get_connection(conn_id)
    except AirflowNotFoundException:
        pass
    # Outside Airflow's own processes, the SDK does not look in the metadata database.
    from airflow.models import Connection

    try:
        return Connection.get_connection_from_secrets(conn_id)
    except AirflowNotFoundException:
        raise UsageError(
            f"Airflow has no connection {conn_id!r}. Add it with `airflow connections add`, or check the id."
        ) from None


def _hook(connection: Any, path: str | None = None) -> Any:
    # A hook looks its connection up again, which fails in a shell.
    def get_connection(conn_id: str) -> Any:
        return connection if conn_id == connection.conn_id else _find(conn_id)

    try:
        if path:  # such a hook may do so while it is made
            kind = resolve_name(path)
            knowing = type(kind.__name__, (kind,), {"get_connection": staticmethod(get_connection)})
            return knowing(**{kind.conn_name_attr: connection.conn_id})
        hook = connection.get_hook()
    except Exception as error:
        raise UsageError(
            f"Airflow has no hook for {connection.conn_id!r}, of type {connection.conn_type!r}"
            f" ({type(error).__name__}). Install that type's provider package."
        ) from None
    hook.get_connection = get_connection
    return hook
