"""Sorting and binning with tiny windows and runs, so that every boundary is met."""

from collections import Counter
from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_drift.engines.stream import numbers, ordering
from airflow_drift.engines.stream.memory import SpillStore, Workspace
from airflow_drift.stats.distributions import Resolution

SPECIALS = st.sampled_from([0.0, -0.0, 1.0, np.inf, -np.inf, np.nan])


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    runs=st.lists(st.tuples(SPECIALS | st.floats(), st.integers(1, 150), st.booleans()), max_size=30),
    window=st.integers(20, 500),
    capacity=st.integers(100, 3000),
    allowance=st.sampled_from([16, 10_000]),
)
def test_bins_and_tallies_agree_with_a_plain_sort(runs, window, capacity, allowance):
    spread = [value + np.arange(size) if rising else np.full(size, value) for value, size, rising in runs]
    values = np.random.default_rng(0).permutation(np.concatenate([[], *spread]))
    expected = np.sort(values[~np.isnan(values)])

    with SpillStore(0, lambda: None) as spill, mock.patch.object(ordering, "WINDOW", window):
        ordered = ordering.sort_values(
            np.array_split(values, 3), len(values), Workspace(capacity * 24, spill)
        )
        bins = numbers.bins(ordered, Resolution(allowance, min(1 / 1024, 8 / allowance), 0))
        tallied = [pair for part in ordering.tally(ordered) for pair in zip(*part, strict=True)]

    assert tallied == sorted(Counter(expected[np.isfinite(expected)]).items())
    assert bins.total == len(expected)
    assert np.array_equal(bins.low, expected[bins.cumulative[:-1]])
    assert np.array_equal(bins.high, expected[bins.cumulative[1:] - 1])
    assert (bins.high[:-1] < bins.low[1:]).all()
    assert (bins.counts[bins.low < bins.high] <= len(expected) / 1024).all()
