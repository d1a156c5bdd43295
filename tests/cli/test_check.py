"""The `check` and `model` commands, as a shell sees them."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from airflow_drift import compare
from airflow_drift.cli import main
from tests.support.databases import SampleDatabase
from tests.support.findings import choice, sides


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["airflow-drift", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def db(sqlite_url):
    database, (train, test) = SampleDatabase("sqlite", sqlite_url), sides()
    database.write("train", train)
    database.write("test", test)
    database.write("moved", test + 2)
    database.write("scored", test.assign(y=test.x + train.x / 2 > 0, old=train.x))
    return sqlite_url


def test_status_is_0_on_a_pass_and_1_on_a_block(run, db):
    status, out, err = run("check", "--db", db, "--train", "train", "--test", "test")
    assert (status, out.splitlines()[-1], err) == (0, "PASS: drift check 'test' passed.", "")
    status, out, _ = run(
        "check", "--db", db, "--train", "train", "--test", "moved", "--json", "--explain", "--name", "gate"
    )
    result = json.loads(out)
    assert (status, result["verdict"], result["check_name"], result["engine"]) == (
        1,
        "block",
        "gate",
        "stream",
    )
    assert (result["train_rows"], result["test_rows"]) == (1000, 1000)
    assert {"feature", "measure", "value", "ci_low", "gated_value", "status", "message"} <= result[
        "findings"
    ][0].keys()


def test_filters_queries_and_parameters(run, db):
    sources = [
        "--train",
        "train",
        "--train-where",
        "x < :most",
        "--test-sql",
        "SELECT x - 2 AS x FROM moved WHERE x - 2 < 9",
    ]
    status, out, _ = run("check", "--db", db, *sources, "--param", "most=9", "--explain")
    assert status == 0
    assert "FROM moved" in out


def test_history_baseline_and_html(run, db, tmp_path):
    options = ["--db", db, "--history", f"sqlite:///{tmp_path}/history.sqlite", "--baseline", "daily"]
    assert run("check", *options, "--test", "train")[0] == 0
    assert run("check", *options, "--test", "moved", "--html", tmp_path / "report.html")[0] == 1
    assert run("check", *options, "--test", "absent")[0] == 2
    assert "<html" in (tmp_path / "report.html").read_text()
    with closing(sqlite3.connect(tmp_path / "history.sqlite")) as history:
        runs = history.execute(
            "SELECT DISTINCT history_id, check_name, verdict FROM drift_history ORDER BY 1"
        )
        assert runs.fetchall() == [(1, "daily", "warn"), (2, "daily", "block"), (3, "daily", "error")]


def test_model(run, db):
    options = ["model", "--db", db, "--test", "scored", "--label", "y", "--cutoff", 0]
    assert run(*options, "--score", "x", "--champion", "old")[0] == 0
    status, out, _ = run(*options, "--score", "old", "--champion", "x")
    assert status == 1
    assert "keep the champion" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--train trian --test test", "Did you mean 'train'?"),
        ("--train train --test test --test-where nope>1", "nope"),
        ("--train train --test test --policy absent.yaml", "Cannot read the policy file"),
        ("--train train --test test --engine steam", "Did you mean 'stream'?"),
        ("--train train --test test --memory-limit lots", "such as '2GB'"),
        ("--train train --test test --html absent/report.html", "no folder absent"),
        ("--train train --train-sql x --test test", "only one of --train and --train-sql"),
        ("--train train", "Give --test"),
        ("--trian train", "--trian"),
    ],
)
def test_a_check_that_cannot_run_exits_2_with_one_message(run, db, arguments, message):
    status, out, err = run("check", "--json", "--db", db, *arguments.split())
    assert (status, json.loads(out)["verdict"], len(err.splitlines())) == (2, "error", 1)
    assert message in err
    assert message in json.loads(out)["message"]


def test_a_mistyped_sqlite_path_creates_no_file_even_as_the_history(run, tmp_path):
    url = f"sqlite:///{tmp_path}/typo.sqlite"
    assert run("check", "--db", url, "--history", url, "--train", "a", "--test", "b")[0] == 2
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_new_process_reads_every_database_as_this_one_does(database):
    """There Arrow works without pandas, which this process has long since loaded."""
    for name, table in zip(
        ("train", "test"),
        sides(level=choice(["a", None]), day=lambda rng, rows: date(2026, 1, 1)),
        strict=True,
    ):
        database.write(name, table)
    command = ["check", "--db", database.url, "--train", "train", "--test", "test", "--json"]
    done = subprocess.run(
        [Path(sys.executable).with_name("airflow-drift"), *command], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout) == compare("train", "test", db=database.url).to_dict()


@pytest.mark.parametrize(
    "failing",
    [
        ("check", "--db", "DB", "--train", "train", "--test", "absent"),
        ("check", "--db", "DB", "--trian", "train"),
        ("model", "--db", "DB", "--test", "scored"),
        ("report", "7", "--history", "DB"),
    ],
)
def test_a_command_that_fails_leaves_no_old_verdict_in_its_report(run, db, tmp_path, failing):
    page, other = tmp_path / "report.html", tmp_path / "notes.txt"
    other.write_text("mine")
    failing = [db if word == "DB" else word for word in failing]
    assert run("check", "--db", db, "--train", "train", "--test", "test", "--html", page)[0] == 0
    assert "pass" in page.read_text()

    assert run(*failing, "--html", page)[0] == run(*failing, f"--html={other}")[0] == 2

    assert "No verdict" in page.read_text()
    assert "pass" not in page.read_text()
    assert other.read_text() == "mine"
