"""What differs between the databases that can hold a history. Stored data depends on these types."""

import re
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql
from sqlalchemy.types import TypeEngine

MYSQL = ("mysql", "mariadb")

TABLE_OPTIONS: dict[str, Any] = {f"{name}_engine": "InnoDB" for name in MYSQL}
"""Transactions, whatever the server's default storage engine."""

NEVER_REUSE_IDS: dict[str, Any] = {"sqlite_autoincrement": True}

NAME_INDEX: dict[str, Any] = {"postgresql_using": "spgist"} | {f"{name}_length": 100 for name in MYSQL}
"""An index on text of any length: a plain B-tree refuses a value of a few thousand bytes."""

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Bytes = sa.LargeBinary().with_variant(mysql.MEDIUMBLOB(), *MYSQL)

_ESCAPE = "\N{SYMBOL FOR ESCAPE}"
_UNSTORABLE = re.compile(f"[\0\ud800-\udfff{_ESCAPE}]")
_ESCAPED = re.compile(f"{_ESCAPE}([0-9a-f]{{4}})")


def escape(text: str) -> str:
    if text.isascii() and "\0" not in text:  # far quicker than the search
        return text
    return _UNSTORABLE.sub(_escape_match, text)


def _escape_match(match: re.Match[str]) -> str:
    return f"{_ESCAPE}{ord(match[0]):04x}"


class ExactText(sa.TypeDecorator[str]):
    """Any Python string, compared exactly. NUL and lone surrogates, which SQL text lacks, are escaped."""

    impl = sa.Text
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> TypeEngine[Any]:
        if dialect.name not in MYSQL:
            return sa.Text()
        # The better known utf8mb4_bin would take 'a' and 'a ' for the same name.
        collation = "utf8mb4_nopad_bin" if getattr(dialect, "is_mariadb", False) else "utf8mb4_0900_bin"
        return mysql.LONGTEXT(charset="utf8mb4", collation=collation)

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and escape(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and _ESCAPED.sub(lambda match: chr(int(match[1], 16)), value)


class UtcTime(sa.TypeDecorator[datetime]):
    """An instant, to the microsecond, whatever the session's time zone. A naive time is taken as UTC."""

    impl = sa.DateTime
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> TypeEngine[Any]:
        return mysql.DATETIME(fsp=6) if dialect.name in MYSQL else sa.DateTime(timezone=True)

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        # Rebuilt, because the MySQL drivers do not know Airflow's subclass of datetime.
        utc = _as_utc(value)
        return datetime.combine(utc.date(), utc.time(), UTC if dialect.name == "postgresql" else None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and _as_utc(value)


def _as_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def has_schemas(dialect: sa.Dialect) -> bool:
    return dialect.name != "sqlite"


def read_exactly(connection: sa.Connection) -> None:
    """Undo, for this transaction, a server's settings that round doubles, respell times or fail a sort."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL extra_float_digits = 3")
        connection.exec_driver_sql("SET LOCAL DateStyle = ISO")
    elif connection.dialect.name in MYSQL and not getattr(connection.dialect, "is_mariadb", False):
        # MySQL sorts whole rows, and gives up on long ones. It takes this memory only as it needs it.
        connection.exec_driver_sql(f"SET SESSION sort_buffer_size = {64 << 20}")


def erase_replaced_rows(connection: sa.Connection) -> None:
    """SQLite leaves old content in its file. A server's files are not ours to read or to rewrite."""
    if connection.dialect.name == "sqlite":
        connection.commit()
        for statement in ("VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
            connection.connection.cursor().execute(statement).fetchall()


def copy_grants(connection: sa.Connection, schema: str | None, table: str, quoted_target: str) -> None:
    """Only on PostgreSQL. MySQL's rights are mostly on a whole database, and its tables have no owner."""
    if connection.dialect.name != "postgresql":
        return
    grants = sa.text(
        "SELECT privilege_type, grantee FROM information_schema.table_privileges"
        " WHERE table_schema = COALESCE(:schema, current_schema()) AND table_name = :table"
    )
    for privilege, grantee in connection.execute(grants, {"schema": schema, "table": table}).all():
        role = grantee if grantee == "PUBLIC" else connection.dialect.identifier_preparer.quote(grantee)
        connection.exec_driver_sql(f"GRANT {privilege} ON {quoted_target} TO {role}")


def replace_view(connection: sa.Connection, quoted_name: str, select: str) -> None:
    """Create or redefine a view, keeping its grants and whatever users have built on it."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"DROP VIEW IF EXISTS {quoted_name}")
        connection.exec_driver_sql(f"CREATE VIEW {quoted_name} AS {select}")
    else:
        connection.exec_driver_sql(f"CREATE OR REPLACE VIEW {quoted_name} AS {select}")
