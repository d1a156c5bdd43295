"""Writing test tables, the same way to every database."""

import io
import math
import sqlite3
import tempfile
from contextlib import closing, contextmanager

import duckdb
import pandas as pd
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pymysql
import pytest
import sqlalchemy as sa
import trino

from airflow_drift import File, Query
from airflow_drift.sources.database import Database
from airflow_drift.sources.files import Files
from airflow_drift.sources.statement import name_parts
from tests.support.servers import connect_to_snowflake
from tests.support.spark import run_on_spark, write_to_spark

# By Arrow type, then in the order of `_NAMES`.
_NAMES = ("sqlite", "postgres", "mysql", "trino")
_TYPES = {
    pa.types.is_boolean: ("BOOLEAN", "boolean", "BOOLEAN", "boolean"),
    pa.types.is_integer: ("INTEGER", "bigint", "BIGINT", "bigint"),
    pa.types.is_float32: ("REAL", "real", "FLOAT", "real"),
    pa.types.is_floating: ("REAL", "double precision", "DOUBLE", "double"),
    pa.types.is_decimal: ("NUMERIC", "numeric", "DECIMAL(38, 10)", "decimal(38, 10)"),
    pa.types.is_date: ("DATE", "date", "DATE", "date"),
    pa.types.is_timestamp: ("TIMESTAMP", "timestamp", "DATETIME(6)", "timestamp(6)"),
    pa.types.is_binary: ("BLOB", "bytea", "BLOB", "varbinary"),
    lambda _: True: ("TEXT", "text", "TEXT", "varchar"),
}


