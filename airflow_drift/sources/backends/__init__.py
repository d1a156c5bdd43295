"""One module for each kind of database. Each is imported on use, as its driver is optional."""

from collections.abc import Callable
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

import sqlalchemy as sa

from airflow_drift.errors import UsageError
from airflow_drift.sources.backends.base import Backend, Connections
from airflow_drift.sources.secrets import checking_settings, secrets_of

PUSHING_DOWN = "PostgreSQL, DuckDB, Trino, Spark or Databricks"
"""The databases that have a `Dialect`, for messages."""

ENTRY_POINTS = "airflow_drift.backends"
"""Where another package names its module, under a URL scheme or an Airflow connection type.

A module has one or more of `from_url`, `from_engine` and `from_connection`, each of which gives a `Backend`.
"""

# A module is named after the extra that installs its driver.
_MODULES = {
    "databricks": "databricks",
    "duckdb": "duckdb",
    "gcpbigquery": "bigquery",
    "google_cloud_platform": "bigquery",
    "mariadb": "mysql",
    "mysql": "mysql",
    "postgres": "postgres",
    "postgresql": "postgres",
    "redshift": "redshift",
    "sc": "spark",
    "snowflake": "snowflake",
    "spark_connect": "spark",
    "sqlite": "sqlite",
    "trino": "trino",
}


def backend_for(db: str | sa.URL | sa.Engine) -> Backend:
    if isinstance(db, sa.Engine):
        return _maker(db.url.get_backend_name(), "from_engine")(db)
    url = _parse(db)
    with checking_settings(secrets_of(url)):
        return _maker(url.get_backend_name(), "from_url")(url)


def backend_for_connection(connections: Connections) -> Backend:
    with checking_settings(connections.secrets):
        return _maker(connections.first.conn_type, "from_connection")(connections)


def _maker(scheme: str, function: str) -> Callable[[Any], Backend]:
    """The function of the database's own module, or else of the one for any database."""
    name, module = _MODULES.get(scheme), None
    try:
        if name:
            module = import_module(f"{__name__}.{name}")
        for entry in () if name else entry_points(group=ENTRY_POINTS, name=scheme):
            module = entry.load()
    except ImportError as error:
        advice = (
            f"airflow-drift again, from the same folder or git URL, with the extra [{name}]" if name else "it"
        )
        raise UsageError(f"This database needs the package {error.name}. Install {advice}.") from None
    maker: Callable[[Any], Backend] = getattr(module, function, None) or getattr(
        import_module(f"{__name__}.plain"), function
    )
    return maker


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
