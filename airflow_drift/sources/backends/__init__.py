"""One module for each kind of database. Each is imported on use, as its driver is optional."""

from importlib import import_module
from typing import Protocol

import sqlalchemy as sa

from airflow_drift.errors import UsageError
from airflow_drift.sources.backends.base import Backend, Connections
from airflow_drift.sources.secrets import checking_settings, secrets_of

PUSHING_DOWN = "PostgreSQL, DuckDB or Trino"
"""The databases that have a `Vocabulary`, for messages."""

# By URL scheme or Airflow connection type. A module is named after the extra that installs its driver.
_MODULES = {
    "duckdb": "duckdb",
    "mariadb": "mysql",
    "mysql": "mysql",
    "postgres": "postgres",
    "postgresql": "postgres",
    "sqlite": "sqlite",
    "trino": "trino",
}


class _BackendModule(Protocol):
    def from_url(self, url: sa.URL) -> Backend: ...

    def from_engine(self, engine: sa.Engine) -> Backend: ...

    def from_connection(self, connections: Connections) -> Backend: ...


def backend_for(db: str | sa.URL | sa.Engine) -> Backend:
    if isinstance(db, sa.Engine):
        return _module(db.url.get_backend_name()).from_engine(db)
    url = _parse(db)
    with checking_settings(secrets_of(url)):
        return _module(url.get_backend_name()).from_url(url)


def backend_for_connection(connections: Connections) -> Backend:
    with checking_settings(connections.secrets):
        return _module(connections.first.conn_type).from_connection(connections)


def _module(scheme: str) -> _BackendModule:
    name = _MODULES.get(scheme, "plain")
    try:
        return import_module(f"{__name__}.{name}")
    except ModuleNotFoundError as error:
        raise UsageError(
            f"This database needs the package {error.name}. Install airflow-drift again, from the same"
            f" folder or git URL, with the extra [{name}]."
        ) from None


def _parse(db: str | sa.URL) -> sa.URL:
    # The messages never repeat the URL: a malformed one may have its password anywhere.
    try:
        url = sa.make_url(db)
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError(
            "The database is not given as a URL. Write it like postgresql://user:password@host/name or"
            " sqlite:///path/to/file.db, with special characters in the password percent-encoded."
        ) from None
    if url.host and "@" in f"{url.host}{url.database}":
        raise UsageError("The database URL holds a stray '@'. In a password, write it as %40.")
    return url
