"""No one's number can be read back from anything that is stored or shown."""

import json
import sqlite3
from contextlib import closing
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from airflow_drift import Baseline, compare, evaluate
from airflow_drift.history import History
from airflow_drift.report.html import render_html
from tests.support.bounds import SHAPES, assert_bounds_hold
from tests.support.privacy import assert_nothing_rare_in, assert_private, numbers_in

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def staff(shape, rows, offices, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {"pay": SHAPES[shape](rng, rows), "office": rng.integers(0, offices, rows).astype(str) + "o"}
    )


def stored_check(train, test, folder, **policy):
    url = f"sqlite:///{folder / 'history.db'}"
    report = compare(train, test, policy={"features": {"pay": {"kind": "numeric"}}, **policy}, history=url)
    with History(url) as history:
        run = history.load(report.history_id)
    with closing(sqlite3.connect(folder / "history.db")) as connection:
        selects = ("* FROM drift_stats", "level, low, high FROM drift_bins")  # a count may equal any salary
        in_views = [connection.execute(f"SELECT {each}").fetchall() for each in selects]
    return run, [json.dumps(run.to_dict()), render_html(run), str(report), str(in_views)]


@settings(
    derandomize=True, max_examples=25, deadline=None, database=None, phases=[Phase.explicit, Phase.generate]
)
@given(
    shapes=st.lists(st.sampled_from(list(SHAPES)), min_size=1, max_size=2),
    rows=st.tuples(*[st.sampled_from([3, 11, 35, 201, 1001, 7001])] * 2),
    offices=st.sampled_from([0, 0, 2, 20]),
    seed=st.integers(0, 999),
)
@example(shapes=["zeros"], rows=(201, 35), offices=0, seed=1)
@example(shapes=["sparse"], rows=(1001, 201), offices=2, seed=1)
def test_no_rare_number_is_stored_or_shown(tmp_path_factory, shapes, rows, offices, seed):
    sides = {
        "train": staff(shapes[0], rows[0], offices or 1, seed),
        "test": staff(shapes[-1], rows[1], offices or 1, seed + 1),
    }

    run, shown = stored_check(
        *sides.values(), tmp_path_factory.mktemp("run"), segments=["office"] * bool(offices)
    )

    for side, data in sides.items():
        profile = run.profiles[side]
        assert_private(profile.columns["pay"].numbers, data.pay, data.pay)
        for office, part in profile.segments.get("office", {}).items():
            assert_private(part.columns["pay"].numbers, data.pay[data.office == office], data.pay)
    assert_nothing_rare_in(shown, pd.concat(sides.values()).pay)


@pytest.mark.slow
@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.sampled_from(list(SHAPES)),
    st.sampled_from([30, 200, 2000, 80_000]),
    st.booleans(),
    st.integers(0, 999),
)
def test_the_bounds_against_a_stored_profile_are_honest(shape, rows, has_segments, seed):
    data, others = staff(shape, rows, 2, seed), SHAPES[shape](np.random.default_rng(seed + 1), 500)
    policy = {"features": {"pay": {"kind": "numeric"}}, "segments": ["office"] * has_segments}

    stored = compare(data, data[:50], policy=policy).profiles["train"]

    assert_bounds_hold(stored.columns["pay"].numbers, data.pay.to_numpy(), others)
    for office, part in stored.segments.get("office", {}).items():
        assert_bounds_hold(part.columns["pay"].numbers, data.pay[data.office == office].to_numpy(), others)


@pytest.mark.slow
def test_fifty_thousand_salaries_in_fifty_offices(tmp_path):
    data = staff("salaries", 50_000, 50, 0)

    run, shown = stored_check(data, data, tmp_path, segments=["office"])

    for office, part in run.profiles["test"].segments["office"].items():
        assert_private(part.columns["pay"].numbers, data.pay[data.office == office], data.pay)
    assert_nothing_rare_in(shown, data.pay)


def test_the_medians_of_past_periods_are_nobodys():
    rng, week = np.random.default_rng(0), np.repeat(np.arange(13), 101)
    data = pd.DataFrame(
        {"at": pd.to_datetime(19_000 + 7 * week, unit="D"), "kg": rng.normal(40 + 6 * week, 9).round(1)}
    )

    told = [
        each
        for each in compare(data[week < 12], data[week == 12]).findings
        if each.usual_low and each.feature == "kg"
    ]

    shown = {end for each in told for end in (each.usual_low, each.usual_high, *numbers_in(each.message))}
    assert max(each.usual_high for each in told) == pytest.approx(data.kg[week == 11].median(), abs=1)
    assert not shown & set(data.groupby(week).kg.median()[6:])


