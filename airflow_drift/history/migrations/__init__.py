"""Which version a history is at, and how to bring it up to date.

A migration is a module in versions/ named `v<revision>_<what>`. Once released it never changes. It must be
safe to run twice, since some databases cannot roll back a half-finished one: `steps` sees to that.
"""

from pathlib import Path
from threading import Lock

import sqlalchemy as sa

from airflow_drift.core.version import __version__
from airflow_drift.errors import HistoryError, UsageError
from airflow_drift.history.schema import runs

VERSION_TABLE = "drift_version"
"""Not Alembic's default, which Airflow or the warehouse may be using in the same database."""

_ALEMBIC_IN_USE = Lock()  # it keeps the running migration in a global
_FOLDER = Path(__file__).parent
REVISIONS = sorted(path.name[1:5] for path in _FOLDER.glob("versions/v*.py"))


def is_current(connection: sa.Connection, schema: str | None) -> bool:
    return _revision(connection, schema) == REVISIONS[-1]


def is_readable(connection: sa.Connection, schema: str | None) -> bool:
    """Whether there is a history to read. One that holds runs and needs an upgrade is an error."""
    revision = _revision(connection, schema)
    if revision == REVISIONS[-1]:
        return True
    # Without runs it is being created this moment, or its creation was cut short.
    if revision is None or connection.scalar(sa.select(runs.c.history_id).limit(1)) is None:
        return False
    raise HistoryError(
        f"The history was written by an older airflow-drift than this one, {__version__}. "
        "The next check upgrades it; to do so now, run `airflow-drift history upgrade`."
    )


def upgrade(connection: sa.Connection, schema: str | None, revision: str = "head") -> None:
    """Run the missing migrations. The caller holds the lock, and commits."""
    if is_current(connection, schema):  # another process did it while this one waited for the lock
        return
    # Imported here, so that a check on an up-to-date history starts sooner.
    from alembic import command
    from alembic.config import Config

    if schema is not None and not sa.inspect(connection).has_schema(schema):
        connection.execute(sa.schema.CreateSchema(schema))
    config = Config(attributes={"connection": connection, "schema": schema})
    config.set_main_option("script_location", f"{__name__.rpartition('.')[0]}:{_FOLDER.name}")
    with _ALEMBIC_IN_USE:
        command.upgrade(config, revision)


def _revision(connection: sa.Connection, schema: str | None) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE, schema):
        return None
    version = sa.table(VERSION_TABLE, sa.column("version_num", sa.String), schema=schema)
    revision: str | None = connection.scalar(sa.select(version.c.version_num))
    if revision is not None and revision not in REVISIONS:
        raise UsageError(
            f"The history is at version {revision!r}, newer than the {REVISIONS[-1]!r} that airflow-drift "
            f"{__version__} knows. Upgrade airflow-drift here; the history was left as it is."
        )
    return revision
