"""Performance without labels."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn import metrics
from typer.testing import CliRunner

from airflow_drift import DriftError, evaluate
from airflow_drift.cli import app
from tests.support.databases import SampleDatabase
from tests.support.findings import find


def population(spread, rows=6000, seed=0, centre=0):
    """The scores are not calibrated. The less they spread, the harder the rows are to tell apart."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(centre, spread, rows)
    return pd.DataFrame({"y": rng.random(rows) < expit(risk), "p": expit(2 * risk + 0.5)})


TRAIN, HARDER = population(2.5), population(1, seed=1, centre=-0.5)


def estimate(train=TRAIN, test=HARDER[["p"]], **options):
    return evaluate(train, test, label="y", **{"score": "p", "estimate": True} | options)


def truth(table, cutoff=0.5):
    names = ("accuracy", "precision", "recall", "f1")
    found = {name: getattr(metrics, f"{name}_score")(table.y, table.p >= cutoff) for name in names}
    return found | {"roc_auc": metrics.roc_auc_score(table.y, table.p)}


@pytest.mark.parametrize(
    ("rescale", "cutoff"),
    [(lambda p: p, 0.5), (lambda p: p * 900 - 50, 200), (lambda p: logit(p).round(), 0)],
)
def test_estimates_follow_a_shift_on_any_scale(rescale, cutoff):
    train, test = population(2.5, 60_000), population(1, 60_000, seed=1, centre=-0.5)
    train, test = (table.assign(p=rescale(table.p)) for table in (train, test))
    report = estimate(train, test[["p"]], cutoff=cutoff)
    assert truth(train, cutoff)["accuracy"] - truth(test, cutoff)["accuracy"] > 0.1
    for name, value in truth(test, cutoff).items():
        found = find(report, f"estimated_{name}")
        assert (found.value, found.train_value) == (
            pytest.approx(value, abs=0.012),
            pytest.approx(truth(train, cutoff)[name]),
        )


@pytest.mark.slow
@pytest.mark.parametrize("centre", [0, -4])
def test_the_intervals_hold_the_truth(centre):
    held = []
    for seed in range(60):
        train, test = population(2, 3000, seed, centre), population(1.5, 3000, seed + 99, centre + 0.5)
        report = estimate(train, test)
        found = {name: (find(report, f"estimated_{name}"), value) for name, value in truth(test).items()}
        held.append([each.ci_low <= value <= each.ci_high for each, value in found.values()])
    assert np.mean(held, axis=0).min() >= 0.88
    assert np.mean(held) < 0.99


def test_the_test_sides_labels_are_not_read_and_the_output_says_so():
    report = estimate()
    for labels in (None, np.nan, ~HARDER.y):
        assert estimate(test=HARDER.assign(y=labels)).findings == report.findings
    assert report.verdict == "pass"
    assert not {"accuracy", "roc_auc", "fit"} & {f.measure for f in report.findings}
    for output in (str(report), report.to_html(), report.details["assumption"]):
        assert "assume that a score means what it meant on the train side" in output


@pytest.mark.parametrize(
    ("limits", "blocking"),
    [
        ({"accuracy": {"min": 0.6}}, []),
        ({"accuracy": {"min": 0.8}}, ["estimated_accuracy"]),
        ({"estimated_f1": {"min": 0.8}}, ["estimated_f1"]),
        ({"accuracy": {"min": 0.8}, "estimated_accuracy": {"min": 0.6}}, ["estimated_accuracy"]),
        ({"roc_auc": {"max_drop": 0.05}}, ["estimated_roc_auc_drop"]),
    ],
)
def test_limits_gate_on_estimates(limits, blocking):
    assert estimate(policy={"model": {"metrics": limits}}).blocking_features == blocking


def test_a_segment_is_estimated_by_its_own_labels_or_else_by_all():
    def noisy(seed):
        return population(2.5, 3000, seed).assign(
            y=lambda table: table.y ^ (table.index % 3 == 0), shop="noisy"
        )

    train = pd.concat([population(2.5, 30_000).assign(shop="old"), noisy(1)])
    test = pd.concat([population(2.5, 3000, 2).assign(shop="old"), noisy(3), HARDER.assign(shop="new")])
    policy = {"segments": "shop", "model": {"metrics": {"accuracy": {"min": 0.75}}}}
    report = estimate(train, test.drop(columns="y"), policy=policy)
    for shop, rows in test.groupby("shop"):
        found = find(report, "estimated_accuracy", None, shop)
        assert found.value == pytest.approx(truth(rows)["accuracy"], abs=0.025)
        assert found.status == ("pass" if shop == "old" else "block")


def test_what_cannot_be_estimated_does_not_pass():
    assert estimate(test=HARDER.assign(p=0.3)).blocking_features == ["baseline"]
    assert estimate(TRAIN.assign(y=False)).blocking_features == ["baseline"]
    assert "rows" in estimate(TRAIN[:0]).blocking_features
    assert "rows" in estimate(test=HARDER.assign(p=np.nan)).blocking_features
    assert find(estimate(TRAIN[TRAIN.p < 0.5]), "unseen_scores").status == "warn"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimate": False}, "no column 'y'.*set `estimate`"),
        ({"train": None}, "Pass them as `train`"),
        ({"train": TRAIN[["p"]]}, "train side has no column 'y'"),
        ({"score": None, "prediction": "p"}, "Name its `score`"),
        ({"champion": "p"}, "leave it out"),
        ({"policy": {"model": {"metrics": {"log_loss": {"max": 1}}}}}, "do not have without labels"),
        ({"policy": {"model": {"fit": {"variance": 0.1}}}}, "labels on both sides"),
    ],
)
def test_what_an_estimate_cannot_do_is_an_error(options, message):
    with pytest.raises(DriftError, match=message):
        estimate(**options)


@pytest.mark.parametrize("engine", ["stream", "pushdown"])
def test_the_command_on_both_engines(tmp_path, engine):
    database = SampleDatabase("duckdb", f"duckdb:///{tmp_path}/data.duckdb")
    train, test = (table.assign(shop=table.index % 2) for table in (TRAIN, HARDER[["p"]]))
    database.write("known", train), database.write("recent", test)
    (tmp_path / "policy.yaml").write_text("{segments: shop, model: {metrics: {accuracy: {min: 0.8}}}}")
    words = f"model --train known --test recent --label y --score p --estimate --json --engine {engine}"
    result = CliRunner().invoke(
        app, [*words.split(), "--db", database.url, "--policy", f"{tmp_path}/policy.yaml"]
    )
    assert result.exit_code == 1, result.output
    expected = estimate(train, test, policy={"segments": "shop"}).findings
    found = json.loads(result.stdout)["findings"]
    assert [f["value"] for f in found] == pytest.approx([f.value for f in expected], abs=0.002)
