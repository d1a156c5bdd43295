import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_drift.report.axes import DiscreteAxis, choose_axis
from airflow_drift.stats.binning import exact_bins, pool
from airflow_drift.stats.distributions import FINE

ROWS = 5000
NORMAL = np.random.default_rng(0).normal(50, 10, ROWS)


def bins_of(values):
    return pool([exact_bins(np.sort(np.asarray(side, dtype=float))) for side in (values, [])], FINE)


def spoilt(share, value):
    return np.where(np.arange(ROWS) < share * ROWS, value, NORMAL)


def test_bars_agree_with_numpy():
    train, test = NORMAL, NORMAL * 1.2 + 5
    axis = choose_axis([bins_of(train), bins_of(test)], 0)
    inside = slice(2 * axis.has_below, len(axis.labels) - 2 * axis.has_above)
    for values in (train, test):
        expected = np.histogram(values, axis.edges)[0] / ROWS
        assert axis.shares(bins_of(values))[inside] == pytest.approx(expected, abs=2 / 1024)


@pytest.mark.parametrize(
    ("share", "value"),
    [(1 / ROWS, 1e15), (0.05, -9999), (0.3, -9999), (0.9, 9999), (1, -9999), (0.1, np.inf)],
)
def test_a_sentinel_or_outlier_gets_a_bar_of_its_own_and_leaves_the_rest_spread_out(share, value):
    train, test = bins_of(NORMAL), bins_of(spoilt(share, value))
    axis = choose_axis([train, test], 0)
    assert (axis.shares(train) > 0.02).sum() >= 7
    assert axis.shares(test)[0 if value < 0 else -1] == pytest.approx(share, abs=0.005)


def test_a_mostly_zero_column_still_shows_the_shape_of_the_rest():
    bins = bins_of(spoilt(0.9, 0))
    assert (choose_axis([bins, bins], 0).shares(bins) > 0.003).sum() >= 8


@pytest.mark.parametrize(
    ("train", "test", "origin", "labels"),
    [
        ([5] * 9, [7] * 9, 0, ["5", "7"]),
        ([0.1] * 9, [0.1] * 9, 0, ["0.1"]),
        ([1, 2], [1.001, 2.001], 0, ["1", "1.001", "2", "2.001"]),
        ([-9999, 1, 2], [1, np.inf], 0, ["-9999", "1", "2", "∞"]),
        ([1, 2], [2, 3], 10**15 + 10, [f"1,000,000,000,000,01{last}" for last in "123"]),
    ],
)
def test_few_values_get_a_labelled_bar_each(train, test, origin, labels):
    axis = choose_axis([bins_of(train), bins_of(test)], origin)
    assert isinstance(axis, DiscreteAxis)
    assert axis.labels == labels


@pytest.mark.parametrize("values", [np.arange(50), np.arange(50) / 10, np.arange(-30, 30) / 100])
def test_evenly_spaced_values_give_even_bars(values):
    bins = bins_of(values.repeat(20))
    shares = choose_axis([bins], 0).shares(bins)
    assert shares == pytest.approx(np.full(len(shares), 1 / len(shares)))


_SIDE = st.lists(st.floats(allow_nan=False), min_size=1, max_size=60)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(_SIDE, _SIDE)
@pytest.mark.filterwarnings("error")
def test_any_floats_give_few_bars_that_hold_every_row(train, test):
    sides = [bins_of(train), bins_of(test)]
    axis = choose_axis(sides, 0)
    assert len(axis.labels) <= 36
    assert axis.ticks
    for bins in sides:
        assert axis.shares(bins).sum() == pytest.approx(1)
        assert all(-1 < axis.locate(value)[0] < len(axis.labels) for value in bins.low)
