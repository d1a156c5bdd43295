"""Parquet and CSV, on disk and in an object store."""

import gzip
import io
import json
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

from airflow_drift import DriftError, File, compare
from airflow_drift.cli import app
from airflow_drift.core.monitor import Monitor
from airflow_drift.errors import MissingSourceError, OutageError, SourceError, UsageError
from airflow_drift.sources.files import Files
from tests.support.databases_engines import read
from tests.support.servers import free_port


def rows(path, conn_id=None, **options):
    with Files() as files:
        return read(files, File(path, conn_id, **options))


def parquet(**columns):
    pd.DataFrame(columns).to_parquet(content := io.BytesIO())
    return content.getvalue()


@pytest.fixture(params=["parquet", pytest.param("s3", marks=pytest.mark.slow)])
def folder(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def csv(tmp_path):
    def csv(content, **options):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return rows(tmp_path / "t.csv", csv=options)

    return csv


def test_a_file_a_pattern_and_a_folder(folder):
    def found(path, **options):
        return rows(f"{folder.root}/{path}", folder.conn_id, **options)

    with pytest.raises(MissingSourceError, match="no file"):
        found("sales")
    folder.put("sales/day=2024-01-01/a [1].parquet", parquet(n=[1]))
    folder.put("sales/day=2024-01-02/b.parquet", parquet(n=[2], extra=["x"]))
    folder.put("sales/day=2024-01-02/_SUCCESS", b"")
    folder.put("sales/_temporary/c.parquet", b"half")
    folder.put("logs/shop=7/part-0.csv.gz", gzip.compress(b"n;s\n1,5;a\n"))
    folder.put("logs/shop=8/part-0.csv", b"s,n\nb,2\n")

    days = [date(2024, 1, 1), date(2024, 1, 2)]
    assert found("sales") == found("sales/*/*.parquet") == {"n": [1, 2], "extra": [None, "x"], "day": days}
    assert found("sales/day=2024-01-01/a [1].parquet") == found("sales/day=2024-01-01/") == {"n": [1]}
    assert found("sales", where="day > :day", params={"day": "2024-01-01"})["n"] == [2]
    assert found("logs/shop=*") == {"n": [1.5, 2], "s": ["a", "b"], "shop": [7, 8]}
    with pytest.raises(MissingSourceError, match="Did you mean 'sales'"):
        found("sails")
    with pytest.raises(SourceError, match="no column 'm'"):
        found("sales", where="m > 1")
    with pytest.raises(SourceError, match="not whole Parquet"):
        found("sales/_temporary/c.parquet")
    folder.put("sales/_delta_log/0.json", b"{}")
    with pytest.raises(UsageError, match="Delta"):
        found("sales")


@pytest.mark.slow
def test_a_store_is_reached_only_through_its_connection(s3_server, s3_url, monkeypatch):
    s3_url.put("t.parquet", parquet(n=[1]))
    path, down = f"{s3_url.root}/t.parquet", s3_server.connection
    down["extra"] |= {
        "endpoint_url": f"http://127.0.0.1:{free_port()}",
        "config_kwargs": {"retries": {"max_attempts": 0}},
    }
    monkeypatch.setenv("AIRFLOW_CONN_DOWN", json.dumps(down))

    assert rows(path, "lake") == {"n": [1]}
    with pytest.raises(OutageError):
        rows(path, "down")
    with pytest.raises(DriftError, match="no connection 'typo'"):
        rows(path, "typo")


CLEAN = 'day,price,qty,shop\n2024-01-05,1234.5,1200,Café\n2024-01-17,-0.25,,"Smith, Sons"\n'


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Sales report,,,\nExported today,,,\n\n" + CLEAN + ",,,\n,,,\n",
        "sep=;\nday;price;qty;shop;\n05.01.2024;1.234,5;1.200;Café;\n17.01.2024;-0,25;;Smith, Sons;\n",
        "day\tprice\tqty\tshop\n1/5/24\t1,234.50\t1,200\tCafé\n1/17/24\t(0.25)\t#N/A\tSmith, Sons\n",
        'day, price, qty, shop\n5-Jan-24, 1234.5, 1200, Café\n17-Jan-24, -.25, NA, "Smith, Sons"\n',
    ],
)
def test_a_csv_reads_alike_however_it_was_saved(csv, saved):
    days = [date(2024, 1, 5), date(2024, 1, 17)]
    assert csv(saved) == {
        "day": days,
        "price": [1234.5, -0.25],
        "qty": [1200, None],
        "shop": ["Café", "Smith, Sons"],
    }


