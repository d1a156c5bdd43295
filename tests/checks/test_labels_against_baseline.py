"""Flipped or shuffled labels block against a baseline, which has a summary of them and no rows."""

from datetime import date
from itertools import count

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from airflow_drift import Baseline, compare
from airflow_drift.history import History
from tests.support.databases import SampleDatabase
from tests.support.findings import find

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TARGET = {"target": "label"}
LABELS = {
    "binary": lambda score: (score > 0).astype(int),
    "classes": lambda score: np.array(["low", "mid", "high"])[np.digitize(score, [-1, 1])],
    "numeric": lambda score: score,
}


def batch(seed, kind="binary", rows=1500, signal=1, offset=0, shift=0, towns=(0.4, 0.3, 0.3), shape=np.array):
    rng = np.random.default_rng(seed)
    x, town = rng.normal(shift, size=(rows, 3)), rng.choice(3, rows, p=towns)
    score = signal * (shape(x) @ [2, 1, 0] + town - 1) + offset + rng.logistic(size=rows)
    table = pd.DataFrame(x, columns=["strong", "weak", "idle"])
    return table.assign(town=np.array(["Ayr", "Bath", "Cork"])[town], label=LABELS[kind](score))


def shuffled(table, column="label"):
    return table.assign(**{column: np.random.default_rng(0).permutation(table[column])})


def flipped(table):
    if pd.api.types.is_numeric_dtype(table.label):
        return table.assign(label=table.label.max() + table.label.min() - table.label)
    return table.assign(label=table.label.replace({"low": "high", "high": "low"}))


@pytest.fixture
def history(tmp_path):
    return f"sqlite:///{tmp_path}/history.db"


@pytest.fixture
def run(history):
    """Runs each table in turn, and gives the last report."""
    days = count(1)

    def run(*tables, window=1, policy=TARGET, **options):
        for table in tables:
            baseline, day = Baseline("daily", window=window), date(2026, 1, next(days))
            report = compare(baseline, table, history=history, data_time=day, policy=policy, **options)
        return report

    return run


def fit(report):
    return find(report, "label_fit", "label")


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize(("fault", "lost"), [(flipped, 2), (shuffled, 1)])
def test_bad_labels_block_on_the_first_run_after_the_baseline(run, kind, fault, lost):
    found = fit(run(batch(0, kind), fault(batch(1, kind))))
    assert (found.status, found.size) == ("block", pytest.approx(lost, abs=0.3))
    assert ("labels look flipped" in found.message) == (fault is flipped)


def test_the_skill_of_one_feature_is_twice_its_auc_less_one(run):
    first, second = (batch(seed)[["strong", "label"]] for seed in (0, 1))
    found = fit(run(first, second))
    skills = [2 * roc_auc_score(each.label, each.strong) - 1 for each in (first, second)]
    assert [found.train_value, found.test_value] == pytest.approx(skills, abs=0.03)


def test_a_window_adds_its_runs_up(run):
    *earlier, last = (batch(seed, rows=400) for seed in range(5))
    found = fit(run(*earlier, shuffled(last), window=3))
    assert (found.status, found.n_train) == ("block", 1200)


def test_either_engine_reads_what_the_other_stored(run, tmp_path):
    database = SampleDatabase("duckdb", f"duckdb:///{tmp_path}/data.duckdb")
    database.write("good", batch(0, "classes"))
    database.write("bad", bad := flipped(batch(1, "classes")))
    pushed, streamed = fit(run("good", "bad", db=database.url, engine="pushdown")), fit(run(bad))
    assert (pushed.status, pushed.value) == ("block", pytest.approx(streamed.value))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param({}, {"offset": -5}, id="rate"),
        pytest.param({"kind": "classes", "offset": -2}, {"offset": 2}, id="mix of classes"),
        pytest.param({}, {"shift": 1, "towns": (0.02, 0.03, 0.95)}, id="season"),
        pytest.param({"shape": np.square, "offset": -3}, {"shift": 1.5}, id="season along a U"),
        pytest.param({}, {"rows": 60}, id="small"),
        pytest.param({"signal": 0.1}, {}, id="weak"),
        pytest.param({"offset": -7}, {}, id="rare"),
    ],
)
def test_healthy_labels_do_not_block(run, before, after):
    found = fit(run(batch(0, **before), batch(1, **before | after)))
    # Not the status, as a column that moved and blocks would hide it.
    assert (found.size or 0) < 0.6 or found.at_most == "warn"


def test_one_broken_feature_is_not_blamed_on_the_labels(run):
    assert fit(run(batch(0), shuffled(batch(1), "strong"))).size < 0.3


def test_without_signal_it_says_so(run):
    assert fit(run(batch(0, signal=0), batch(1, signal=0))).reason == "no_model"


def test_groups_widen_the_interval(run):
    def visits(seed):
        rows = batch(seed, rows=400).rename_axis("who").reset_index().loc[np.arange(2000) // 5]
        return rows.assign(idle=np.random.default_rng(seed).normal(size=2000))

    widths = []
    for group in ("off", "who"):
        found = fit(run(visits(0), visits(1), policy=TARGET | {"group": group}))
        widths.append(found.ci_high - found.ci_low)
    assert widths[1] > 1.7 * widths[0]


def test_a_baseline_without_the_summary_says_so(run):
    run(batch(0), policy=None)
    found = fit(run(flipped(batch(1))))
    assert (found.status, found.reason) == ("skipped", "not_in_baseline")


def test_nothing_stored_rests_on_a_few_rows(run, history):
    table = batch(0, "classes")
    table.loc[:8, "label"], table.loc[10:18, "town"] = "rare", "Deal"
    table.loc[20:31, ["town", "label"]] = [["Ely", "low"]] * 11 + [["Ely", "high"]]
    with History(history) as stored:
        pattern = stored.load(run(table).history_id).profiles["test"].label_pattern
    assert (len(pattern.classes), pattern.rows.sum()) == (3, len(table) - 9)
    assert sum(feature == "town" for feature, _ in pattern.terms) == 4
    assert {term for feature, term in pattern.terms if feature != "town"} == {"rank", "bend"}
    assert not (np.vstack([pattern.sums, pattern.squares, pattern.noise]) % 10).any()


def test_only_the_ranks_of_numbers_reach_the_summary():
    table = batch(0, "numeric")
    stretched = table.assign(strong=np.exp(table.strong), label=table.label**3)
    first, second = (compare(t, t, policy=TARGET).profiles["test"].label_pattern for t in (table, stretched))
    assert (first.classes, first.terms) == (second.classes, second.terms)
    assert first.sums == pytest.approx(second.sums, abs=10)
