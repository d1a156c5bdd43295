"""Merged profiles must say what the profile of all the rows says, within the bounds that they give."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_drift.measures.kinds import KINDS
from airflow_drift.policy import Policy
from airflow_drift.profiles.merging import merge
from airflow_drift.profiles.redaction import safe_to_keep
from airflow_drift.profiles.requests import DerivedColumn, PeriodsOf
from airflow_drift.profiles.tables import RankCorrelations, TableProfile
from airflow_drift.stats import categories, dominance
from tests.support.bounds import SHAPES, assert_bounds_hold
from tests.support.stream import ask, bits, engine_on, profile_of

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def in_parts(data, parts, how):
    """The profiles of stretches of the rows: as the engine gives a side's or a period's, or as stored."""
    part = np.arange(len(data)) * parts // len(data)
    if how == "coarse":
        with engine_on(data.assign(day=part * 86_400)) as engine:
            return list(ask(engine, PeriodsOf("train", DerivedColumn("day", "day"), ["x"])).values())
    fresh = [profile_of(data[part == index]) for index in range(parts)]
    kind = "numeric" if pd.api.types.is_numeric_dtype(data.x) else "categorical"
    return fresh if how == "fresh" else [safe_to_keep(each, {"x": kind}, Policy(), KINDS) for each in fresh]


def test_two_halves_equal_the_whole():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "x": rng.choice([*rng.normal(size=300), np.nan, np.inf, -np.inf], 2000),
            "id": 10**17 + np.arange(2000),
            "constant": 0.1,
            "late": np.r_[np.full(1000, np.nan), np.arange(1000)],
            "spelt": rng.choice(["1", "2.5", "", "3"], 2000),
            "town": rng.zipf(1.5, 2000).astype(str) + "t",
            "shop": np.r_[["new"] * 5, rng.choice(["a", "b", None], 1995)],
        }
    )
    whole = profile_of(data, segments=["shop"])

    merged = merge([profile_of(half, segments=["shop"]) for half in (data[:700], data[700:])])

    for found, expected in ((merged, whole), (merged.segments["shop"][None], whole.segments["shop"][None])):
        for name, column in expected.columns.items():
            assert bits(replace(found[name], numbers=None)) == bits(replace(column, numbers=None))
            if numbers := column.numbers:
                own = found[name].numbers
                assert (own.mean, own.variance) == pytest.approx(
                    (numbers.mean, numbers.variance), rel=1e-12, abs=0
                )
                assert bits(replace(own, mean=0, variance=0)) == bits(replace(numbers, mean=0, variance=0))
    assert merged.segments["shop"]["new"].rows == 5


@seeded
@given(
    shape=st.sampled_from(list(SHAPES)),
    rows=st.sampled_from([400, 3000, 20_000]),
    parts=st.sampled_from([2, 5, 12]),
    how=st.sampled_from(["fresh", "coarse", "stored"]),
    has_trend=st.booleans(),
    seed=st.integers(0, 999),
)
def test_the_bounds_of_merged_numbers_are_honest(shape, rows, parts, how, has_trend, seed):
    rng = np.random.default_rng(seed)
    values, others = SHAPES[shape](rng, rows), SHAPES[shape](rng, 500)
    if has_trend:
        values = values[np.argsort(values.argsort().argsort() + rng.normal(0, rows / 4, rows))]
    profiles = in_parts(pd.DataFrame({"x": values}), parts, how)

    for merged in (merge(profiles), merge([profiles[0], merge(profiles[1:])])):
        assert_bounds_hold(merged["x"].numbers, values, others)


@pytest.mark.parametrize("how", ["coarse", "stored"])
def test_the_bounds_of_many_periods_are_narrow(how):
    rng = np.random.default_rng(1)
    merged = merge(in_parts(pd.DataFrame({"x": rng.lognormal(size=52_000)}), 26, how))["x"].numbers
    today = profile_of(pd.DataFrame({"x": rng.lognormal(size=2000)}))["x"].numbers

    assert dominance.cliffs_delta(merged.bins, today.bins).error_bound < 0.02


@seeded
@given(st.sampled_from([1.1, 1.5, 3]), st.sampled_from(["coarse", "stored"]), st.integers(0, 999))
def test_the_bounds_of_merged_levels_are_honest(tail, how, seed):
    rng = np.random.default_rng(seed)
    train, test = (
        pd.DataFrame({"x": (rng.zipf(tail, 3000) % 900 + shift).astype(str) + "t"}) for shift in (0, seed % 2)
    )
    merged, truth = merge(in_parts(train, 4, how))["x"].levels, train.x.value_counts()

    found, _ = categories.total_variation(categories.cross(merged, profile_of(test)["x"].levels))

    distance = truth.sub(test.x.value_counts(), fill_value=0).abs().sum() / 6000
    assert abs(found.value - distance) <= found.error_bound + 1e-12
    assert merged.total == 3000
    assert 0 <= truth[list(merged.counts)].sum() - sum(merged.counts.values()) <= merged.uncounted
    assert max(truth.drop(list(merged.counts)), default=0) <= merged.unnamed_ceiling


def test_correlations_are_weighed_by_their_rows():
    def table(names, r, rows):
        matrices = np.array([[1, r], [r, 1]]), np.full((2, 2), 1 / rows), np.full((2, 2), rows)
        return TableProfile(rows, {}, correlations=RankCorrelations(names, *matrices))

    found = merge(
        [table(("a", "b"), 0.1, 100), table(("b", "a"), 0.5, 300), table(("a", "c"), np.nan, 9)]
    ).correlations

    assert found.names == ("a", "b", "c")
    assert (found.values[0, 1], found.variances[0, 1], found.rows[0, 1]) == pytest.approx((0.4, 1 / 400, 400))
    assert np.isnan(found.values[2, :2]).all()
