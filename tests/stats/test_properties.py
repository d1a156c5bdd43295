"""What must hold for any data."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from airflow_drift import compare
from airflow_drift.stats.binning import exact_bins, pool
from airflow_drift.stats.distributions import FINE
from airflow_drift.stats.dominance import cliffs_delta
from airflow_drift.stats.ranking import average_precision, roc_auc
from airflow_drift.stats.shape import kolmogorov_smirnov, wasserstein
from tests.support.findings import find

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

tied_values = st.lists(st.integers(-20, 20).map(float), min_size=2, max_size=60).map(np.array)
any_float = st.one_of(st.floats(), st.integers(-3, 3).map(float))
any_table = st.lists(
    st.tuples(
        any_float, any_float, st.sampled_from(["a", "b", "B", "", None]), st.sampled_from([True, False, None])
    ),
    max_size=50,
).map(lambda rows: pd.DataFrame(rows, columns=["x", "y", "level", "flag"]))


def bins_of(values):
    return exact_bins(np.sort(values))


def by_key(report):
    return {(f.feature, f.other_feature, f.measure): f for f in report.findings}


@seeded
@given(tied_values, tied_values)
def test_delta_and_ks_match_their_definitions(train, test):
    assert cliffs_delta(bins_of(train), bins_of(test)).value == pytest.approx(
        np.sign(train[:, None] - test).mean()
    )
    expected = stats.ks_2samp(train, test, method="asymp").statistic
    assert kolmogorov_smirnov(bins_of(train), bins_of(test)).value == pytest.approx(expected)


@seeded
@given(any_table, any_table, st.integers(0, 99))
def test_row_and_column_order_change_nothing(train, test, seed):
    shuffled = [
        table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
        for table in (train, test)
    ]
    assert by_key(compare(*shuffled)) == by_key(compare(train, test))


@seeded
@given(any_table, any_table)
def test_output_is_strict_json_and_nothing_is_undefined_without_a_reason(train, test):
    report = compare(train, test, policy={"target": "flag", "min_rows": 1})
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["verdict"] == report.verdict
    assert [f for f in report.findings if f.value is None and f.size is None and not f.reason] == []
    assert report.feature_kinds.keys() == set(train)
    assert str(report)


@seeded
@given(tied_values, tied_values)
def test_swapping_sides_flips_signs(train, test):
    forward, backward = (
        compare(pd.DataFrame({"x": a + 5.5}), pd.DataFrame({"x": b + 5.5}))
        for a, b in ((train, test), (test, train))
    )
    assert find(forward, "ks", "x").value == find(backward, "ks", "x").value
    for measure in ("cohens_d", "hedges_g", "cliffs_delta"):
        one, other = find(forward, measure, "x"), find(backward, measure, "x")
        flipped = [
            None if value is None else pytest.approx(-value)
            for value in (other.value, other.ci_high, other.ci_low)
        ]
        assert [one.value, one.ci_low, one.ci_high] == flipped


@seeded
@given(tied_values, tied_values, st.sampled_from([np.exp, np.cbrt, lambda x: 1e9 + 3 * x]))
def test_a_monotone_transform_leaves_delta_and_ks_alone(train, test, transform):
    plain, bent = (
        compare(*(pd.DataFrame({"x": f(x + 0.5)}) for x in (train, test))) for f in (np.positive, transform)
    )
    for measure in ("cliffs_delta", "ks"):
        assert find(bent, measure, "x").value == find(plain, measure, "x").value


@seeded
@given(st.integers(0, 10**6), st.floats(-2, 2), st.integers(0, 4))
def test_the_error_from_bins_stays_within_its_bound(seed, shift, decimals):
    rng = np.random.default_rng(seed)
    values = [
        rng.standard_t(2, 20_000).round(decimals),
        rng.normal(shift, 1, 5000),
        rng.normal(shift, 1, 5000).round(1),
    ]
    exact = bins_of(values[0]), bins_of(np.concatenate(values[1:]))
    coarse = [pool([bins, bins_of([])], replace(FINE, exact_values=0)) for bins in exact]
    for measure in (cliffs_delta, kolmogorov_smirnov, roc_auc, average_precision, wasserstein):
        truth, found = measure(*exact), measure(*coarse)
        assert truth.error_bound == 0
        assert abs(found.value - truth.value) <= found.error_bound + 1e-12
        assert found.error_bound <= 0.002 or measure in (average_precision, wasserstein)
