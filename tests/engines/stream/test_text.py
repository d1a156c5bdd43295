from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from airflow_drift.stats.distributions import MAX_LEVELS
from tests.support.stream import AMPLE, TIGHT, Dynamic, Rebatched, column_of, profile_of


@pytest.mark.parametrize("limit", [AMPLE, 8 * TIGHT], ids=["in_memory", "spilled"])
def test_a_long_tail_keeps_the_most_frequent_and_counts_the_rest(limit):
    values = [
        f"é{value}" * (value % 4 + 1) for value in np.random.default_rng(0).integers(30_000, size=60_000)
    ]
    levels = profile_of(Rebatched(pa.table({"x": values}), 5000), limit).columns["x"].levels
    ranked = sorted(Counter(values).items(), key=lambda item: (-item[1], item[0].encode()))
    assert list(levels.counts.items()) == ranked[:MAX_LEVELS]
    assert levels.distinct == len(ranked)
    assert levels.singletons == sum(count == 1 for _, count in ranked)
    assert levels.unnamed_rows == sum(count for _, count in ranked[MAX_LEVELS:])
    assert levels.unnamed_ceiling == ranked[MAX_LEVELS][1]


def test_text_is_compared_byte_for_byte():
    profile = column_of(["Yes", "yes", "yes ", "yes", "", "NA", None])
    assert profile.levels.counts == {"yes": 2, "": 1, "NA": 1, "Yes": 1, "yes ": 1}
    assert (profile.missing, profile.blank, profile.numbers) == (1, 2, None)


def test_a_dictionary_may_hold_unused_values_repeats_and_null():
    values = pa.DictionaryArray.from_arrays([0, 2, 3, None], ["a", "unused", "a", None])
    profile = column_of(values)
    assert (profile.levels.counts, profile.levels.distinct, profile.missing) == ({"a": 2}, 1, 2)


def test_text_that_mostly_spells_numbers_has_them():
    spelt = [" 1 ", "+2.", "-.5", "1e3", "007", "-inf", "Infinity", "1e999", "1e-999"]
    profile = column_of([*spelt, "0x10", "1,5", "", "nan", None])
    assert list(profile.numbers.bins.low) == [-np.inf, -0.5, 0, 1, 2, 7, 1000, np.inf]
    assert (profile.numbers.bins.total, profile.blank, profile.missing) == (len(spelt), 2, 1)


def test_half_is_not_most_unless_numbers_are_asked_for():
    assert column_of(["1", "a", ""]).numbers is None
    assert column_of(["1", "a", ""], as_numbers={"x"}).numbers.mean == 1


def test_long_integers_in_text_keep_every_digit():
    numbers = column_of([str(9 * 10**18 + step) for step in range(3)]).numbers
    assert (list(numbers.bins.low), numbers.all_distinct) == ([0, 1, 2], True)


def mixed(*cells):
    return pa.array(
        [cell if cell is None else {"text" if isinstance(cell, str) else "number": cell} for cell in cells],
        pa.struct({"number": pa.float64(), "text": pa.string()}),
    )


@pytest.mark.parametrize(
    ("batches", "kind", "missing"),
    [
        ([[None], [1, 2]], "integer", 1),
        ([[1, 2], [2.5], [None]], "float", 1),
        ([[1, 2], [""], mixed(3, "NA", None)], "float", 3),
        ([[None], ["", "NA"]], "text", 1),
        ([[None, None]], "float", 2),
        ([[1, None], [b"\xff"], mixed(1, "a", None)], "other", 2),
    ],
)
def test_a_dynamic_column_takes_its_type_from_all_batches(batches, kind, missing):
    profile = column_of(Dynamic(*batches))
    assert (profile.type, profile.missing, profile.mixed) == (kind, missing, False)


@pytest.mark.parametrize("batches", [[[1], ["a"], [2.5, 1.0], [None]], [mixed(1, "a", 2.5, 1, None)]])
def test_numbers_among_text_are_named_and_never_cast(batches):
    profile = column_of(Dynamic(*batches))
    assert (profile.type, profile.mixed, profile.missing) == ("text", True, 1)
    assert profile.levels.counts == {"1": 2, "2.5": 1, "a": 1}
    assert profile.numbers.mean == 1.5
