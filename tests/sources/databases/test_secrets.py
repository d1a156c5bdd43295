"""Wherever a secret is put in a source, and however it is misquoted, it is neither stored nor shown."""

import logging
import random
import sqlite3
import string
import traceback
from contextlib import closing

import pandas as pd
import pytest

from airflow_drift import DriftError, Query, Table, compare
from airflow_drift.history import History
from airflow_drift.report.html import render_html
from airflow_drift.report.text import render_text
from tests.support.databases_engines import Recorder, on, read

IN_SQL = [
    "s <> '{}'",
    's <> "{}"',
    "s <> `{}`",
    "s <> E'{}'",
    "s <> $${}$$",
    "s <> $k${}$k$",
    "s <> '''{}'''",
    "s <> q'[{}]'",
    "s <> ''{}''",
    "s <> '{}",
    "s <> 'host=h password=''{}'''",
    "s <> 'host=h password='{}' port=1'",
    """s <> '{{"password": "{}"}}'""",
    r"s <> 'a\' {}'",
    "n = = '{}'",
    "n = 1 '{}'",
    "n = CAST('{}' AS integer)",
    "n = nosuch('{}')",
    "n > 0 -- {}",
    "n > 0 # {}",
    "n > 0 /* {} */",
    "n > 0 /* /* */ {} */",
    "n > 0 /* {}",
]
GLUE = [" ", "'", "''", '"', "\\", "@", "://", "é", ";", "%", "=", ", "]


def sources(rng, extra_rounds):
    """Yield sources, each with the pieces of its secret."""

    def word():
        return rng.choice(string.ascii_lowercase) + "".join(rng.choices("ghjkmqvwxz23456789", k=9))

    for turn in range(1 + extra_rounds):
        for template in IN_SQL:
            pieces = [word() for _ in range(3 if turn else 1)]
            secret = "".join(piece + rng.choice(GLUE) for piece in pieces[:-1]) + pieces[-1]
            yield Table("t", template.format(secret)), pieces
        pieces = [word(), word()]
        secret, name = rng.choice(GLUE).join(pieces), rng.choice(["db_pass", "encryption_key", "v"])
        for value in (secret, secret.encode(), [secret, "b"], {"a": secret}):
            for sql in ("s NOT IN :{}" if isinstance(value, list) else "s <> :{}", "n = :{}", "n = 1 :{}"):
                yield Table("t", sql.format(name), {name: value}), pieces
        yield Query(f"SELECT n, replace(s, '{pieces[0]}', :v) FROM t", {"v": pieces[1]}), pieces
        yield Query(f"SELECT * FROM '{pieces[0]}/{pieces[1]}.csv'"), pieces
        yield Table(f"SELECT * FROM t WHERE s <> '{pieces[0]}.{pieces[1]}'"), pieces
        card = str(rng.randrange(10**15, 10**16))
        yield Table("t", f"n <> {card} AND n <> :v", {"v": int(card)}), [card]


def leaks(pieces, text):
    """Databases cut what they quote, and change its case."""
    text = text.lower()
    return [piece for piece in pieces if piece[:8] in text or piece[-8:] in text]


def test_no_description_holds_a_secret():
    for source, pieces in sources(random.Random(1), extra_rounds=60):
        assert not leaks(pieces, repr(source)), vars(source)


@pytest.mark.slow
@on("sqlite", "postgres", "duckdb", "mysql", "trino", "spark")  # the emulator has no answer to most bad SQL
def test_nothing_stored_or_shown_holds_a_secret(database, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    database.write("t", pd.DataFrame({"n": range(20), "s": "a"}))
    path, everything, outcomes = tmp_path / "history.db", [], set()
    options = {"db": database.url, "history": History(f"sqlite:///{path}", create=True), "engine": "stream"}

    for source, pieces in sources(random.Random(2), extra_rounds=database.name not in ("trino", "spark")):
        monitor = Recorder()
        try:
            report = compare(source, source, monitor=monitor, name="c", **options)
            shown = render_text(report) + render_html(report)
            outcomes.add("ran")
        except DriftError as error:
            shown = "".join(traceback.format_exception(error))
            outcomes.add("failed")
        shown += "".join(monitor.statements) + caplog.text
        assert not leaks(pieces, shown), (vars(source), shown[-400:])
        everything += pieces

    with closing(sqlite3.connect(path)) as stored:
        assert not leaks(everything, "".join(stored.iterdump()))
    assert outcomes == {"ran", "failed"}


@on("postgres", "duckdb")
def test_pushed_down_sql_is_shown_with_its_names_and_without_either_sides_secrets(database):
    database.write("t", pd.DataFrame({"unit price": range(200), "s": "a"}))
    train = Table("t", "s <> :v AND length(s) <> :pin", {"v": "hunter2", "pin": 739})
    monitor = Recorder()

    compare(train, Table("t", "s <> 'hunter3'"), db=database.url, engine="pushdown", monitor=monitor)

    shown = "\n".join(monitor.statements)
    assert "hunter" not in shown
    assert "<> 739" not in shown
    assert '"unit price"' in shown
    assert all(statement.count("(") == statement.count(")") for statement in monitor.statements)


@on("sqlite", "duckdb", "mysql")
def test_only_a_column_named_after_a_hidden_value_needs_a_name(database):
    database.write("t", pd.DataFrame({"men's (usd) 4821x": [1], "s": "a"}))
    assert read(
        database.url, Query("SELECT * FROM t WHERE s NOT IN ('usd', '4821', :v)", {"v": "men's (usd)"})
    )
    for computed in ("replace(s, 'a', 'it''s hunter2')", "length(s) + 4821"):
        with pytest.raises(DriftError, match="name with AS"):
            read(database.url, Query(f"SELECT {computed} FROM t"))


@on("sqlite", "postgres", "duckdb", "mysql", "trino", "spark")
def test_an_error_beside_a_secret_still_names_its_cause(database):
    database.write("t", pd.DataFrame({"n": [1], "s": "a"}))
    for mistake, cause in {
        "nosuch(n) = 1": "nosuch",
        "nn = 1": "no column 'nn'. Did you mean 'n'",
        "n = = 1": "(?i)(syntax|mismatched).*=|=.*syntax",
    }.items():
        with pytest.raises(DriftError, match=cause):
            read(database.url, Table("t", f"{mistake} AND s <> 'hunter2' -- the first rows"))
