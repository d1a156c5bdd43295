"""A seeded subset of the decision benchmark."""

import numpy as np
import pytest

from airflow_drift import compare
from benchmarks.decisions.scenarios import CLEAN, FAULTS, HARMLESS, caught
from tests.support import real_data


def assert_decides(case, report):
    assert caught(case, report) == set(case.culprits)
    assert set(report.blocking_features) <= set(case.culprits)


def by_title(case):
    return case.title


@pytest.mark.slow
@pytest.mark.parametrize("case", FAULTS, ids=by_title)
def test_a_fault_is_caught_and_named(case):
    assert_decides(case, compare(*case.tables(case.sizes[0], run=0), policy=case.policy))


@pytest.mark.slow
@pytest.mark.parametrize("database", ["postgres"], indirect=True)
@pytest.mark.parametrize("case", [CLEAN, HARMLESS, *FAULTS], ids=by_title)
def test_the_same_holds_from_a_database(case, database):
    for name, table in zip(("train", "test"), case.tables(case.sizes[0], run=1), strict=True):
        database.write(name, table)
    assert_decides(case, compare("train", "test", db=database.url, policy=case.policy))


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.5, 0.9])
@pytest.mark.parametrize(
    ("name", "file"),
    [("wine", "winequality-white.csv"), ("bike", "hour.csv.gz"), ("bank", "bank-additional-full.csv.gz")],
)
def test_a_random_split_of_real_data_does_not_block(name, file, share):
    table = real_data.read(name, file)
    in_train = np.random.default_rng(0).random(len(table)) < share
    assert compare(table[in_train], table[~in_train]).blocking_features == []
