import datetime
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from airflow_drift.engines.contract import SAMPLE_ROWS
from airflow_drift.engines.stream.hashing import text_keys
from airflow_drift.profiles.requests import OverlapOf, ProfileOf, SampleOf
from airflow_drift.profiles.tables import Overlap
from tests.support.stream import AMPLE, TIGHT, ask, engine_on


def overlap_of(train, test, limit=AMPLE):
    with engine_on(train, test, limit) as engine:
        return ask(engine, OverlapOf(list(ask(engine, ProfileOf("train")).columns)))


def sample_of(table, **options):
    with engine_on(table) as engine:
        return ask(engine, SampleOf("train", list(ask(engine, ProfileOf("train")).columns), **options))


@pytest.mark.parametrize("limit", [AMPLE, TIGHT], ids=["in_memory", "spilled"])
def test_overlap_matches_counting_tuples(limit):
    random = np.random.default_rng(0)
    train, test = (
        pd.DataFrame(random.integers(50, size=(rows, 3))).astype({2: str}) for rows in (90_000, 50_000)
    )
    in_train, in_test = (Counter(side.itertuples(index=False, name=None)) for side in (train, test))
    assert overlap_of(train, test, limit) == Overlap(
        shared=sum(count for row, count in in_test.items() if row in in_train),
        train_duplicated=sum(count for count in in_train.values() if count > 1),
        test_duplicated=sum(count for count in in_test.values() if count > 1),
    )


NOON = datetime.datetime(2024, 1, 2, 12, tzinfo=datetime.UTC)


@pytest.mark.parametrize(
    ("train", "test", "shared"),
    [
        ([1, 0, None], [True, False, None], 3),
        ([1, 0, None], [1.0, -0.0, np.nan], 3),
        ([1.5, 2, None], ["1.50", " 2", "", "2.1"], 3),
        (pa.array([0.1, 16_777_217.0, 3], pa.float32()), [0.1, 16_777_217, 1e300], 2),
        ([0.1], [float(np.float32(0.1))], 0),
        ([2**62, 2**63 - 1, -(2**63), 5], [2**62 + 1, 2**63 - 2, 1 - 2**63, 5], 1),
        ([2**62, 2**62 + 1, 3], [float(2**62), 3.0], 2),
        ([2**62 + 1, 7], pa.array([2**62 + 1, 2**64 - 1, 7], pa.uint64()), 2),
        ([2**62 + 1], [str(2**62 + 1), str(2**62 + 2)], 1),
        (["1" * 30], ["1" * 30, "1" * 29 + "2"], 1),
        (["a", None, "01"], ["A", "a ", "a\0", "", "1", None], 1),
        (
            pa.array([NOON, None], pa.timestamp("s", "UTC")),
            pa.array([NOON, None], pa.timestamp("ns", "CET")),
            2,
        ),
        ([NOON.date()], [NOON.replace(hour=0), NOON], 1),
    ],
)
@pytest.mark.filterwarnings("error")
def test_values_are_equal_however_they_are_stored(train, test, shared):
    assert overlap_of(pa.table({"x": train}), pa.table({"x": test})) == Overlap(shared, 0, 0)


def test_values_that_change_columns_make_another_row():
    assert overlap_of(pa.table({"a": [1, 3], "b": [2, 3]}), pa.table({"a": [2, 4], "b": [1, 4]})).shared == 0


def test_strings_that_differ_in_one_byte_or_in_order_hash_apart():
    strings = {"a" * size for size in range(40)} | {"\0" * size for size in range(40)}
    strings |= {"a" * at + "b" + "a" * (39 - at) for at in range(40)}
    strings |= {f"{first:08}{second:08}" for first in range(200) for second in range(200)}
    text = pa.array(sorted(strings), pa.large_string())
    assert len(set(text_keys(text))) == len(strings)
    assert np.array_equal(text_keys(text[50:70]), text_keys(text)[50:70])


def test_a_small_side_is_sampled_whole():
    table = pa.table({"a": [3, None, 3, 1], "b": ["0.5", "2", "0.5", ""], "c": [True, False, True, None]})
    rows = np.nan_to_num(sample_of(table), nan=-1).tolist()
    assert sorted(rows) == [[-1, 2, 0], [1, -1, -1], [3, 0.5, 1], [3, 0.5, 1]]


def test_a_sample_keeps_large_integers_apart_and_codes_text():
    table = pa.table({"a": [9 * 10**18 + step for step in range(4)], "b": ["x", "y", "x", None]})
    sample = sample_of(table, as_codes=["b"])
    steps, codes = sample[np.argsort(sample[:, 0])].T
    assert list(steps) == [0, 1, 2, 3]
    assert codes[0] == codes[2] != codes[1]
    assert list(np.isnan(codes)) == [False, False, False, True]


def test_a_large_sample_is_of_real_rows_from_all_over():
    serial = np.arange(200_000)
    sample = sample_of(pa.table({"serial": serial, "double": serial * 2.0}))
    assert len(set(sample[:, 0])) == len(sample) == SAMPLE_ROWS
    assert np.array_equal(sample[:, 0] * 2, sample[:, 1])
    assert np.histogram(sample[:, 0], 10)[0] == pytest.approx(SAMPLE_ROWS / 10, rel=0.07)


def test_rows_that_repeat_get_their_share_of_the_sample():
    table = np.random.default_rng(1).random((200_000, 3)) < [0.5, 0.1, 0.01]
    sample = sample_of(table)
    assert len(sample) == SAMPLE_ROWS
    assert sample.mean(axis=0) == pytest.approx(table.mean(axis=0), abs=4 / SAMPLE_ROWS)
