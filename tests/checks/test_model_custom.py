"""`@metric`: model metrics of the user's own."""

from importlib.metadata import EntryPoint

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import f1_score, ndcg_score

from airflow_drift import DriftError, catalogue, evaluate, metric
from airflow_drift.measures.model import rows
from tests.checks.test_model_champion import rivals
from tests.support.findings import find


@metric(per="query", block=0.6)
def ndcg(label, score):
    return ndcg_score([label], [score], k=5)


@metric(lower_is_better=True)
def cost(label, prediction, amount):
    return (amount * (label > prediction) + 2 * (label < prediction)).sum()


@metric()
def first_positive(label, score):
    """Leans on the order of rows."""
    return score[label.argmax()]


def searches(queries=40):
    rng = np.random.default_rng(0)
    grade = rng.integers(4, size=queries * 8)
    new, old = (grade + rng.normal(0, noise, len(grade)) for noise in (3, 0.5))
    query = np.arange(len(grade)) // 8
    return pd.DataFrame(
        {"y": grade, "new": new, "old": old, "query": [f"q{n}" for n in query], "half": query % 2}
    )


def payments():
    return rivals(rows=600, noise=(3, 0.3)).assign(
        amount=np.arange(600) % 50, shop=lambda table: table.shop % 2
    )


def cost_of(table, output):
    return table.amount[table.y & (table[output] < 0.5)].sum() + 2 * (~table.y & (table[output] >= 0.5)).sum()


def check(table, own, model=None, segments=(), **options):
    policy = {"measures": own, "segments": segments, "model": model or {}}
    return evaluate(test=table, label="y", policy=policy, **options or {"score": "new"})


def test_ndcg_by_query_against_the_champion():
    table = searches()
    report = check(table, f"{__name__}:ndcg", score="new", champion="old")
    grades, new, old = (table[name].to_numpy().reshape(-1, 8) for name in ("y", "new", "old"))
    assert (find(report, "ndcg").value, find(report, "ndcg").status) == (
        pytest.approx(ndcg_score(grades, new, k=5)),
        "pass",
    )
    each = [
        [ndcg_score([y], [score], k=5) for y, score in zip(grades, own, strict=True)] for own in (new, old)
    ]
    versus = find(report, "ndcg_vs_champion")
    assert (versus.ci_low, versus.ci_high) == pytest.approx(
        tuple(stats.ttest_rel(*each).confidence_interval()), abs=0.003
    )
    assert (report.details["problem"], report.blocking_features) == ("ranking", ["ndcg_vs_champion"])
    assert "ndcg" in report.to_html()
    assert check(table.assign(new=-table.old), ndcg).blocking_features == ["ndcg"]
    assert check(table.assign(new=-table.old), ndcg, {"metrics": {"ndcg": {"min": 0.1}}}).verdict == "pass"


def test_a_cost_has_limits_a_drop_segments_and_waivers():
    table = payments()
    waiver = {"measure": "cost_drop", "reason": "known", "until": "2999-01-01"}
    policy = {"measures": cost, "segments": "shop", "waivers": [waiver]}
    policy["model"] = {"metrics": {"cost": {"max": 2000, "max_drop": 10}}, "fit": "off"}
    report = evaluate(
        table.assign(new=table.old), table, label="y", score="new", champion="old", policy=policy
    )
    found = find(report, "cost")
    assert (found.value, found.train_value, found.status) == (
        cost_of(table, "new"),
        cost_of(table, "old"),
        "block",
    )
    assert find(report, "cost", None, "1").value == cost_of(table[table.shop == 1], "new")
    assert (find(report, "cost_drop").status, find(report, "cost_vs_champion").status) == ("waived", "block")


@pytest.mark.parametrize("names", [[0, 1, 2], ["low", "mid", "high"]])
def test_classes_come_as_the_table_has_them_without_missing_ones(names):
    @metric()
    def middle_f1(label, prediction):
        return f1_score(label == names[1], prediction == names[1])

    table = rivals("classes", 600)[["y", "new"]].map(names.__getitem__)
    table.loc[:2, "new"] = None
    report = check(table, middle_f1, prediction="new")
    assert find(report, "middle_f1").value == pytest.approx(find(report, "f1", str(names[1])).value)


def test_the_order_of_rows_is_no_matter():
    tables = payments(), payments().sample(frac=1, random_state=0)
    assert len({find(check(table, first_positive), "first_positive").value for table in tables}) == 1


def test_an_installed_metric_joins_the_checks_that_have_its_columns(monkeypatch):
    monkeypatch.setattr(catalogue, "installed", lambda: (EntryPoint("cost", f"{__name__}:cost", "any"),))
    assert find(check(payments(), []), "cost").value == cost_of(payments(), "new")
    assert "cost" not in {f.measure for f in check(rivals(), []).findings}


def test_a_limit_on_a_metric_that_needs_labels_does_not_pass_an_estimate():
    policy = {"measures": cost, "model": {"metrics": {"cost": {"max": 1e9}}}}
    report = evaluate(payments(), payments(), label="y", score="new", estimate=True, policy=policy)
    assert (report.blocking_features, find(report, "cost").reason) == (["cost"], "needs_labels")


def test_mistakes_are_explained(monkeypatch):
    @metric()
    def broken(score):
        raise ValueError(score[0])

    with pytest.raises(DriftError, match=r"'broken' failed on 600 rows. Line \d+ raised ValueError.$"):
        check(payments(), broken)
    with pytest.raises(DriftError, match=r"takes 'amount'.*Did you mean 'amounts'"):
        check(payments().rename(columns={"amount": "amounts"}), cost)
    with pytest.raises(DriftError, match="no built-in metric"):
        check(searches(), [], score="new", problem="ranking")
    monkeypatch.setattr(rows, "MAX_ROWS", 500)
    with pytest.raises(DriftError, match="up to 500 a side"):
        check(payments(), cost)


@pytest.mark.slow
def test_every_database_and_engine_agrees(database):
    for own, table, by in ((ndcg, searches(10), "half"), (cost, payments(), "shop")):
        table.loc[0, "new"] = None
        database.write(own.name, table)
        options = {"score": "new", "champion": "old", "segments": by}
        expected = [f for f in check(table, own, **options).findings if own.name in f.measure]
        for engine in ["stream", "pushdown"][: 1 + database.pushes_down]:
            report = check(own.name, own, db=database.url, engine=engine, **options)
            assert [f for f in report.findings if own.name in f.measure] == expected
