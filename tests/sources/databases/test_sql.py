"""Sources as users write them, and the errors that their mistakes earn."""

from datetime import UTC, date, datetime

import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy as sa

from airflow_drift import Query, Table, compare
from airflow_drift.core.monitor import Monitor
from airflow_drift.errors import MissingSourceError, SourceError, UsageError
from airflow_drift.history import History
from airflow_drift.profiles.requests import CountsOf, OverlapOf, ProfileOf
from airflow_drift.sources.database import Database
from tests.support.databases_engines import engine_on, every_engine, on, read
from tests.support.stream import ask

ODD_NAMES = [
    "a b",
    "a.b",
    'a"b',
    "a`b",
    "a'b",
    "50%",
    "%s",
    ":x",
    "a?",
    "é",
    "default",
    "{0}",
    "g",
    "x0",
    "c1",
]


@pytest.fixture
def sales(database):
    days = [date(2024, 1, day) for day in (1, 2, 3)]
    notes = ["at 10:30, :d", "100% it's \\", "x'; DROP TABLE sales; --"]
    database.write("sales", pa.table({"id": [1, 2, 3], "day": days, "note": notes}))
    return database


def ids(database, source):
    return sorted(read(database.url, source)["id"])


def test_parameters(sales):
    assert ids(sales, Table("sales", "day < :d AND id >= :n", {"d": "2024-01-03", "n": "2"})) == [2]
    assert ids(sales, Table("sales", "day = :d OR id = :n", {"d": date(2024, 1, 1), "n": 3})) == [1, 3]
    assert ids(sales, Table("sales", "id IN :ids AND id > 1-:n", {"ids": ["1", "3"], "n": -1})) == [3]
    notes = ["100% it's \\", "x'; DROP TABLE sales; --"]
    assert ids(sales, Table("sales", "note IN :notes", {"notes": notes})) == [2, 3]


def test_colons_percent_signs_and_comments_stay_as_written(sales):
    sql = """\ufeff-- don't :bind this; or this
        WITH recent AS (SELECT * FROM sales /* :nor; this? */ WHERE id % 5 < :n)
        SELECT id FROM recent WHERE note = 'at 10:30, :d' OR note LIKE '100%' ; -- the end"""
    assert ids(sales, Query(sql, {"n": 9})) == [1, 2]
    assert ids(sales, Table("sales", "id = 1 -- only the first")) == [1]


@on("postgres", "duckdb")
def test_casts_slices_and_dollar_quotes(sales):
    sql = "SELECT ((ARRAY[id, 9])[1:id])[1]::int AS id FROM sales WHERE day = :d::date AND note <> $$:no; '$$"
    assert ids(sales, Query(sql, {"d": "2024-01-02"})) == [2]


@every_engine
def test_odd_names(database, choice):
    table = "My_Table" if database.name == "spark" else "My 100%.Table"  # its catalog takes no other
    database.write(table, pa.table({name: [i] for i, name in enumerate(ODD_NAMES)}))
    with engine_on(database.url, choice, test=f'"{table}"') as engine:
        columns = ask(engine, ProfileOf("test", segments=("{0}",))).columns
    assert [(name, column.numbers.mean) for name, column in columns.items()] == [
        (name, i) for i, name in enumerate(ODD_NAMES)
    ]


@on("postgres")
def test_a_table_name_is_taken_as_written_or_else_as_sql_would(sales):
    assert ids(sales, Table("Public.Sales")) == [1, 2, 3]
    sales.write("Sales", pd.DataFrame({"id": [7]}))
    assert ids(sales, Table("public.Sales")) == [7]


def test_mistakes_are_named(sales):
    with pytest.raises(MissingSourceError, match=r"no table or view 'sails'\. Did you mean 'sales'"):
        read(sales.url, "sails")
    with pytest.raises(MissingSourceError, match=r"(?i)sails'. Did you mean '.*sales'"):
        read(sales.url, Query("SELECT * FROM sails"))
    with pytest.raises(MissingSourceError, match=r"'nowhere\.sales'. Did you mean '\w+\.sales'"):
        read(sales.url, "nowhere.sales")
    with pytest.raises(SourceError, match=r"no column 'notes'\. Did you mean 'note'"):
        read(sales.url, Table("sales", f"{sales.quote('notes')} = 'x'"))
    if sales.name != "snowflake":  # its emulator renames the second
        with pytest.raises(SourceError, match="more than one column named 'id'"):
            read(sales.url, Query("SELECT a.id, b.id FROM sales a JOIN sales b ON a.id = b.id"))
    with pytest.raises(SourceError) as raised:
        read(sales.url, Table("sales", "id = = 1"))
    assert (raised.type, raised.value.retryable) == (SourceError, False)


