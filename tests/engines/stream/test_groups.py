import datetime
import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import log_loss

from airflow_drift.engines.contract import MAX_SEGMENTS
from airflow_drift.engines.stream import groups
from airflow_drift.errors import UsageError
from airflow_drift.profiles.requests import CountsOf, ErrorsOf, ScoresOf
from airflow_drift.sources.frames import FrameReader
from tests.support.stream import AMPLE, TIGHT, Rebatched, ask, bits, engine_on, profile_of

LIMITS = pytest.mark.parametrize("limit", [AMPLE, TIGHT], ids=["in_memory", "spilled"])


@pytest.fixture(scope="module")
def frame():
    random, rows = np.random.default_rng(0), 9000
    return pd.DataFrame(
        {
            "country": pd.Categorical(random.choice(np.array(["de", "fr", "", None]), rows)),
            "label": random.choice([1.0, 0.0, -0.0], rows),
            "score": np.where(random.random(rows) < 0.1, np.nan, random.random(rows).round(2)),
            "champion": np.where(random.random(rows) < 0.1, np.nan, random.random(rows)),
            "day": pd.to_datetime(random.integers(5, size=rows), unit="D"),
        }
    )


@LIMITS
def test_a_segment_is_profiled_as_its_rows_alone_would_be(frame, limit):
    segments = profile_of(Rebatched(frame, 700), limit, segments=["country", "label"]).segments
    assert list(segments["country"]) == ["", "de", "fr", None]
    assert list(segments["label"]) == ["0", "1"]
    for name, rows in [("de", frame.country == "de"), (None, frame.country.isna())]:
        assert bits(segments["country"][name]) == bits(profile_of(frame[rows]))
    assert bits(segments["label"]["0"]) == bits(profile_of(frame[frame.label == 0]))


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([True, False, None], ["0", "1", None]),
        ([datetime.date(2024, 1, 2)], ["2024-01-02"]),
        ([np.nan, None, 2.5], ["2.5", None]),
        (pa.array([], pa.string()), []),
    ],
)
def test_segment_names(values, names):
    assert list(profile_of(pa.table({"x": values}), segments=["x"]).segments["x"]) == names


def test_too_many_segments_are_refused_without_reading_on():
    class Endless(FrameReader):
        def batches(self, names):
            return (pa.record_batch({"few": ["a"], "many": [step]}) for step in itertools.count())

    with pytest.raises(UsageError, match=f"over {MAX_SEGMENTS} values.*'many'"):
        profile_of(Endless(pa.table({"few": ["a"], "many": [0]})), segments=["few", "many"])


def test_the_most_segments_are_allowed():
    table = pa.table({"x": [*range(MAX_SEGMENTS), None]})
    assert len(profile_of(table, segments=["x"]).segments["x"]) == MAX_SEGMENTS + 1


def test_lists_cannot_be_segments():
    with pytest.raises(UsageError, match="'x' is list"):
        profile_of(pa.table({"x": [[1]]}), segments=["x"])


@LIMITS
def test_counts_match_pandas(frame, limit):
    with engine_on(Rebatched(frame, 700), memory_limit=limit) as engine:
        counts = ask(engine, CountsOf("train", ["label", "country"]))
        assert ask(engine, CountsOf("train", [])) == {(): len(frame)}
    expected = frame.groupby(["label", "country"], dropna=False, observed=True).size()
    assert counts == {
        (str(int(label)), None if pd.isna(country) else country): size
        for (label, country), size in expected.items()
    }


def test_too_many_combinations_are_refused(monkeypatch):
    monkeypatch.setattr(groups, "MAX_GROUPS", 99)
    with (
        engine_on(pa.table({"x": range(100)})) as engine,
        pytest.raises(UsageError, match=r"'x'.*combinations"),
    ):
        ask(engine, CountsOf("train", ["x"]))


@LIMITS
def test_scores_match_scikit_learn(frame, limit):
    with engine_on(Rebatched(frame, 700), memory_limit=limit) as engine:
        scores = ask(engine, ScoresOf("train", "score", ["label"], 0.3, paired_with="champion"))
    rows = frame.dropna(subset=["score", "champion"])
    loss = -(scores["1",].sum_log + scores["0",].sum_log_complement) / len(rows)
    assert loss == pytest.approx(log_loss(rows.label, rows.score), rel=1e-12)
    positives, found = rows[rows.label == 1], scores["1",]
    assert found.at_or_over_cutoff == (positives.score >= 0.3).sum()
    assert (found.sum, found.sum_squares) == pytest.approx(
        (positives.score.sum(), (positives.score**2).sum())
    )
    assert dict(zip(found.bins.low, found.bins.counts, strict=True)) == dict(positives.score.value_counts())
    assert sorted(found.pairs.tolist()) == sorted(positives[["score", "champion"]].to_numpy().tolist())


def test_a_single_precision_score_meets_a_cutoff_rounded_alike():
    with engine_on(pa.table({"score": pa.array([0.7, 0.6, np.inf, -np.inf], pa.float32())})) as engine:
        [scores] = ask(engine, ScoresOf("train", "score", [], 0.7)).values()
    assert (scores.at_or_over_cutoff, scores.bins.total, scores.sum) == (2, 4, pytest.approx(2.3))


@LIMITS
def test_errors_match_numpy(frame, limit):
    frame = frame.assign(score=frame.score.replace(0.5, np.inf).mask(frame.country == "fr"))
    with engine_on(Rebatched(frame, 700), memory_limit=limit) as engine:
        errors = ask(engine, ErrorsOf("train", "label", "score", ["country"], champion="champion"))
    assert list(errors) == [("",), ("de",), (None,)]
    rows, found = frame[(frame.country == "de") & np.isfinite(frame.score + frame.champion)], errors["de",]
    error = rows.score - rows.label
    assert found.rows == len(rows)
    for moments, terms in [
        (found.label, rows.label),
        (found.losses.absolute, error.abs()),
        (found.losses.squared, error**2),
        (found.gaps.squared, error**2 - (rows.champion - rows.label) ** 2),
    ]:
        assert (moments.mean, moments.variance) == pytest.approx((terms.mean(), terms.var(ddof=0)), rel=1e-12)


@pytest.mark.filterwarnings("error")
def test_an_error_too_large_to_square_is_not_left_out():
    with engine_on(pa.table({"label": [0.0, 1.0], "prediction": [1e200, 1.0]})) as engine:
        [errors] = ask(engine, ErrorsOf("train", "label", "prediction", [])).values()
    assert (errors.rows, errors.losses.absolute.mean, errors.losses.squared.mean) == (2, 5e199, np.inf)
