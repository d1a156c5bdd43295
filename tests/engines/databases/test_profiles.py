"""Every database and engine must give the profile that NumPy and pandas give."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from airflow_drift import Table, compare
from airflow_drift.engines.contract import MAX_SEGMENTS
from airflow_drift.errors import UsageError
from airflow_drift.profiles.requests import CountsOf, OverlapOf, ProfileOf, SampleOf, ScoresOf
from airflow_drift.stats.distributions import MAX_LEVELS
from tests.support.databases_engines import assert_bins_describe, engine_on, every_engine, on, pushing_down
from tests.support.stream import ask

SAMPLED = ("correlation_shift", "collinearity", "vif")


def hard_numbers(rows, seed=0):
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=rows)
    return {
        "normal": normal,
        "outlier": np.r_[1e15, rng.random(rows - 1)],
        "near_1e15": 1e15 + rng.normal(size=rows),
        "clusters": np.r_[0.0, 1e9 + rng.integers(0, 3, rows - 1) + rng.normal(size=rows - 1) / 1000],
        "spike": np.where(rng.random(rows) < 0.3, 100.0, 100 + normal),
        "zeros": np.where(rng.random(rows) < 0.7, normal * 0, rng.lognormal(size=rows)),
        "close_few": np.r_[1e12, 1 + rng.integers(0, 3000, rows - 1) * 2.0**-50],
        "extremes": np.sign(normal) * 10 ** rng.uniform(-300, 300, rows),
        "tiny": normal * 1e-100,
        "holes": np.r_[np.inf, np.inf, -np.inf, np.nan, normal[4:]],
        "constant": np.full(rows, 0.1),
        "counts": rng.poisson(3, rows),
        "near_9e18": 9 * 10**18 + rng.permutation(rows),
        "any_bigint": rng.integers(-9 * 10**18, 9 * 10**18, rows),
        "prices": rng.integers(0, rows * 200, rows),
        "whole_floats": rng.permutation(rows) * 3.0,
    }


def assert_numbers_describe(column, values):
    numbers, present = column.numbers, values[values == values]
    assert (column.rows, column.missing) == (len(values), len(values) - len(present))
    shifted = (present - values.dtype.type(numbers.origin)).astype(float)
    assert_bins_describe(numbers.bins, shifted)
    finite = shifted[np.isfinite(shifted)]
    with np.errstate(over="ignore"):
        mean, variance = math.fsum(finite) / len(finite), finite.var()
    assert numbers.mean == pytest.approx(mean, rel=1e-13, abs=np.abs(finite).max() * 1e-15)
    assert numbers.variance == (pytest.approx(variance, rel=1e-10, abs=0) if np.ptp(finite) else 0)
    is_whole = len(finite) == len(present) and (present % 1 == 0).all()
    assert numbers.all_distinct == (is_whole and len(np.unique(present)) == len(present))


def profile(database, choice, data, **request):
    database.write("t", data)
    with engine_on(database.url, choice, test="t") as engine:
        assert engine.name == choice
        return ask(engine, ProfileOf("test", **request))


def check_hard_numbers(database, choice, rows):
    columns = hard_numbers(rows)
    if not database.has_infinities:
        columns["holes"][:3] = np.nan
    found = profile(database, choice, pa.table(columns))
    for name, values in columns.items():
        print(name)
        assert_numbers_describe(found.columns[name], values)
    assert found.columns["near_9e18"].numbers.variance == pytest.approx((rows**2 - 1) / 12, rel=1e-12)


@every_engine
def test_hard_numbers(database, choice):
    check_hard_numbers(database, choice, 300)


@pytest.mark.slow
@pushing_down
def test_bins_are_refined_until_none_is_heavy(database):
    check_hard_numbers(database, "pushdown", 70_000)


@pytest.mark.slow
@pushing_down
def test_the_true_error_is_within_the_bound_and_the_verdict_is_the_streams(database):
    names = ["normal", "outlier", "clusters", "spike"]
    train, test = (pd.DataFrame(hard_numbers(70_000, seed))[names] for seed in (1, 2))
    test["normal"] += 0.8
    database.write("train", train)
    database.write("test", test)

    pushed, streamed = compare("train", "test", db=database.url, engine="pushdown"), compare(train, test)

    by_key = {(finding.feature, finding.measure): finding for finding in pushed.findings}
    for name in names:
        delta = 2 * stats.mannwhitneyu(train[name], test[name]).statistic / 70_000**2 - 1
        for measure, truth in {
            "cliffs_delta": delta,
            "ks": stats.ks_2samp(train[name], test[name])[0],
        }.items():
            found = by_key[name, measure]
            assert abs(found.value - truth) <= found.error_bound + 1e-12
            assert 0 < found.error_bound <= 0.002
    assert pushed.verdict == streamed.verdict == "block"
    statuses = [
        {(f.feature, f.measure): f.status for f in run.findings if f.feature and f.measure not in SAMPLED}
        for run in (pushed, streamed)
    ]
    assert statuses[0] == statuses[1]


@every_engine
def test_each_type(database, choice):
    levels = ["Yes", "yes", "yes ", "yés", "", "NA", "'; --", "a\\b", "1\n", "Yes", None]
    data = pa.table(
        {
            "level": levels,
            "flag": [True] * 3 + [False] * 7 + [None],
            "whole": [*range(10), None],
            "single": pa.array([0.1] * 6 + [1234.5678] * 4 + [None], pa.float32()),
            "exact": pa.array([None] + ["0.1"] * 10).cast(pa.decimal128(38, 10)),
            "spelt": ["1", " 2.5 ", "+3", "-.5e1", "5.", "inf", "1e999", "1e-999", "", "x", None],
            "digits": [str(9 * 10**18 + i) for i in range(11)],
            "at": pa.array([*range(10), None], pa.timestamp("s")),
            "blob": [b"\xff"] * 10 + [None],
            "nothing": pa.array([None] * 11, pa.float64()),
        }
    )

    found = profile(database, choice, data, as_levels=frozenset({"whole", "flag"})).columns

    assert {name: column.missing for name, column in found.items()} == {
        name: data[name].null_count for name in data.column_names
    }
    assert found["level"].levels.counts == Counter(levels[:-1])
    assert (found["level"].levels.distinct, found["level"].levels.singletons) == (9, 8)
    assert (found["level"].blank, found["level"].numbers) == (2, None)
    assert found["flag"].numbers.mean == pytest.approx(0.3)
    assert found["flag"].levels.counts == {"0": 7, "1": 3}
    assert list(found["whole"].levels.counts) == list("0123456789")
    assert_bins_describe(found["single"].numbers.bins, data["single"].drop_null().to_numpy())
    assert found["single"].numbers.single_precision == (database.name not in ("sqlite", "snowflake"))
    assert_bins_describe(found["exact"].numbers.bins, [0.1] * 10)
    assert_bins_describe(found["spelt"].numbers.bins, [1, 2.5, 3, -5, 5, np.inf, np.inf, 0])
    assert found["digits"].numbers.variance == pytest.approx(10)
    assert (found["at"].type, found["blob"].type) == ("time", "other")
    assert found["nothing"].numbers.bins.total == 0


@every_engine
def test_segments(database, choice):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "country": rng.choice(np.array(["de", "DE", "'", None]), 400),
            "rate": rng.choice([0.5, 2.0, np.nan], 400),
            "day": rng.choice(pd.to_datetime(["2024-01-01", "2024-01-02"]).date, 400),
            "x": rng.normal(size=400),
        }
    )
    data.loc[data.country == "de", "x"] = 0.1

    found = profile(database, choice, data, segments=("country", "rate", "day")).segments

    assert {by: set(found[by]) for by in found} == {
        "country": {"de", "DE", "'", None},
        "rate": {"0.5", "2", None},
        "day": {"2024-01-01", "2024-01-02"},
    }
    for country, segment in found["country"].items():
        rows = data[data.country.isna() if country is None else data.country == country]
        assert_numbers_describe(segment.columns["x"], rows.x.to_numpy())
    assert found["rate"]["2"].columns["country"].levels.counts == Counter(
        data[data.rate == 2].country.dropna()
    )


@every_engine
def test_too_many_segments_are_refused(database, choice):
    with pytest.raises(UsageError, match=f"over {MAX_SEGMENTS} values .* 'id'"):
        profile(database, choice, pd.DataFrame({"id": range(MAX_SEGMENTS + 1)}), segments=("id",))


@every_engine
def test_a_filter_that_matches_nothing(database, choice):
    database.write("t", pd.DataFrame({"x": [1.0], "s": ["a"]}))
    with engine_on(database.url, choice, test=Table("t", "x > :least", {"least": 5})) as engine:
        found = ask(engine, ProfileOf("test", segments=("s",)))
        assert ask(engine, SampleOf("test", ["x"])).shape == (0, 1)
        assert ask(engine, CountsOf("test", ["s"])) == ask(engine, ScoresOf("test", "x", ["s"], 0.5)) == {}
    assert (found.rows, found.segments, found.columns["x"].numbers.bins.total) == (0, {"s": {}}, 0)


@pushing_down
def test_a_long_tail_keeps_its_most_frequent_levels(database):
    rare = [f"{'aB'[i % 2]}{i}" for i in range(MAX_LEVELS + 500)]

    found = profile(database, "pushdown", pd.DataFrame({"s": [*rare, "z", "z"]})).columns["s"].levels

    assert list(found.counts) == ["z", *sorted(rare)[: MAX_LEVELS - 1]]
    assert (found.distinct, found.singletons) == (len(rare) + 1, len(rare))
    assert (found.unnamed_rows, found.unnamed_ceiling) == (501, 1)


@pytest.mark.parametrize("choice", ["stream", "pushdown"])
@on("postgres", "duckdb")
def test_levels_ignore_a_collation_that_ignores_case(database, choice):
    if database.name == "postgres":
        database.execute(
            "CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
    database.execute("CREATE TABLE t (s text COLLATE nocase)")
    database.execute("INSERT INTO t VALUES ('Yes'), ('yes'), ('yes')")
    assert database.execute("SELECT count(*) FROM t WHERE s = 'YES'") == [(3,)]

    with engine_on(database.url, choice, train="t", test="t") as engine:
        found = ask(engine, ProfileOf("test", segments=("s",)))
        assert ask(engine, OverlapOf(["s"])).train_duplicated == 2

    assert found.columns["s"].levels.counts == {"yes": 2, "Yes": 1}
    assert {name: segment.rows for name, segment in found.segments["s"].items()} == {"yes": 2, "Yes": 1}