def test_the_whole_less_its_segments_does_not_give_a_lone_row_away():
    mean_errors, bins_found = [], 0
    for seed in range(12):
        data = staff("normal", 600, 1, seed)
        data.loc[0, "office"] = "alone"
        report = compare(data, data, policy={"segments": ["office"]})
        whole = report.profiles["test"].columns["pay"].numbers
        rest = report.profiles["test"].segments["office"]["0o"].columns["pay"].numbers
        told = [each.test_value for each in report.findings if each.measure == "cohens_d"]
        mean_errors += [abs(600 * a - 599 * b - data.pay[0]) for a, b in ((whole.mean, rest.mean), told)]

        shared, in_whole, in_rest = np.intersect1d(whole.bins.high, rest.bins.high, return_indices=True)
        left = np.diff(whole.bins.cumulative[1:][in_whole] - rest.bins.cumulative[1:][in_rest])
        spans = [span for span, rows in zip(pairwise(shared), left, strict=True) if rows == 1]
        bins_found += any(low < data.pay[0] < high for low, high in spans)

    assert np.median(mean_errors) > 3  # a third of the standard deviation
    assert bins_found <= 3


@pytest.mark.parametrize(
    "others", [np.zeros(999), np.tile([9.99, 19.99, 5], 333), np.linspace(3e4, 7e4, 999)]
)
def test_sums_do_not_give_away_the_one_row_that_differs(others):
    lone = 87_654_321.09 if others[-1] > 100 else 14.37
    report = compare(
        pd.DataFrame({"pay": np.r_[others, others[0]]}), pd.DataFrame({"pay": np.r_[others, lone]})
    )
    stored, found = (
        report.profiles["test"].columns["pay"].numbers,
        {each.measure: each for each in report.findings},
    )

    guesses = [
        *(1000 * mean - others.sum() for mean in (stored.mean, found["ks"].test_value)),
        np.sqrt(abs(1000 * (stored.variance + stored.mean**2) - (others**2).sum())),
        1000 * found["wasserstein"].value + others[0],
        1000 * stored.bins.displaced,
    ]

    assert min(abs(guess / lone - 1) for guess in guesses) > 0.01
    truth = abs(lone - others[0]) / 1000
    assert abs(found["wasserstein"].value - truth) <= found["wasserstein"].error_bound


def test_a_few_rows_are_not_described():
    few, many = pd.DataFrame({"pay": [61_234.56] * 3}), staff("normal", 500, 1, 0)[["pay"]]
    reports = [compare(many, few), compare(few, many), compare(few, few + 1111)]
    reports.append(
        evaluate(
            *(side.assign(guess=0.5) for side in (few[:1], few[:1] * 2)),
            label="pay",
            prediction="guess",
            problem="regression",
        )
    )
    classes = pd.DataFrame({"y": [1, 2, 3] * 20 + [7_654_321]})
    reports.append(
        evaluate(
            test=classes.assign(guess=classes.y), label="y", prediction="guess", problem="classification"
        )
    )

    for report in reports:
        told = [
            (each.feature, each.message, each.advice)
            for each in report.findings
            if each.measure not in ("mae", "rmse", "rmse_drop")
        ]
        assert not {round(number, -1) for number in numbers_in(str([told, report.details]))} & {
            61_230,
            62_350,
            7_654_320,
        }
    assert {each.test_value for each in reports[0].findings if each.measure == "ks"} == {None}


FAULTS = {
    "another unit": lambda pay, rng: pay * 100,
    "sentinels": lambda pay, rng: np.where(rng.random(len(pay)) < 0.1, -9999, pay),
    "some wild": lambda pay, rng: np.where(rng.random(len(pay)) < 0.1, pay * 1000 + 1e7, pay),
    "stuck": lambda pay, rng: np.full(len(pay), 12.0),
}


@pytest.mark.slow
@pytest.mark.parametrize("rows", [300, 2000])
def test_against_a_baseline_clean_data_passes_and_faults_block(tmp_path, rows):
    def table(seed):
        rng = np.random.default_rng(seed)
        columns = {
            name: make(rng, rows).astype(float)
            for name, make in SHAPES.items()
            if name not in ("cards", "phones", "tiny")
        }
        seldom = np.where(np.arange(rows) < 4, rng.normal(size=rows), np.nan)
        return pd.DataFrame(columns | {"seldom": seldom, "office": rng.choice(["a", "b"], rows)})

    def check(data):
        return compare(Baseline("pay"), data, history=url, name="pay", policy={"segments": ["office"]})

    url = f"sqlite:///{tmp_path / 'history.db'}"
    first = check(table(0))
    with History(url) as history:
        history.pin(first.history_id)

    for seed in range(1, 4):
        assert [(each.feature, each.message) for each in check(table(seed)).findings if each.is_flagged] == []
    for fault in FAULTS.values():
        data, rng = table(9), np.random.default_rng(9)
        broken = ["normal", "salaries", "round salaries", "one rich", "counts", "prices"]
        blocked = check(data.assign(**{name: fault(data[name], rng) for name in broken})).blocking_features
        assert set(broken) <= set(blocked)
