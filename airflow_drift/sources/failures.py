"""From a driver's exception to an error that names the cause and the remedy, and leaks nothing."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches

import sqlalchemy as sa

from airflow_drift.core.monitor import Monitor
from airflow_drift.core.specs import Query, Table
from airflow_drift.errors import (
    DriftError,
    MissingSourceError,
    OutageError,
    SourceError,
    did_you_mean,
)
from airflow_drift.sources.backends.base import Backend, Failure
from airflow_drift.sources.secrets import scrub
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
        cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
        failure = backend.failure(cause) if isinstance(cause, Exception) else None
        if failure is None:
            raise
    else:
        return
    if monitor:
        monitor.raise_if_cancelled()
    raise _explain(backend, failure, source) from None


def _explain(backend: Backend, failure: Failure, source: Table | Query | None) -> DriftError:
    said = scrub(failure.message, backend.secrets).rstrip(". ")
    if failure.kind == "outage":
        return OutageError(f"{backend.name} is not available: {said}. Check the database, then try again.")
    if failure.kind == "value":
        opening = re.split(r"""['":]| -?[0-9]""", said)[0].strip()  # the rest may quote a cell
        return SourceError(
            f"{backend.name} met a value that it cannot use: {opening}."
            " Check the source's casts and parameters. The value is not shown, as it may be data."
        )
    if failure.kind == "table":
        name = failure.name
        if isinstance(source, Table) and name.rpartition(".")[2].lower() in source.name.lower():
            name = source.name
        advice = _nearest_table(backend, name) if source else ""
        if re.match(r"(?i)\s*(select|with)\s", name):
            advice = " If that is SQL, give it as a Query."
        return MissingSourceError(f"{backend.name} has no table or view {name!r}.{advice}")
    if failure.kind == "column":
        advice = _nearest_column(backend, failure.name, source) if source else ""
        return SourceError(f"{backend.name} found no column {failure.name!r}.{advice}")
    return SourceError(f"{backend.name} refused: {said}. Check the SQL, the connection and its rights.")


def _nearest_table(backend: Backend, name: str) -> str:
    with suppress(Exception), backend.session() as session:  # advice must not hide the error that it is for
        # With its schema if it was given one, or if that is what it lacks.
        spelt = {table: f"{schema}.{table}" for schema, table in sorted(session.tables())}
        bare = name.rpartition(".")[2]
        if nearest := get_close_matches(bare, spelt, n=1, cutoff=0.5):
            return f" Did you mean {spelt[nearest[0]] if '.' in name or nearest == [name] else nearest[0]!r}?"
        return did_you_mean(bare, spelt)
    return ""


def _nearest_column(backend: Backend, name: str, source: Table | Query) -> str:
    """Look among the columns of the tables that the source mentions."""
    with suppress(Exception), backend.session() as session:
        known = [
            column.name
            for parts in session.tables()
            if re.search(rf"(?i)(?<!\w){re.escape(parts[1])}(?!\w)", str(source))
            for column in session.describe(Statement(f"SELECT * FROM {'.'.join(map(backend.quote, parts))}"))
        ]
        return did_you_mean(name.rpartition(".")[2], known)
    return ""
