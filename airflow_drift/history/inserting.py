"""Many rows at once, in each database's quickest way.

SQLAlchemy's work on each value would take most of the time, so they go as columns, less those that are NULL.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain, groupby
from operator import itemgetter
from types import SimpleNamespace
from typing import Any, TypeAlias

import pydantic_core
import sqlalchemy as sa

from airflow_drift.history.sql_types import MYSQL, ExactText, escape

Columns: TypeAlias = dict[str, list[Any]]
"""Equally long, of text, numbers and booleans."""

_SQLITE_VALUES = 999
"""The most that every version takes in one statement."""
STATEMENT_BYTES = 1 << 20
"""A server may refuse a statement of a few megabytes."""
_COPY_NULL = r"\N"
_COPY_ESCAPES = str.maketrans({"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"})


def insert_many(connection: sa.Connection, table: sa.Table, batches: Iterable[Columns]) -> None:
    if connection.dialect.name == "postgresql":
        copies = (_text_to_copy(connection, table, batch) for batch in batches)
        for statement, alike in groupby(copies, key=itemgetter(0)):
            _copy(connection, statement, (rows for _, rows in alike))
    elif connection.dialect.name in MYSQL:
        _run_in_turn(connection, (_inserts_of_literals(connection, table, batch) for batch in batches))
    else:
        for batch in batches:
            _insert_value_lists(connection, table, _as_stored(table, batch))


def _run_in_turn(connection: sa.Connection, batches: Iterator[list[str]]) -> None:
    """The next batch is made ready while the server stores this one."""
    with ThreadPoolExecutor(1, thread_name_prefix="drift") as pool:
        batch = next(batches, None)
        while batch is not None:
            coming = pool.submit(next, batches, None)
            for statement in batch:
                connection.exec_driver_sql(statement)
            batch = coming.result()


def _text_to_copy(connection: sa.Connection, table: sa.Table, batch: Columns) -> tuple[str, str]:
    """PostgreSQL's COPY statement, and the rows for it."""
    columns = _as_stored(table, batch)
    rows = map("\t".join, _spelt_rows(table, columns, _copy_texts, _COPY_NULL))
    # The drivers read no parameters in this statement, so a percent sign is not doubled.
    return f"COPY {_target(connection, table, columns).replace('%%', '%')} FROM STDIN", "\n".join(rows) + "\n"


def _copy_texts(texts: list[Any]) -> list[str]:
    whole = "".join(filter(None, texts))
    if any(chr(special) in whole for special in _COPY_ESCAPES):
        texts = [text and text.translate(_COPY_ESCAPES) for text in texts]
    return [_COPY_NULL if text is None else text for text in texts]


def _copy(connection: sa.Connection, statement: str, texts: Iterator[str]) -> None:
    """The server stores each text while the next is made."""
    with closing(connection.connection.cursor()) as cursor:
        if connection.dialect.driver == "psycopg2":
            cursor.copy_expert(statement, SimpleNamespace(read=lambda _: next(texts, "")))
            return
        with cursor.copy(statement) as copy:
            for text in texts:
                copy.write(text)


def _inserts_of_literals(connection: sa.Connection, table: sa.Table, batch: Columns) -> list[str]:
    columns = _as_stored(table, batch)
    head = f"INSERT INTO {_target(connection, table, columns)} VALUES "
    rows = list(map(",".join, _spelt_rows(table, columns, _hexadecimal_texts, "NULL")))
    step = max(STATEMENT_BYTES // max(map(len, rows)), 1)
    return [f"{head}({'),('.join(rows[start : start + step])})" for start in range(0, len(rows), step)]


def _hexadecimal_texts(texts: list[Any]) -> list[str]:
    """MySQL's driver escapes value by value, in Python. Text as hexadecimal needs no escaping in any mode."""
    return ["NULL" if text is None else f"_utf8mb4 X'{text.encode().hex()}'" for text in texts]


def _insert_value_lists(connection: sa.Connection, table: sa.Table, columns: Columns) -> None:
    head = f"INSERT INTO {_target(connection, table, columns)} VALUES "
    values = tuple(chain.from_iterable(zip(*columns.values(), strict=True)))
    row = f"({', '.join('?' * len(columns))})"
    step = _SQLITE_VALUES // len(columns) * len(columns)
    for start in range(0, len(values), step):
        part = values[start : start + step]
        rows = ", ".join([row] * (len(part) // len(columns)))
        connection.exec_driver_sql(head + rows, part)


def _target(connection: sa.Connection, table: sa.Table, names: Iterable[str]) -> str:
    quote = connection.dialect.identifier_preparer.quote
    qualified = ".".join(map(quote, filter(None, (connection.schema_for_object(table), table.name))))
    return f"{qualified} ({', '.join(map(quote, names))})"


def _spelt_rows(
    table: sa.Table, columns: Columns, spell_texts: Callable[[list[Any]], list[str]], null: str
) -> Iterator[tuple[str, ...]]:
    spelt = (
        spell_texts(values) if _is_text(table.c[name]) else _spelt_numbers(values, null)
        for name, values in columns.items()
    )
    return zip(*spelt, strict=True)


def _spelt_numbers(values: list[Any], null: str) -> list[str]:
    """JSON spells them as SQL does, and far quicker than `repr`."""
    return pydantic_core.to_json(values).decode()[1:-1].replace("null", null).split(",")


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
