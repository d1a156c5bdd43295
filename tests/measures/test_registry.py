"""Properties that every registered measure has. A new one is tested here without a line being added."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from airflow_drift import Baseline, compare
from airflow_drift.catalogue import built_in
from airflow_drift.measures.kinds import KINDS
from tests.support.databases import SampleDatabase

MEASURES = built_in("drift")
POLICY = {
    "target": "label",
    "segments": ["plan"],
    "features": {
        "price": {"min": 0, "max": 50},
        "plan": {"values": ["a", "b"]},
        "order_id": {"unique": True},
    },
}


def table(seed, rows=900):
    """A column of every kind."""
    rng = np.random.default_rng(seed)
    size = rng.normal(size=rows)
    return pd.DataFrame(
        {
            "size": size,
            "price": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(size + seed / 4)),
            "ratio": np.where(rng.random(rows) < 0.02, np.inf, rng.poisson(3, rows)),
            "flag": rng.random(rows) < 0.3,
            "plan": rng.choice(["a", "b", "c"], rows),
            "label": (size + rng.normal(size=rows) > 0).astype(int),
            "order_id": np.arange(rows) + seed * rows,
            "seen_at": pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(10**7, size=rows), "s"),
            "note": [f"call number {number} back soon" for number in rng.integers(10**9, size=rows)],
            "wait": pd.to_timedelta(rng.exponential(60, rows), "s").round("ms"),
            "embedding": list(rng.normal(np.arange(20), 1, (rows, 20))),
            "refund": np.where(rng.random(rows) < 0.8, 0, rng.lognormal(size=rows)),
            "delay": np.where(np.arange(rows) < seed, 1e12, rng.normal(size=rows)),
            "extra": [f'{{"n": {number}}}' for number in rng.integers(99, size=rows)],
        }
    )


def by_measure(report):
    found = {}
    for f in report.findings:
        place = f.feature, f.other_feature, f.segment_value
        found.setdefault(f.measure, {})[place] = f
    return found


@cache
def plain():
    return by_measure(compare(table(0), table(1), policy=POLICY))


@cache
def shuffled():
    tables = (
        table(seed).sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=0)
        for seed in (0, 1)
    )
    return by_measure(compare(*tables, policy=POLICY))


@cache
def identical():
    limits = {
        name: {"block": 0} for name, each in MEASURES.items() if each.scope == "column" and each.limited_in
    }
    return by_measure(compare(table(0), table(0), policy={"target": "label", "thresholds": limits}))


@pytest.fixture(scope="module")
def by_engine(tmp_path_factory):
    database = SampleDatabase("duckdb", f"duckdb:///{tmp_path_factory.mktemp('registry')}/data.duckdb")
    database.write("train", table(0)), database.write("test", table(1))
    options = {"db": database.url, "policy": POLICY}
    return [
        by_measure(compare("train", "test", engine=engine, **options)) for engine in ("stream", "pushdown")
    ]


@pytest.fixture(scope="module")
def by_window(tmp_path_factory):
    """Against a whole table, against a baseline of it, and against a window of its two halves."""
    policy, whole = {"target": "label", "segments": ["plan"]}, table(0)
    history = f"sqlite:///{tmp_path_factory.mktemp('window')}/history.db"

    def against(*parts):
        baseline = Baseline(f"in {len(parts)}", window=len(parts))
        options = {"name": baseline.name, "history": history, "policy": policy}
        for day, part in enumerate([*parts, table(1)], start=1):
            report = compare(baseline, part, data_time=f"2026-01-0{day}", **options)
        assert report.train_rows == len(whole)
        return by_measure(report)

    return (
        by_measure(compare(whole, table(1), policy=policy)),
        against(whole),
        against(whole[:450], whole[450:]),
    )


def assert_same(one, other, name):
    def values(findings):
        return {place: f.value for place, f in findings.get(name, {}).items() if f.value is not None}

    assert values(one) == pytest.approx(values(other), rel=1e-7, abs=1e-9)
    assert {p: f.status for p, f in one.get(name, {}).items()} == {
        p: f.status for p, f in other.get(name, {}).items()
    }


def test_the_table_has_every_kind_and_reaches_every_measure_of_values():
    assert {f.feature_kind for f in plain()["schema"].values()} == set(KINDS)
    assert {
        name for name, measure in MEASURES.items() if measure.kinds and measure.needs != "past"
    } - plain().keys() == set()


@pytest.mark.parametrize("name", MEASURES)
def test_every_measure(name, by_engine):
    assert MEASURES[name].about
    assert_same(plain(), shuffled(), name)
    assert_same(*by_engine, name)
    if MEASURES[name].scope == "column":
        assert {f.status for f in identical().get(name, {}).values()} <= {"pass", "info", "skipped"}


@pytest.mark.slow
# Normality is a yes or no, which has no error to bound.
@pytest.mark.parametrize("name", sorted(MEASURES.keys() - {"normality"}))
def test_a_window_of_two_halves_gives_the_value_on_the_whole(name, by_window):
    whole, stored, merged = (
        {place: f for place, f in each.get(name, {}).items() if f.value is not None} for each in by_window
    )
    if MEASURES[name].scope == "column":
        assert merged.keys() == stored.keys()
    for place in merged.keys() & whole.keys():
        found, truth = merged[place], whole[place]
        if found.error_bound is None and truth.error_bound is not None:
            assert name in ("psi", "jensen_shannon", "correlation_shift", "label_fit"), (
                "any other must state its bound"
            )
        else:
            bound = (found.error_bound or 0) + (truth.error_bound or 0)
            assert found.value == pytest.approx(truth.value, abs=bound + 1e-9), place