@pytest.mark.parametrize(
    ("saved", "message", "options", "column"),
    [
        ("a,b\n01/02/2024,1\n", "'a'.*day_first", {"day_first": True}, [date(2024, 2, 1)]),
        ("a;b\n1.234;1\n", "'a'.*decimal", {"decimal": ","}, [1234]),
        ('a,b\n"1,234",1\n', "'a'.*decimal", {"decimal": ","}, [1.234]),
        ("a,b\nCafé,1\n".encode("latin-1"), "CSV UTF-8", {"encoding": "latin-1"}, ["Café"]),
        ("a\tb\nCafé\t1\n".encode("utf-16"), "CSV UTF-8", {"encoding": "utf-16"}, ["Café"]),
    ],
)
def test_a_csv_in_doubt_names_the_option_that_settles_it(csv, saved, message, options, column):
    with pytest.raises(SourceError, match=message):
        csv(saved)
    assert csv(saved, **options)["a"] == column


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("a,b\n1,2\n3,private,5\n6,7\n", "Line 3 .* number of cells"),
        ('a,b\n1,"private\n3,4\n', "Line 2 .* quote"),
        ("1.5,private\n2.5,x\n", "Line 1 .* not names"),
        ("a,A\n1,2\n", "more than one column named 'a'"),
        ("a,b\nkg,m\n1,2\n3,4\n", "Line 2 .* units"),
        ("id,day,n\n1,2024-01-01,2\nTotal,,2\n", "row of totals"),
        ("\n", "is empty"),
    ],
)
def test_a_broken_csv_is_refused_without_quoting_it(csv, saved, message):
    with pytest.raises(SourceError, match=message) as raised:
        csv(saved)
    assert "private" not in str(raised.value)


def test_a_csv_columns_type_comes_from_its_last_row_too(csv):
    found = csv("n,zip,word\n" + "1,1,1\n" * 30_000 + "0.5,01234,one\n")
    assert [column[-1] for column in found.values()] == [0.5, "01234", "one"]


@pytest.fixture
def sides(tmp_path):
    random = np.random.default_rng(1)
    frames = [
        pd.DataFrame(
            {
                "x": random.normal(shift, 1, 500),
                "s": random.choice(["a", "b"], 500),
                "ok": random.random(500) < 0.5,
            }
        )
        for shift in (0, 2)
    ]
    frames[0].to_parquet(tmp_path / "train.parquet")
    frames[1].to_csv(tmp_path / "test.csv", index=False)
    return frames


def measured(report):
    return [(each.feature, each.measure, each.value, each.status) for each in report.findings]


def test_files_and_lazy_frames_give_what_their_dataframes_give(sides, tmp_path):
    expected = compare(*sides)
    assert expected.blocking_features == ["x"]
    assert measured(compare(File(tmp_path / "train.parquet"), tmp_path / "test.csv")) == measured(expected)
    frames = [pl.from_pandas(side).with_columns(pl.col("s").cast(pl.Categorical)) for side in sides]
    assert compare(*(frame.lazy() for frame in frames)).findings == compare(*frames).findings


def test_the_command_takes_paths_when_it_has_no_database(sides, tmp_path):
    paths = ["--train", f"{tmp_path}/train.parquet", "--test", f"{tmp_path}/test.csv"]
    result = CliRunner().invoke(app, ["check", *paths, "--test-where", "s = :s", "--param", "s=a", "--json"])
    assert result.exit_code == 1
    assert json.loads(result.stdout)["test_rows"] == (sides[1].s == "a").sum()


@pytest.mark.slow
def test_a_sensor_waits_for_files_with_no_connection(tmp_path):
    from airflow_drift.triggers import DataReadyTrigger

    trigger = DataReadyTrigger(
        conn_id=None,
        poke_interval=1,
        sources=[vars(File(f"{tmp_path}/*.csv"))],
        min_rows=2,
        time_column="day",
        since=datetime(2024, 1, 2, 18, tzinfo=UTC),
    )
    answers = []
    for day in (1, 1, 2, None):
        answers.append(trigger.look(trigger.connect(), Monitor()).ready)
        (tmp_path / f"{len(answers)}.csv").write_text(f"day,n\n2024-01-0{day},1\n")
    assert answers == [False, False, False, True]


def test_a_urls_login_and_signature_are_not_shown():
    file = File("sftp://me:hunter2@host/day=?/*.csv?signature=hunter2", where="s = 'hunter2'")
    assert str(file) == "sftp://***@host/day=?/*.csv?*** WHERE s = '***'"