@on("sqlite")
@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        (Table("sales", "\"notes\" <> 'x'"), SourceError, "no column 'notes'"),
        (Table("sales", "id = :idd", {"id": 1}), UsageError, "uses :idd.*Did you mean 'id'"),
        (Table("sales", "day = ':d'", {"d": "2024-01-01"}), UsageError, ":d without quotes"),
        (Table("sales", "id IN :ids", {"ids": []}), UsageError, "empty list"),
        (Table("sales", "id = :id", {"id": {"a": 1}}), UsageError, ":id is a dict"),
        (Table("sales."), UsageError, "not a table name"),
        (Table("select * from sales"), MissingSourceError, "give it as a Query"),
        (Query(" "), UsageError, "needs a table name or a query"),
    ],
)
def test_malformed_sources(sales, source, error, message):
    with pytest.raises(error, match=message):
        read(sales.url, source)


def test_a_source_cannot_write(sales):
    attempts = [
        "DELETE FROM sales",
        "SELECT 1; DELETE FROM sales",
        "WITH d AS (DELETE FROM sales RETURNING id) SELECT * FROM d",
    ]
    if sales.name == "postgres":
        sales.execute("CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM sales RETURNING 1' LANGUAGE sql")
    if sales.name == "mysql":
        sales.execute("CREATE FUNCTION wipe() RETURNS int BEGIN DELETE FROM sales; RETURN 1; END")
    for sql in [*attempts, "SELECT wipe() AS id"]:
        with pytest.raises((SourceError, UsageError)):
            read(sales.url, Query(sql))
    assert ids(sales, "sales") == [1, 2, 3]


@on("postgres", "duckdb", "trino", "spark")
def test_an_error_does_not_quote_a_cell(database):
    database.write("t", pd.DataFrame({"s": ["1", "ann@example.com"]}))
    with pytest.raises(SourceError, match="met a value that it cannot use") as raised:
        read(database.url, Query("SELECT CAST(s AS integer) AS n FROM t"))
    assert "ann" not in str(raised.value).replace("cannot", "").replace("Cannot", "")
    assert raised.value.__suppress_context__


def test_what_a_sensor_asks(sales):
    database, monitor = Database(sales.url), Monitor()
    assert [database.count_rows(Table("sales"), monitor, at_most) for at_most in (2, 10)] == [2, 3]


@pytest.mark.parametrize("scheme", ["sqlite", "duckdb"])
def test_a_mistyped_path_creates_no_file(tmp_path, scheme):
    (tmp_path / "sales.db").touch()
    with pytest.raises(MissingSourceError, match=r"Did you mean 'sales\.db'"):
        read(f"{scheme}:///{tmp_path}/sails.db", "t")
    assert [path.name for path in tmp_path.iterdir()] == ["sales.db"]


