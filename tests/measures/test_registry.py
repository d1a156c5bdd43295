"""Properties that every registered measure has. A new one is tested here without a line being added."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from airflow_drift import compare
from airflow_drift.core.registry import built_in, kinds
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


def assert_same(one, other, name):
    def values(findings):
        return {place: f.value for place, f in findings.get(name, {}).items() if f.value is not None}

    assert values(one) == pytest.approx(values(other), rel=1e-7, abs=1e-9)
    assert {p: f.status for p, f in one.get(name, {}).items()} == {
        p: f.status for p, f in other.get(name, {}).items()
    }


def test_the_table_has_every_kind_and_reaches_every_measure_of_values():
    assert {f.feature_kind for f in plain()["schema"].values()} == set(kinds())
    assert {name for name, measure in MEASURES.items() if measure.kinds} - plain().keys() == set()


@pytest.mark.parametrize("name", MEASURES)
def test_every_measure(name, by_engine):
    assert MEASURES[name].about
    assert_same(plain(), shuffled(), name)
    assert_same(*by_engine, name)
    if MEASURES[name].scope == "column":
        assert {f.status for f in identical().get(name, {}).values()} <= {"pass", "info", "skipped"}
