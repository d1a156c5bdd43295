"""Many rows at once, in each database's quickest way.

SQLAlchemy's work on each value would take most of the time, so they go as columns, less those that are NULL.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, TypeAlias, TypeVar

import pydantic_core
import sqlalchemy as sa

from airflow_drift.history.sql_types import MYSQL, ExactText, escape

Columns: TypeAlias = dict[str, list[Any]]
"""Equally long, of text, numbers and booleans."""
Batch = TypeVar("Batch")

_SQLITE_VALUES = 999
"""The most that every version takes in one statement."""
_MYSQL_BYTES = 1 << 20
"""A server may refuse a statement of a few megabytes."""


def insert_many(connection: sa.Connection, table: sa.Table, batches: Iterable[Columns]) -> None:
    if connection.dialect.name == "postgresql":
        _run_in_turn(connection.execute, (_insert_from_json(table, batch) for batch in batches))
    elif connection.dialect.name in MYSQL:
        statements = (_inserts_of_literals(connection, table, batch) for batch in batches)
        _run_in_turn(lambda each: list(map(connection.exec_driver_sql, each)), statements)
    else:
        for batch in batches:
            _insert_value_lists(connection, table, _as_stored(table, batch))


def _run_in_turn(run: Callable[[Batch], object], batches: Iterator[Batch]) -> None:
    """The next batch is made ready while the server stores this one."""
    with ThreadPoolExecutor(1, thread_name_prefix="drift") as pool:
        batch = next(batches, None)
        while batch is not None:
            coming = pool.submit(next, batches, None)
            run(batch)
            batch = coming.result()


def _insert_from_json(table: sa.Table, batch: Columns) -> sa.Insert:
    """PostgreSQL's drivers send a statement for each row, so each column goes as one JSON array."""

    def unpacked(name: str, values: list[Any]) -> sa.ColumnElement[Any]:
        array = sa.cast(sa.literal(pydantic_core.to_json(values).decode(), sa.Text), sa.JSON)
        texts = sa.func.json_array_elements_text(array)
        # A cast to a text type would silently cut what is too long for it.
        return texts if _is_text(table.c[name]) else sa.cast(texts, table.c[name].type)

    columns = _as_stored(table, batch)
    return table.insert().from_select(list(columns), sa.select(*map(unpacked, columns, columns.values())))


def _inserts_of_literals(connection: sa.Connection, table: sa.Table, batch: Columns) -> list[str]:
    """MySQL's driver escapes value by value, in Python. Text as hexadecimal needs no escaping in any mode."""

    def literals(name: str, values: list[Any]) -> list[str]:
        if _is_text(table.c[name]):
            return ["NULL" if text is None else f"_utf8mb4 X'{text.encode().hex()}'" for text in values]
        return pydantic_core.to_json(values).decode()[1:-1].split(",")  # JSON spells these as SQL does.

    columns, quote = _as_stored(table, batch), connection.dialect.identifier_preparer.quote
    target = ".".join(map(quote, filter(None, (connection.schema_for_object(table), table.name))))
    head = f"INSERT INTO {target} ({', '.join(map(quote, columns))}) VALUES "
    rows = list(map(",".join, zip(*map(literals, columns, columns.values()), strict=True)))
    step = max(_MYSQL_BYTES // max(map(len, rows)), 1)
    return [f"{head}({'),('.join(rows[start : start + step])})" for start in range(0, len(rows), step)]


def _insert_value_lists(connection: sa.Connection, table: sa.Table, columns: Columns) -> None:
    names = ", ".join(map(connection.dialect.identifier_preparer.quote, columns))
    values = tuple(chain.from_iterable(zip(*columns.values(), strict=True)))
    row = f"({', '.join('?' * len(columns))})"
    step = _SQLITE_VALUES // len(columns) * len(columns)
    for start in range(0, len(values), step):
        part = values[start : start + step]
        rows = ", ".join([row] * (len(part) // len(columns)))
        connection.exec_driver_sql(f"INSERT INTO {table.name} ({names}) VALUES {rows}", part)


def _as_stored(table: sa.Table, batch: Columns) -> Columns:
    def stored(column: sa.Column[Any], values: list[Any]) -> list[Any]:
        if isinstance(column.type, sa.Boolean):
            return [value if value is None else int(value) for value in values]
        if _is_text(column) and escape(text := "".join(filter(None, values))) != text:
            return [value and escape(value) for value in values]
        return values

    return {
        name: stored(table.c[name], values)
        for name, values in batch.items()
        if values[0] is not None or values.count(None) < len(values)
    }


def _is_text(column: sa.Column[Any]) -> bool:
    return isinstance(column.type, ExactText | sa.String)