class SampleDatabase:
    """An empty database to put tables in. `name` is its kind; parquet and s3 are folders of files."""

    def __init__(self, name, url):
        self.name = name = "mysql" if name == "mariadb" else name
        self.url = url
        self.has_infinities = name != "mysql"
        self.pushes_down = name in ("postgres", "duckdb", "trino", "spark")

    def quote(self, name):
        mark = "`" if self.name in ("mysql", "spark") else '"'
        return mark + name.replace(mark, mark * 2) + mark

    def execute(self, sql):
        """Run and commit one statement, exactly as written, and return its rows."""
        if self.name == "spark":
            return run_on_spark(self.url, sql)
        with self._connect() as connection:
            cursor = connection.cursor()
            cursor.execute(sql)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def write(self, table_name, data):
        """Create or replace a table from a DataFrame or an Arrow table.

        In a DataFrame NaN means NULL. In an Arrow table it stays NaN where the database has it, and is NULL
        elsewhere. MySQL has no infinities, and Trino puts column names in lower case.
        """
        table = pa.Table.from_pandas(data, preserve_index=False) if isinstance(data, pd.DataFrame) else data
        if isinstance(self.url, Folder):
            pq.write_table(table, content := io.BytesIO())
            self.url.put(f"{table_name}.parquet", content.getvalue())
            return
        if self.name == "snowflake":
            self._write_snowflake(table_name, table)
            return
        name = self.quote(table_name)
        if self.name == "spark":
            write_to_spark(self.url, name, table)
            return
        self.execute(f"DROP TABLE IF EXISTS {name}")
        with self._connect() as connection:
            if self.name == "duckdb":
                columns = [
                    column.cast(pa.string()) if column.type == pa.null() else column for column in table
                ]
                connection.register("incoming", pa.table(columns, names=table.column_names))
                connection.execute(f"CREATE TABLE {name} AS SELECT * FROM incoming")
                return
            types = [self._sql_type(field.type) for field in table.schema]
            columns = ", ".join(
                f"{self.quote(column)} {kind}" for column, kind in zip(table.column_names, types, strict=True)
            )
            cursor = connection.cursor()
            cursor.execute(f"CREATE TABLE {name} ({columns})")
            if table.num_rows:
                getattr(self, f"_insert_{self.name}")(cursor, name, table, types)

    def _write_snowflake(self, table_name, table):
        """The emulator is DuckDB inside, so it loads a file much sooner than rows."""
        columns = [column.cast(_in_snowflake(column.type)) for column in table]
        with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
            pq.write_table(pa.table(columns, names=table.column_names), file.name)
            rows = f"SELECT * FROM read_parquet('{file.name}')"
            self.execute(f"CREATE OR REPLACE TABLE {self.quote(table_name)} AS {rows}")

    def _sql_type(self, arrow_type):
        if pa.types.is_dictionary(arrow_type):
            arrow_type = arrow_type.value_type
        return next(names for matches, names in _TYPES.items() if matches(arrow_type))[
            _NAMES.index(self.name)
        ]

    def _insert_sqlite(self, cursor, name, table, types):
        as_text = ("NUMERIC", "DATE", "TIMESTAMP")
        columns = [
            column.cast(pa.string()) if kind in as_text else column
            for column, kind in zip(table, types, strict=True)
        ]
        cursor.execute("BEGIN")
        cursor.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(types))})", _rows(columns))
        cursor.execute("COMMIT")

    def _insert_postgres(self, cursor, name, table, types):
        with cursor.copy(f"COPY {name} FROM STDIN") as copy:
            for row in _rows(table):
                copy.write_row(row)

    def _insert_mysql(self, cursor, name, table, types):
        rows = [[None if value != value else value for value in row] for row in _rows(table)]
        cursor.executemany(
            f"INSERT INTO {name.replace('%', '%%')} VALUES ({', '.join(['%s'] * len(types))})", rows
        )

    def _insert_trino(self, cursor, name, table, types):
        # Trino plans a long VALUES list very slowly, so the rows travel as one string that it splits.
        casts = ", ".join(
            f"from_hex(nullif(cells[{i}], chr(29)))"
            if kind == "varbinary"
            else f"CAST(nullif(cells[{i}], chr(29)) AS {kind})"
            for i, kind in enumerate(types, 1)
        )
        lines = ["\x1f".join(map(_trino_cell, row)) for row in _rows(table)]
        step = max(1, 20_000_000 // max(map(len, ["-", *lines])))
        for start in range(0, len(lines), step):
            text = "\x1e".join(lines[start : start + step]).replace("'", "''")
            rows = f"SELECT split(line, chr(31)) AS cells FROM UNNEST(split('{text}', chr(30))) AS t(line)"
            cursor.execute(f"INSERT INTO {name} SELECT {casts} FROM ({rows})").fetchall()

    @contextmanager
    def _connect(self):
        url = sa.make_url(self.url)
        address = {"host": url.host, "port": url.port, "user": url.username}
        connect = {
            "sqlite": lambda: sqlite3.connect(url.database, isolation_level=None, timeout=60),
            "duckdb": lambda: duckdb.connect(url.database),
            "postgres": lambda: psycopg.connect(**address, dbname=url.database, autocommit=True),
            "mysql": lambda: pymysql.connect(**address, database=url.database, autocommit=True),
            "snowflake": lambda: connect_to_snowflake(
                url.port, database=url.database.split("/")[0], schema="public"
            ),
            "trino": lambda: trino.dbapi.connect(
                **address, catalog="memory", schema=url.database.split("/")[1]
            ),
        }[self.name]
        with closing(connect()) as connection:
            yield connection


class Folder(Database):
    """Stands where a database's URL would, and reads each table from the Parquet file of its name."""

    def __init__(self, root, put, conn_id=None):
        self.root, self.put, self.conn_id, self._files = root, put, conn_id, Files()

    def open(self, source, monitor):
        if isinstance(source, Query):
            pytest.skip("A file takes no query.")
        path = f"{self.root}/{'.'.join(name_parts(source.name))}.parquet"
        return self._files.open(File(path, self.conn_id, source.where, source.params), monitor)

    def close(self):
        pass


def _in_snowflake(kind):
    """It has one type of float, of integer and of timestamp."""
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    if pa.types.is_signed_integer(kind):
        return pa.int64()
    return {pa.null(): pa.string(), pa.float32(): pa.float64()}.get(kind, kind)


def _rows(columns):
    return zip(*(column.to_pylist() for column in columns), strict=True)


def _trino_cell(value):
    if value is None:
        return "\x1d"
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value.hex() if isinstance(value, bytes) else str(value)
