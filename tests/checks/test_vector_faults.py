"""Faults in one coordinate of a vector, or in some of the vectors."""

import numpy as np
import pandas as pd
import pytest

from airflow_drift import Baseline, Query, compare
from tests.support.databases_engines import every_engine
from tests.support.findings import find


def embeddings(seed, is_unit=False, rows=400):
    vectors = np.random.default_rng(seed).normal(size=(rows, 64))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True) if is_unit else vectors).astype("f4")


def table(vectors):
    return pd.DataFrame({"emb": list(vectors)})


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(("rows", "status"), [(400, "block"), (20, "block"), (1, "warn")])
def test_one_coordinate_that_is_no_number(value, rows, status):
    test = embeddings(1)
    test[:rows, -1] = value
    report = compare(table(embeddings(0)), table(test))
    assert (report.verdict, find(report, "broken_vectors", "emb").value) == (status, rows / 400)


@pytest.mark.parametrize("is_unit", [False, True])
@pytest.mark.parametrize(("factor", "verdict"), [(1000, "block"), (0.001, "block"), (1.01, "pass")])
def test_a_fifth_of_the_vectors_on_another_scale(is_unit, factor, verdict):
    test = embeddings(1, is_unit)
    test[::5] *= factor
    assert compare(table(embeddings(0, is_unit)), table(test)).verdict == verdict


@pytest.mark.slow
@pytest.mark.parametrize("fault", [np.nan, 1000])
def test_both_block_against_a_baseline_with_a_past(fault, sqlite_url):
    days = [embeddings(day, is_unit=True) for day in range(9)]
    days[-1][::5, -1] *= fault
    reports = [
        compare(Baseline("daily"), table(each), history=sqlite_url, data_time=f"2026-03-0{day}")
        for day, each in enumerate(days, 1)
    ]
    assert [report.verdict for report in reports[-3:]] == ["pass", "pass", "block"]


@every_engine
def test_each_database_finds_a_coordinate_that_is_no_number(database, choice):
    if not database.pushes_down:
        pytest.skip("it has no arrays")
    database.write("t", pd.DataFrame({"i": np.arange(200)}))
    array, double = ("ARRAY({})", "double") if database.name == "spark" else ("ARRAY[{}]", "double precision")
    bad = f"CAST(CASE WHEN i < 20 THEN 'NaN' WHEN i < 40 THEN 'Infinity' END AS {double})"
    train, test = (
        Query(f"SELECT {array.format(f'sin(i), cos(i), {last}')} AS v FROM t")
        for last in ("sin(2 * i)", f"CASE WHEN i >= 50 THEN sin(2 * i) ELSE {bad} END")
    )
    found = find(compare(train, test, db=database.url, engine=choice), "broken_vectors", "v")
    assert (found.status, found.value) == ("block", 0.25)
