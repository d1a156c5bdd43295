"""What push-down costs, and when it is chosen."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from airflow_drift import Baseline, Query, compare
from airflow_drift.engines.contract import MAX_SEGMENTS
from airflow_drift.errors import UsageError
from airflow_drift.profiles.requests import OverlapOf, ProfileOf
from airflow_drift.sources.backends.trino_dialect import TrinoDialect
from tests.support.databases_engines import Recorder, counting_fetches, engine_on, on, pushing_down
from tests.support.findings import find
from tests.support.stream import ask


def wide(columns, rows=60):
    rng = np.random.default_rng(0)
    numbers = {f"n{i}": rng.normal(i, size=rows) for i in range(columns)}
    return pd.DataFrame(numbers | {f"s{i}": rng.choice(list("abc"), rows) for i in range(columns)})


@pushing_down
def test_columns_and_segments_share_three_scans(database):
    database.write("t", wide(10))
    monitor = Recorder()

    with engine_on(database.url, "pushdown", monitor, test="t") as engine:
        requests = [ProfileOf("test", columns, ["s0", "s1"]) for columns in (None, ["n1"], ["s2", "n0"])]
        found = engine.summarise(requests)
        assert engine.summarise(requests[::-1])[requests[1]] is found[requests[1]]

    assert list(found[requests[2]].segments["s1"]["a"].columns) == ["s2", "n0"]
    assert [sql.count(f"FROM {database.quote('t')}") for sql in monitor.statements] == [1, 1, 1]


@pytest.mark.slow
@pushing_down
def test_a_table_too_wide_for_one_scan(database):
    data = wide(130)
    database.write("t", data)

    with engine_on(database.url, "pushdown", train="t", test="t") as engine:
        columns = ask(engine, ProfileOf("test")).columns
        assert ask(engine, OverlapOf(list(data))).shared == len(data)

    assert [columns[f"n{i}"].numbers.mean for i in range(130)] == pytest.approx(
        list(data.mean(numeric_only=True))
    )
    assert columns["s129"].levels.counts == data.s129.value_counts().to_dict()


@pytest.mark.slow
def test_what_is_fetched_does_not_grow_with_the_rows():
    fetched = []
    for rows in (100_000, 1_000_000):
        source = Query(f"SELECT sin(range) AS x, exp(cos(range)) AS y, range % 7 AS z FROM range({rows})")
        with counting_fetches() as values:
            compare(source, source, db="duckdb://", engine="pushdown")
        fetched.append(sum(values))
    assert fetched[1] == pytest.approx(fetched[0], rel=0.15)


@on("postgres", "duckdb")
def test_no_row_is_streamed(database):
    database.write("t", wide(2))
    monitor = Recorder()

    with counting_fetches() as summaries:
        compare("t", "t", db=database.url, engine="pushdown", monitor=monitor)

    assert len(summaries) == len(monitor.statements)


def test_auto_streams_a_small_check(database):
    with engine_on(database.url, "auto", test=Query("SELECT 1 AS n")) as engine:
        assert engine.name == "stream"


@on("trino")
@pytest.mark.parametrize(("thousands", "expected"), [(499, "stream"), (500, "pushdown")])
def test_auto_pushes_down_from_where_it_pays(database, thousands, expected):
    rows = f"SELECT n FROM UNNEST(sequence(1, 1000)) a(n), UNNEST(sequence(1, {thousands})) b(m)"
    with engine_on(database.url, "auto", train=Query("SELECT 1 AS n"), test=Query(rows)) as engine:
        assert engine.name == expected


@on("trino")
@pytest.mark.parametrize(("first", "pays_from_rows"), [("stream", 100), ("pushdown", 10**6)])
def test_a_check_keeps_its_engine_and_so_knows_old_rows(
    database, tmp_path, monkeypatch, first, pays_from_rows
):
    monkeypatch.setattr(TrinoDialect, "pays_from_rows", pays_from_rows)
    check = partial(compare, Baseline("daily"), db=database.url, history=f"sqlite:///{tmp_path}/history.db")
    days = [Query(f"SELECT sin(n) AS x FROM UNNEST(sequence({n}, {n + 4999})) a(n)") for n in (0, 1000)]
    check(days[0], engine=first, data_time="2026-01-01")
    report = check(days[1], data_time="2026-01-02")
    assert (report.engine, find(report, "old_rows").value) == (first, pytest.approx(0.8, abs=0.1))


@on("trino")
def test_a_tiny_batch_binds_a_check_to_no_engine(database, tmp_path, monkeypatch):
    monkeypatch.setattr(TrinoDialect, "pays_from_rows", 1000)
    check = partial(compare, Baseline("daily"), db=database.url, history=f"sqlite:///{tmp_path}/history.db")
    days = [Query(f"SELECT sin(n) AS x FROM UNNEST(sequence(1, {rows})) a(n)") for rows in (20, 2000)]
    assert [check(day, data_time=f"2026-01-0{n}").engine for n, day in enumerate(days, 1)] == [
        "stream",
        "pushdown",
    ]


@on("sqlite")
def test_push_down_where_there_is_none_is_refused(database):
    for source, db in ((Query("SELECT 1 AS n"), database.url), (wide(1), None)):
        with pytest.raises(UsageError, match="needs every side in PostgreSQL, DuckDB, Trino, Spark or"):
            compare(source, source, db=db, engine="pushdown")


@on("postgres")
def test_push_down_needs_only_the_right_to_select(database):
    database.write("t", wide(2))
    name = database.url.rpartition("/")[2]
    database.execute(f"REVOKE TEMP ON DATABASE {name} FROM public")
    database.execute(f"CREATE USER {name} PASSWORD 'pw'; GRANT SELECT ON t TO {name}")

    report = compare("t", "t", db=database.url.replace("postgres@", f"{name}:pw@"), engine="pushdown")

    assert [finding.value for finding in report.findings if finding.measure == "overlap"] == [1]


@pytest.mark.slow
@pushing_down
def test_more_segments_than_one_scan_takes(database):
    data = wide(8, rows=900).assign(shop=np.arange(900) % MAX_SEGMENTS)
    database.write("t", data)

    with engine_on(database.url, "pushdown", test="t") as engine:
        segments = ask(engine, ProfileOf("test", segments=("shop",))).segments["shop"]

    means = data.groupby("shop").mean(numeric_only=True)
    found = [[segments[str(shop)].columns[name].numbers.mean for name in means] for shop in means.index]
    np.testing.assert_allclose(found, means, rtol=1e-12)
