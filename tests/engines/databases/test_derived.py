"""Derived columns of texts, times and vectors are the same in Arrow, in each database's SQL, and by hand."""

import unicodedata

import numpy as np
import pyarrow as pa
import pytest

from airflow_drift import Query
from airflow_drift.profiles.characters import CLASSES
from airflow_drift.profiles.requests import CountsOf, DerivedColumn
from tests.support.databases_engines import engine_on, every_engine
from tests.support.stream import ask

TEXTS = {
    "It's 5 o'clock": {"capitals", "small letters", "punctuation", "digits", "spaces"},
    "we go 24h today": {"small letters", "digits", "spaces"},
    "you go h": {"small letters", "spaces"},
    "<b>\\</b>\n": {"brackets or markup", "small letters", "punctuation"},
    "é\ufffd": {"accented letters", "symbols or unreadable characters"},
    unicodedata.normalize("NFD", "é"): {"small letters"},
    "да  שלום": {"Greek or Cyrillic", "spaces", "Hebrew or Arabic"},
    "नमस्ते你好": {"South Asian scripts", "East Asian scripts"},
    "\N{GRINNING FACE}": set(),
    "": set(),
}
HOURS = {"2024-02-29 17:30+05:30": 12, "1969-12-31 23:10": 23, "07:05:00": 7, "24:00:00": None, "soon": None}
VECTORS = {"[3, 4.0]": [3, 4], " {0,-2e1,0} ": [0, -20, 0], str([*range(32)]): [*range(32)], "[1,,2]": None}


def by_row(engine, column, derived_column):
    found = ask(engine, CountsOf("test", ["n", DerivedColumn(column, derived_column)]))
    return [value and float(value) for _, value in sorted(found, key=lambda group: int(group[0]))]


def assert_sketched(engine, column, vectors):
    expected = {"dimensions": len, "norm": np.linalg.norm, "coordinate_8": lambda each: each[len(each) // 2]}
    for derived_column, of in expected.items():
        assert by_row(engine, column, derived_column) == pytest.approx(
            [each and of(each) for each in vectors]
        )


@every_engine
def test_derived_columns_of_text(database, choice):
    rows = len(TEXTS) + 1
    cases = {"words": TEXTS, "at": HOURS, "list": VECTORS}
    padded = {name: [*each, *[None] * (rows - len(each))] for name, each in cases.items()}
    database.write("t", pa.table({"n": np.arange(rows), **padded}))

    with engine_on(database.url, choice, test="t") as engine:
        assert by_row(engine, "words", "length") == [*map(len, TEXTS), None]
        masks = [sum(1 << list(CLASSES).index(name) for name in names) for names in TEXTS.values()]
        assert by_row(engine, "words", "characters") == [*masks, None]
        assert by_row(engine, "at", "hour_of_day") == [HOURS.get(text) for text in padded["at"]]
        assert_sketched(engine, "list", [VECTORS.get(text) for text in padded["list"]])
        words = by_row(engine, "words", "word")
    # A number and two spaces leave the same empty word; "go" is the middle of three words and of four.
    assert words[0] == words[6] == words[9] == 32 * (961 + 31 + 2003) % 8191
    assert words[1] == words[2] == (ord("g") * 961 + ord("o") * (31 + 2003) + 2 * 101) % 8191
    assert words[5] == (ord("e") * 961 + 0x301 * (31 + 2003) + 2 * 101) % 8191
    assert words[-1] is None


@every_engine
def test_derived_columns_of_arrays_and_times_of_day(database, choice):
    if not database.pushes_down:
        pytest.skip("it has no arrays")
    rows = "(0, ARRAY[3, 4.0], TIME '07:05:00'), (1, ARRAY[0, -2.5, 0], TIME '23:59:59'), (2, NULL, NULL)"
    if database.name == "spark":
        rows = rows.replace("[", "(").replace("]", ")").replace("TIME ", "")
    source = Query(f"SELECT * FROM (VALUES {rows}) AS t (n, v, clock)")
    with engine_on(database.url, choice, test=source) as engine:
        assert_sketched(engine, "v", [[3, 4], [0, -2.5, 0], None])
        assert by_row(engine, "clock", "hour_of_day") == [7, 23, None]
