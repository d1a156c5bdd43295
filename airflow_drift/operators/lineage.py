"""What a check read and found, for OpenLineage. Only that provider's listener leads here."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from airflow.providers.openlineage.extractors import OperatorLineage
from airflow.providers.openlineage.sqlparser import DatabaseInfo, SQLParser
from airflow.sdk import BaseHook
from openlineage.client.event_v2 import InputDataset
from openlineage.client.facet_v2 import data_quality_assertions_dataset as quality
from openlineage.common.sql import parse

from airflow_drift.core.findings import WARNING_STATUSES, WORST_FIRST, Run
from airflow_drift.core.specs import File, Query, Table, as_source
from airflow_drift.errors import DriftError

MAX_ASSERTIONS = 1000
"""An event must stay small. Those that failed come first."""

Side = tuple[str | None, Any]
"""A connection's id, and a source in it."""


def lineage_of(train: Side, test: Side, run: Run | None) -> OperatorLineage[Any, Any]:
    tested = _datasets(*test)
    inputs: dict[tuple[str, str], list[quality.Assertion] | None] = dict.fromkeys(
        [*_datasets(*train), *tested]
    )
    if run and run.verdict != "error":
        # What was found in a join is true of none of its tables, so it goes under the check's name.
        inputs[tested[0] if len(tested) == 1 else ("airflow-drift", run.check_name)] = _assertions(run)
    return OperatorLineage(
        inputs=[
            InputDataset(
                namespace,
                name,
                {"dataQualityAssertions": quality.DataQualityAssertionsDatasetFacet(found)} if found else {},
            )
            for (namespace, name), found in inputs.items()
        ]
    )


def _assertions(run: Run) -> list[quality.Assertion]:
    """One for each column and measure that was judged, by its worst segment. They hold no value."""
    judged = [each for each in run.findings if each.status in {"pass", "block", *WARNING_STATUSES}]
    worst: dict[tuple[str | None, str], quality.Assertion] = {}
    for finding in sorted(judged, key=lambda each: WORST_FIRST.index(each.status)):
        assertion = quality.Assertion(
            assertion=finding.measure,
            success=finding.status == "pass",
            column=finding.feature,
            severity="warn" if finding.status in WARNING_STATUSES else "error",
        )
        worst.setdefault((finding.feature, finding.measure), assertion)
    return list(worst.values())[:MAX_ASSERTIONS]


def _datasets(conn_id: str | None, source: Any) -> list[tuple[str, str]]:
    """The namespace and name of each table, as the SQL operators that fill it would give them."""
    try:
        source = as_source(source)
    except DriftError:  # there is none, or it is a DataFrame
        return []
    if isinstance(source, File):
        place = urlsplit(source.shown_name)
        return [
            (f"{place.scheme}://{place.netloc}", place.path[1:]) if place.netloc else ("file", place.path)
        ]
    if not conn_id or not isinstance(source, Table | Query):
        return []
    database, dialect, schema = _describe(conn_id)
    names = []
    for parts in _tables(source, dialect):
        defaults = [part for part in (database.database, schema) if part]
        name = ".".join([*defaults[: max(0, len(defaults) + 1 - len(parts))], *parts])
        names.append(name.upper() if database.is_uppercase_names else name)
    return [(SQLParser.create_namespace(database), name) for name in dict.fromkeys(names)]


def _describe(conn_id: str) -> tuple[DatabaseInfo, str, str | None]:
    """The database, its dialect and its default schema: from its hook, if there is one that knows."""
    connection = BaseHook.get_connection(conn_id)
    with suppress(Exception):
        hook = BaseHook.get_hook(conn_id)
        if database := hook.get_openlineage_database_info(connection):
            dialect = hook.get_openlineage_database_dialect(connection)
            return database, dialect, hook.get_openlineage_default_schema()
    # Without whatever a host that is written as a URL may carry.
    host = (connection.host or "").rpartition("@")[2].partition("?")[0]
    authority = f"{host}:{connection.port}" if connection.port else host
    return DatabaseInfo(str(connection.conn_type), authority, connection.schema), "generic", None


def _tables(source: Table | Query, dialect: str) -> list[list[str]]:
    if isinstance(source, Table):
        return [[part.strip('"`') for part in source.shown_name.split(".")]]
    with suppress(Exception):  # the parser's message would quote the SQL, secrets and all
        found = parse(source.sql, dialect=dialect).in_tables
        return [[part for part in (each.database, each.schema, each.name) if part] for each in found]
    return []
