"""From an Airflow connection to a `Database`."""

from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseHook
from airflow.sdk.exceptions import AirflowNotFoundException

from airflow_drift.errors import UsageError

if TYPE_CHECKING:
    from airflow_drift.sources.database import Database


def database_for(conn_id: str) -> "Database":
    """Look a connection up, from a task, a trigger (through `sync_to_async`), the API server or a shell."""
    # Imported here, as operators import this module and must not load Arrow.
    from airflow_drift.sources.backends import backend_for_connection
    from airflow_drift.sources.database import Database

    connection = _look_up(conn_id)
    return Database(backend_for_connection(connection.conn_type, connection, lambda: _hook(connection)))


def _look_up(conn_id: str) -> Any:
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


def _hook(connection: Any) -> Any:
    try:
        hook = connection.get_hook()
    except Exception as error:
        raise UsageError(
            f"Airflow has no hook for {connection.conn_id!r}, of type {connection.conn_type!r}"
            f" ({type(error).__name__}). Install that type's provider package."
        ) from None
    # A hook looks its connection up again, which fails in a shell and on a trigger's worker thread.
    hook.get_connection = lambda _: connection
    return hook
