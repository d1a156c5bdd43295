"""Samples, overlap and model summaries, on every database and engine."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics

from airflow_drift import Table
from airflow_drift.engines.contract import SAMPLE_ROWS
from airflow_drift.engines.stream.rows import float_codes
from airflow_drift.profiles.requests import CountsOf, ErrorsOf, OverlapOf, ProfileOf, SampleOf, ScoresOf
from airflow_drift.profiles.tables import Overlap
from tests.support.databases import SampleDatabase
from tests.support.databases_engines import assert_bins_describe, engine_on, every_engine, pushing_down
from tests.support.stream import ask, ask_both


def in_order(rows):
    return rows[np.lexsort(rows.T)]


@every_engine
def test_a_small_side_is_sampled_whole(database, choice):
    data = {
        "x": [1.5, 1.5, None, 0.0],
        "big": [2**62, 2**62, 2**62 + 1, 2**62 + 2],
        "spelt": ["7", "7", "", "8"],
    }
    database.write("t", pa.table({**data, "label": ["a", "a", "A", None]}))

    with engine_on(database.url, choice, test="t") as engine:
        sample = ask(engine, SampleOf("test", ["x", "big", "spelt", "label"], as_codes=["label"]))

    sample = sample[np.argsort(sample[:, 1])]
    np.testing.assert_array_equal(sample[:, :3], [[1.5, 0, 7], [1.5, 0, 7], [np.nan, 1, np.nan], [0, 2, 8]])
    assert sample[0, 3] == sample[1, 3] != sample[2, 3]
    assert sample[2, 3] == float_codes(pa.array(["A"], pa.large_string()).dictionary_encode())[0]
    assert np.isnan(sample[:, 3]).tolist() == [False, False, False, True]


@pytest.mark.slow
@pushing_down
def test_a_large_side_is_sampled_fairly_and_whatever_its_order(database):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(70_000, 2)), columns=["a", "b"])
    data[:28_000] = 0.0  # one row, repeated, that a threshold on the hash would take all or none of
    database.write("train", data)
    database.write("test", data.sample(frac=1, random_state=0)[["b", "a"]])

    with engine_on(database.url, "pushdown", train="train", test="test") as engine:
        profiles = ask_both(engine, ProfileOf)
        samples = ask_both(engine, SampleOf, ["a", "b"])

    np.testing.assert_array_equal(samples["train"], samples["test"])
    assert samples["train"].shape == (SAMPLE_ROWS, 2)
    assert abs((samples["train"][:, 0] == 0).sum() - 0.4 * SAMPLE_ROWS) <= 1
    assert set(map(tuple, samples["train"])) <= set(map(tuple, data.to_numpy()))
    train, test = (profile.columns["a"].numbers for profile in profiles.values())
    assert (train.mean, train.variance) == (test.mean, test.variance)  # to the last bit
    np.testing.assert_array_equal(train.bins.high, test.bins.high)


@every_engine
def test_overlap_compares_values_and_not_types(database, choice):
    days = pd.to_datetime(["2024-01-01"] * 4)
    train = {"n": [1, 1, None, 0], "s": ["a", "a", None, "b"], "b": [True, True, None, False], "at": days}
    test = {"n": [1.0, np.nan, -0.0, None], "s": ["A", None, "b", "b"], "b": [1, None, 0, 0], "at": days}
    ids = [2**62, 2**62 + 1, 0, -(2**62)], [2**62 + 1, 2**62 + 2, 2**62 + 3, 1]
    database.write("train", pa.table({**train, "id": ids[0], "spelt": [1.5, 2.0, None, 4.0]}))
    database.write("test", pa.table({**test, "id": ids[1], "spelt": ["1.50", "2", "", "x"]}))
    everything = Table("train", "id <> :id", {"id": "5"}), Table("test", "id <> :id", {"id": "0"})

    with engine_on(database.url, choice, train=everything[0], test=everything[1]) as engine:
        assert ask(engine, OverlapOf(list(train))) == Overlap(shared=2, train_duplicated=2, test_duplicated=0)
        assert ask(engine, OverlapOf(["id"])) == Overlap(shared=1, train_duplicated=0, test_duplicated=0)
        assert ask(engine, OverlapOf(["spelt"])) == Overlap(shared=3, train_duplicated=0, test_duplicated=0)


def test_overlap_across_two_databases_is_still_counted(postgres_url, duckdb_url):
    SampleDatabase("postgres", postgres_url).write("t", pd.DataFrame({"n": [1, 2, 2], "s": list("abb")}))
    SampleDatabase("duckdb", duckdb_url).write("t", pd.DataFrame({"n": [1.0, 2.0], "s": list("ac")}))

    with engine_on(postgres_url, "pushdown", test_url=duckdb_url, train="t", test="t") as engine:
        assert ask(engine, OverlapOf(["n", "s"])) == Overlap(shared=1, train_duplicated=2, test_duplicated=0)


@every_engine
def test_predictions(database, choice):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"label": rng.random(500) < 0.3, "shop": rng.choice(np.array(["a", "A", None]), 500)})
    data["score"] = np.r_[0, 1, 0.5, np.nan, rng.random(496).round(2)]
    data["champion"] = np.r_[rng.random(499), np.nan]
    data["amount"] = rng.normal(size=500)
    database.write("t", data)
    usable = data.dropna(subset=["score", "champion"])

    with engine_on(database.url, choice, test="t") as engine:
        counts = ask(engine, CountsOf("test", ["label", "shop"]))
        scores = ask(engine, ScoresOf("test", "score", ["label"], 0.5, paired_with="champion"))
        errors = ask(engine, ErrorsOf("test", "amount", "score", ["shop"], champion="champion"))

    sizes = data.fillna({"shop": ""}).groupby(["label", "shop"]).size()
    assert counts == {(str(int(label)), shop or None): size for (label, shop), size in sizes.items()}
    for label, rows in usable.groupby("label"):
        found = scores[str(int(label)),]
        assert_bins_describe(found.bins, rows.score)
        assert found.at_or_over_cutoff == (rows.score >= 0.5).sum()
        assert (found.sum, found.sum_squares) == pytest.approx(
            (rows.score.sum(), (rows.score**2).sum()), rel=1e-12
        )
        np.testing.assert_array_equal(in_order(found.pairs), in_order(rows[["score", "champion"]].to_numpy()))
    log_loss = -(scores["1",].sum_log + scores["0",].sum_log_complement) / len(usable)
    assert log_loss == pytest.approx(metrics.log_loss(usable.label, usable.score), rel=1e-12)

    rows, found = usable[usable.shop == "a"], errors["a",]
    error, champions = rows.score - rows.amount, rows.champion - rows.amount
    assert (found.rows, set(errors)) == (len(rows), {("a",), ("A",), (None,)})
    for moments, values in [
        (found.label, rows.amount),
        (found.losses.absolute, error.abs()),
        (found.losses.squared, error**2),
        (found.gaps.squared, error**2 - champions**2),
    ]:
        assert (moments.mean, moments.variance) == pytest.approx(
            (values.mean(), values.var(ddof=0)), rel=1e-12
        )


@pushing_down
def test_errors_too_large_or_small_to_square(database):
    data = {"g": ["huge", "huge", "tiny", "tiny"], "y": [0.0] * 4, "p": [1e200, 1.0, 1e-200, np.inf]}
    database.write("t", pd.DataFrame(data))

    with engine_on(database.url, "pushdown", test="t") as engine:
        errors = ask(engine, ErrorsOf("test", "y", "p", ["g"]))

    assert errors["huge",].losses.squared.mean == np.inf
    assert (
        errors["tiny",].rows,
        errors["tiny",].losses.absolute.mean,
        errors["tiny",].losses.squared.mean,
    ) == (
        1,
        1e-200,
        0,
    )