TYPES = {
    "postgres": {
        "CAST(1.5 AS numeric(6, 2))": ("float", 1.5),
        "CAST(7 AS numeric(9))": ("integer", 7),
        "CAST('NaN' AS numeric(9))": ("integer", None),
        "CAST(2.5 AS money)": ("float", 2.5),
        "CAST(3 AS information_schema.cardinal_number)": ("integer", 3),
        "CAST('a' AS char(3))": ("text", "a"),
        "CAST('ok' AS mood)": ("text", "ok"),
        "CAST(md5('') AS uuid)": ("text", "d41d8cd9-8f00-b204-e980-0998ecf8427e"),
        "CAST('infinity' AS date)": ("time", date(9999, 12, 31)),
        "CAST('-infinity' AS timestamptz)": ("time", datetime(1, 1, 1, tzinfo=UTC)),
        "interval '1 day'": ("float", 86_400),
        "CAST('{}' AS json)": ("other", 1),
        "ARRAY[1.5]": ("other", [1.5]),
        "NULL": ("text", None),
    },
    "duckdb": {
        "1.5": ("float", 1.5),
        "CAST(7 AS decimal(9))": ("integer", 7),
        "CAST(7 AS hugeint)": ("float", 7.0),
        "CAST(18446744073709551615 AS ubigint)": ("integer", 2**64 - 1),
        "CAST('ok' AS enum('ok'))": ("text", "ok"),
        "CAST(md5('') AS uuid)": ("text", "d41d8cd9-8f00-b204-e980-0998ecf8427e"),
        "timestamptz '2024-01-01 02:00+02'": ("time", datetime(2024, 1, 1, tzinfo=UTC)),
        "{'a':1}": ("other", 1),
        "[date '2024-01-01']": ("other", 1),
    },
    "mysql": {
        "1.5": ("float", 1.5),
        "18446744073709551615": ("integer", 2**64 - 1),
        "CAST(7 AS decimal(9))": ("integer", 7),
        "CAST('0000-00-00' AS date)": ("time", None),
        "CAST('10:30' AS time)": ("time", "10:30:00"),
        "CONVERT('é' USING latin1)": ("text", "é"),
        "'it\\'s :x'": ("text", "it's :x"),
        "x'ff'": ("other", 1),
    },
    "trino": {
        "1.5": ("float", 1.5),
        "CAST(7 AS decimal(9))": ("integer", 7),
        "CAST('a' AS char(3))": ("text", "a"),
        "timestamp '2024-01-01 02:00:00 +02:00'": ("time", datetime.fromisoformat("2024-01-01")),
        "interval '1' day": ("float", 86_400),
        "ARRAY[1]": ("other", [1]),
        "NULL": ("text", None),
    },
    "spark": {
        "1.5": ("float", 1.5),
        "CAST(7 AS decimal(9))": ("integer", 7),
        "-128Y": ("integer", -128),
        "'It\\'s :x' COLLATE UTF8_LCASE": ("text", "It's :x"),
        "' AS varchar)'": ("text", " AS varchar)"),
        "timestamp '2024-01-01 02:00:00 +02:00'": ("time", datetime.fromisoformat("2024-01-01")),
        "interval '1' day": ("float", 86_400),
        "interval '1' month": ("time", "INTERVAL '1' MONTH"),
        "array(1)": ("other", [1]),
        "map('a', 1)": ("other", 1),
        "NULL": ("text", None),
    },
}


@on(*TYPES)
def test_each_databases_own_types(database):
    if database.name == "postgres":
        database.execute("CREATE TYPE mood AS ENUM ('ok')")
    types = TYPES[database.name]
    source = Query("SELECT " + ", ".join(f"{sql} AS v{i}" for i, sql in enumerate(types)))

    with Database(database.url).open(source, Monitor()) as reader:
        kinds = [column.type for column in reader.columns]
    values = [column[0] for column in read(database.url, source).values()]

    assert dict(zip(types, zip(kinds, values, strict=True), strict=True)) == types
    for choice in ("stream", "pushdown")[: 1 + database.pushes_down]:
        with engine_on(database.url, choice, train=source, test=source) as engine:
            columns = ask(engine, ProfileOf("test")).columns
            assert (
                ask(engine, OverlapOf([name for name in columns if columns[name].type != "other"])).shared
                == 1
            )
        assert [column.missing for column in columns.values()] == [value is None for value in values]


@on("postgres")
def test_numbers_that_travel_in_one_cell_come_back_whole(database):
    database.execute("CREATE TABLE t (a float8, s text, b real, c int, d smallint, e bigint)")
    database.execute("INSERT INTO t VALUES ('-inf', 'x', 0.5, -2147483648, NULL, 9007199254740993)")
    database.execute("INSERT INTO t VALUES (0.1, NULL, 2, NULL, 7, NULL)")

    assert list(zip(*read(database.url, "t").values(), strict=True)) == database.execute("SELECT * FROM t")


