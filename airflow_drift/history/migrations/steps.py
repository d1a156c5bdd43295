"""What migrations are made of. Each step is safe to repeat, and lands in the history's schema."""

import re
from typing import Any

import sqlalchemy as sa
from alembic import op

from airflow_drift.history import sql_types


def create_table(table: sa.Table) -> None:
    table.create(op.get_bind(), checkfirst=True)
    for index in sorted(table.indexes, key=lambda index: str(index.name)):
        index.create(op.get_bind(), checkfirst=True)


def add_column(table: str, column: sa.Column[Any]) -> None:
    schema = op.get_context().version_table_schema
    if column.name not in {each["name"] for each in sa.inspect(op.get_bind()).get_columns(table, schema)}:
        op.add_column(table, column, schema=schema)


def drop_foreign_key(table: str, to: str) -> None:
    schema = op.get_context().version_table_schema
    for key in sa.inspect(op.get_bind()).get_foreign_keys(table, schema):
        if key["name"] and key["referred_table"] == to:
            op.drop_constraint(key["name"], table, "foreignkey", schema=schema)


def grant_as_on_runs(table: sa.Table) -> None:
    """Let whoever may read or store runs do the same with a new table."""
    quoted = op.get_bind().dialect.identifier_preparer.format_table(table, use_schema=False)
    sql_types.copy_grants(
        op.get_bind(), op.get_context().version_table_schema, "drift_runs", _in_schema(quoted)
    )


def execute(statement: str, **values: object) -> "sa.Result[*tuple[Any, ...]]":
    # A schema's name may hold a colon, which would read as a parameter.
    pieces = re.split(r"(\bdrift_\w+)", statement)
    pieces[1::2] = [_in_schema(table).replace(":", r"\:") for table in pieces[1::2]]
    return op.get_bind().execute(sa.text("".join(pieces).replace("%%", "%")), values)


def varchar(text: str, length: int) -> str:
    """A constant for a view. PostgreSQL refuses a new definition that changes a column's length."""
    return (
        f"CAST('{text}' AS VARCHAR({length}))" if op.get_bind().dialect.name == "postgresql" else f"'{text}'"
    )


def replace_view(name: str, select: str) -> None:
    """Define a view. To redefine one, keep its columns in place and add new ones at the end."""
    sql_types.replace_view(op.get_bind(), _in_schema(name), _in_schema(select))


def runs_to_refer_to() -> sa.MetaData:
    """Metadata for a new table with a foreign key to the runs."""
    metadata = sa.MetaData()
    sa.Table("drift_runs", metadata, sa.Column("history_id", sql_types.Id))
    return metadata


def _in_schema(sql: str) -> str:
    """Qualify each of the history's tables, all of which start with `drift_`."""
    schema = op.get_context().version_table_schema
    if schema is None:
        return sql
    prefix = op.get_bind().dialect.identifier_preparer.quote_schema(schema)
    return re.sub(r"\bdrift_\w+", lambda table: f"{prefix}.{table[0]}", sql)
