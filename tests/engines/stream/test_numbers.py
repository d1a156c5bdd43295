from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest

from airflow_drift.sources.contract import Column
from airflow_drift.stats.distributions import EXACT_VALUES, MAX_BIN_SHARE
from tests.support.stream import AMPLE, TIGHT, Dynamic, column_of, profile_of

LIMITS = pytest.mark.parametrize("limit", [AMPLE, TIGHT], ids=["in_memory", "spilled"])


@LIMITS
def test_bins_are_exact_up_to_65_000_distinct_values(limit):
    values = np.random.default_rng(0).integers(65_000, size=300_000) / 7
    bins = column_of(values, limit).numbers.bins
    distinct, counts = np.unique(values, return_counts=True)
    assert bins.is_exact
    assert np.array_equal(bins.low, distinct)
    assert np.array_equal(bins.counts, counts)


@LIMITS
def test_fine_bins_hold_what_they_say(limit):
    random = np.random.default_rng(1)
    frequent = [np.zeros(150_000), np.full(100, 0.25), [np.inf] * 3, [-np.inf] * 2, [1e15, -9999]]
    values = random.permutation(np.concatenate([random.normal(size=300_000), *frequent, [np.nan] * 7]))
    profile = column_of(values, limit)
    bins, ordered = profile.numbers.bins, np.sort(values)[:-7]

    assert profile.missing == 7
    assert not bins.is_exact
    assert (bins.high[:-1] < bins.low[1:]).all()
    assert np.array_equal(bins.low, ordered[bins.cumulative[:-1]])
    assert np.array_equal(bins.high, ordered[bins.cumulative[1:] - 1])
    assert bins.total == len(ordered)
    assert bins.counts[bins.low < bins.high].max() <= len(ordered) / 8192
    exact = set(bins.low[bins.low == bins.high])
    assert exact >= {0.0, 0.25, *ordered[:18], *ordered[-19:]}
    finite = ordered[np.isfinite(ordered)]
    assert (profile.numbers.mean, profile.numbers.variance) == pytest.approx((finite.mean(), finite.var()))


@pytest.mark.parametrize("rows", [EXACT_VALUES, EXACT_VALUES + 1, 12_000])
def test_a_very_wide_table_has_fewer_bins_but_keeps_the_contract(rows):
    values = pa.array(np.random.default_rng(2).normal(size=rows))
    padding = {f"pad{index}": pa.nulls(rows, pa.date32()) for index in range(2000)}
    bins = profile_of(pa.table({"x": values, **padding})).columns["x"].numbers.bins
    assert bins.is_exact == (rows == EXACT_VALUES)
    assert bins.counts.max() <= rows * MAX_BIN_SHARE
    assert bins.total == rows


@LIMITS
@pytest.mark.parametrize(
    "values",
    [
        pytest.param([10000000.2] + [10000000.1, 10000000.3] * 500, id="NumAcc4"),
        pytest.param((1e15 + np.random.default_rng(3).normal(size=6000)).tolist(), id="1e15"),
        pytest.param([9 * 10**18 + step for step in range(6000)], id="bigint"),
        pytest.param([-(2**63) + step for step in range(100)], id="least_bigint"),
        pytest.param([-9 * 10**18, 9 * 10**18, 1], id="wide_bigint"),
        pytest.param([1e150, -3e150, 5.0], id="1e150"),
    ],
)
def test_moments_match_exact_arithmetic(values, limit):
    numbers = column_of(values, limit).numbers
    exact = [Fraction(value) for value in values]
    mean = sum(exact) / len(exact)
    variance = float(sum((value - mean) ** 2 for value in exact) / len(exact))
    assert numbers.mean == pytest.approx(float(mean - numbers.origin), abs=1e-14 * variance**0.5)
    assert numbers.variance == pytest.approx(variance, rel=1e-14)


def test_a_constant_has_no_variance():
    numbers = column_of([0.1] * 1001).numbers
    assert (numbers.mean, numbers.variance) == (0.1, 0)


@pytest.mark.filterwarnings("error")
def test_huge_values_keep_their_mean():
    numbers = column_of([1.7e308, 1.5e308, -1e300, 1e300]).numbers
    assert (numbers.mean, numbers.variance) == (pytest.approx(8e307), np.inf)


def test_unsigned_integers_past_the_signed_range_stay_apart():
    numbers = column_of(pa.array([2**64 - 1, 2**64 - 3, None], pa.uint64())).numbers
    assert (numbers.origin, list(numbers.bins.low), numbers.variance) == (2**64 - 3, [0, 2], 1)


@LIMITS
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.arange(70_000), True),
        (np.arange(70_000.0), True),
        (np.r_[:70_000, 65_535], False),  # the pair lies across two windows
        ([1.0, 2.5], False),
        ([1, 2**62, 2**62 + 1], True),
        ([1.0, np.inf], False),
        (pa.nulls(3, pa.int64()), False),
    ],
)
def test_all_distinct(values, expected, limit):
    assert column_of(values, limit).numbers.all_distinct is expected


def test_a_column_may_turn_out_to_be_unsigned():
    reader = Dynamic([2**63 - 1], [None], pa.array([2**63 + 1], pa.uint64()))
    reader.columns = [Column("x", "integer", "bigint")]
    numbers = column_of(reader).numbers
    assert (numbers.origin, list(numbers.bins.low)) == (2**63 - 1, [0, 2])


def test_booleans_are_rates():
    profile = column_of([True, None, False, True, True])
    assert (profile.type, profile.missing, profile.numbers.mean) == ("boolean", 1, 0.75)


@pytest.mark.parametrize("values", [pa.array([], pa.float64()), [np.nan, None]])
def test_no_values_give_empty_bins(values):
    profile = column_of(values)
    assert profile.missing == profile.rows == len(values)
    assert (profile.numbers.bins.total, profile.numbers.mean, profile.numbers.variance) == (0, 0, 0)


@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()])
def test_numbers_as_levels_are_named_as_written(kind):
    values = pa.array([1, 1, 0.1, -0.0, 0.0, 0.0, np.inf, np.nan, None], kind)
    assert column_of(values, as_levels={"x"}).levels.counts == {"0": 3, "1": 2, "0.1": 1, "inf": 1}