@on("sqlite")
def test_sqlite_values_keep_their_own_types(database):
    database.execute("CREATE TABLE t (x INTEGER)")
    database.execute("INSERT INTO t VALUES (1), ('a'), (2.5), (NULL)")
    assert read(database.url, "t")["x"] == [
        {"number": 1.0, "text": None},
        {"number": None, "text": "a"},
        {"number": 2.5, "text": None},
        None,
    ]


def test_a_sqlite_engine_in_memory_is_read_and_left_writable():
    engine = sa.create_engine("sqlite://")
    pd.DataFrame({"x": range(200)}).to_sql("t", engine, index=False)

    report = compare(Table("t", "x % 2 = 0"), Table("t", "x % 2 = 1"), db=engine)

    assert (report.train_rows, report.test_rows) == (100, 100)
    assert pd.DataFrame({"x": [1]}).to_sql("u", engine) == 1


@on("sqlite")
@pytest.mark.parametrize("declared", ["DATE", "TIMESTAMP", "JSON"])
def test_blanks_are_missing_in_sqlite_whatever_the_declared_type(database, declared):
    blanks = ["", "  ", "NA", " N/A ", "n/a", "NaN", "nan", "NULL", "null", "None", "\\N"]
    for table, values in {"train": ["2024-01-31"] * len(blanks), "test": blanks}.items():
        rows = ", ".join(f"({i}, '{value}')" for i, value in enumerate(values * 20))
        database.execute(f"CREATE TABLE {table} (i INTEGER, x {declared})")
        database.execute(f"INSERT INTO {table} VALUES {rows}")

    report = compare("train", "test", db=database.url)

    (missing,) = (f for f in report.findings if (f.feature, f.measure) == ("x", "missing"))
    assert (missing.train_value, missing.test_value, missing.status) == (0, 1, "block")


@on("postgres")
def test_a_composite_is_missing_only_if_it_is_null_itself(database):
    database.execute("CREATE TYPE address AS (street text, flat int)")
    database.execute("CREATE TABLE t (home address)")
    database.execute("INSERT INTO t VALUES (ROW('High Street', NULL)), (NULL)")

    assert read(database.url, "t")["home"] == [1, None]


@pytest.mark.slow
def test_a_postgres_database_with_no_encoding_is_read_and_holds_a_history(postgres_server):
    postgres_server.execute("CREATE DATABASE unencoded ENCODING 'SQL_ASCII' TEMPLATE template0")
    url = postgres_server.url("unencoded")
    train, test = (Query(f"SELECT '{level}' AS größe FROM generate_series(1, 200)") for level in "äö")

    report = compare(train, test, db=url, history=url)

    assert report.blocking_features == History(url).load(report.history_id).blocking_features == ["größe"]


@on("postgres")
def test_levels_keep_their_digits_in_a_session_that_rounds_them(database):
    url = sa.make_url(database.url).update_query_dict({"options": "-c extra_float_digits=0"})
    source = Query("SELECT 0.1::float8 + 0.2::float8 AS x UNION ALL SELECT 0.3")

    with engine_on(url, "pushdown", test=source) as engine:
        assert ask(engine, CountsOf("test", ["x"])) == {("0.3",): 1, ("0.30000000000000004",): 1}


@on("postgres", "duckdb")
@pytest.mark.parametrize("choice", ["stream", "pushdown"])
def test_a_column_whose_values_are_not_read_cannot_be_a_segment(database, choice):
    source = Query("SELECT 1.5 AS x, ARRAY[1] AS tags")

    with pytest.raises(UsageError, match=r"'tags' is .* cannot be a segment"):
        compare(source, source, db=database.url, engine=choice, policy={"segments": ["tags"]})


@on("postgres")
def test_a_materialized_view_is_suggested_too(database):
    database.execute("CREATE MATERIALIZED VIEW features AS SELECT 1 AS x")

    with pytest.raises(MissingSourceError, match="Did you mean 'features'"):
        read(database.url, "featurs")


@on("postgres")
def test_a_number_that_no_float_holds_is_named_as_the_cause(database):
    with pytest.raises(SourceError, match="cannot use: it is out of range for type double precision"):
        read(database.url, Query("SELECT 1e400 AS x"))
