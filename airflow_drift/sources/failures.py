"""From a driver's exception to an error that names the cause and the remedy, and leaks nothing."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches

import sqlalchemy as sa

from airflow_drift.core.monitor import Monitor
from airflow_drift.core.secrecy import MASK, is_secret_name
from airflow_drift.core.specs import Query, Table
from airflow_drift.errors import (
    DriftError,
    MissingSourceError,
    OutageError,
    SourceError,
    did_you_mean,
)
from airflow_drift.sources.backends.base import Backend, Failure
from airflow_drift.sources.secrets import is_shown, scrub
from airflow_drift.sources.statement import Statement


@contextmanager
def translated(
    backend: Backend, source: Table | Query | None = None, monitor: Monitor | None = None
) -> Iterator[None]:
    """Raise a `DriftError` for whatever the driver raises, which is not chained, as it may hold secrets."""
    try:
        yield
    except DriftError:
        raise
    except Exception as error:
        cause = error.orig if isinstance(error, sa.exc.StatementError) else error
        failure = backend.failure(cause) if isinstance(cause, Exception) else None
        if failure is None and cause is error:
            raise
        failure = failure or Failure("refused", type(cause).__name__)  # SQLAlchemy's wrapper quotes the SQL
    else:
        return
    if monitor:
        monitor.raise_if_cancelled()
    raise _explain(backend, failure, source) from None


def _explain(backend: Backend, failure: Failure, source: Table | Query | None) -> DriftError:
    said = scrub(failure.message, backend.secrets, source.redacted() if source else None).rstrip(". ")
    if failure.kind == "outage":
        return OutageError(f"{backend.name} is not available: {said}. Check the database, then try again.")
    if failure.kind == "value":
        opening = re.split(r"""['":]| -?[0-9]""", said)[0].strip()  # the rest may quote a cell
        return SourceError(
            f"{backend.name} met a value that it cannot use: {opening}."
            " Check the source's casts and parameters. The value is not shown, as it may be data."
        )
    # A schema that is missing at the login is a mistake in the connection.
    if failure.kind == "table" or (failure.kind == "schema" and source):
        return MissingSourceError(
            f"{backend.name} has no table or view {_table(backend, failure.name, source)}"
        )
    if failure.kind == "column":
        return SourceError(f"{backend.name} found no column {_column(backend, failure.name, source)}")
    return SourceError(f"{backend.name} refused: {said}. Check the SQL, the connection and its rights.")


def _table(backend: Backend, name: str, source: Table | Query | None) -> str:
    """The missing table's name, and advice."""
    if not source:
        return f"{name!r}."
    if isinstance(source, Table) and name.rpartition(".")[2].lower() in source.name.lower():
        name = source.shown_name
    if not name:
        return "that the query names."
    if re.match(r"(?i)\s*(select|with)\s", name):
        return f"{_shown(name, source, [])} If that is SQL, give it as a Query."
    spelt = {}
    with suppress(Exception), backend.session() as session:  # advice must not hide the error that it is for
        spelt = {table: f"{schema}.{table}" for schema, table in sorted(session.tables())}
    bare = name.rpartition(".")[2]
    advice = did_you_mean(bare, spelt)
    # With its schema if it was given one, or if that is what it lacks.
    by_lower = {table.lower(): table for table in spelt}
    for lower in get_close_matches(bare.lower(), by_lower, n=1, cutoff=0.5):
        nearest = by_lower[lower]
        advice = f" Did you mean {spelt[nearest] if '.' in name or nearest == name else nearest!r}?"
    return _shown(name, source, spelt) + advice


def _column(backend: Backend, name: str, source: Table | Query | None) -> str:
    """The missing column's name, and the nearest in the tables that the source mentions."""
    if not source:
        return f"{name!r}."
    known, sql = [], source.sql if isinstance(source, Query) else f"{source.name} {source.where}"
    with suppress(Exception), backend.session() as session:
        known = [
            column.name
            for parts in session.tables()
            if re.search(rf"(?i)(?<!\w){re.escape(parts[1])}(?!\w)", sql)
            for column in session.describe(Statement(f"SELECT * FROM {session.table(parts)}"))
        ]
    return _shown(name, source, known) + did_you_mean(name.rpartition(".")[2], known)


def _shown(name: str, source: Table | Query, known: Iterable[str]) -> str:
    """A password in the wrong quotes is reported as a name. A slip of a real name is no password."""
    is_slip = get_close_matches(name.rpartition(".")[2].lower(), [real.lower() for real in known], cutoff=0.8)
    if is_shown(name, source.redacted()) or (is_slip and name.isidentifier() and not is_secret_name(name)):
        return f"{name!r}."
    return f"{MASK}, which the source has in quotes."
