"""What a report says, read off its markup. test_browser.py tries what it does."""

import json
import re
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from airflow_drift import Baseline, DriftError, compare, evaluate
from airflow_drift.history import History
from airflow_drift.report.explanations import explain
from airflow_drift.report.grouping import explained
from airflow_drift.report.html import render_html, render_stored
from tests.support.reports import attempt, check_on, day, orders


@pytest.fixture
def history(sqlite_url):
    with History(sqlite_url) as history:
        yield history


def stored_page(history, run):
    return render_stored(history, history.summary(run.history_id))


def part(page, start="<main>", end="</main>"):
    return page[(at := page.index(start)) : page.index(end, at)]


def words(markup):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def charts(markup, kind):
    found = map(json.loads, re.findall(r"data-chart='([^']*)'", markup))
    return [chart for chart in found if chart["type"] == kind]


def feature(page, name):
    return part(page, f'<tbody id="feature-{name}">', "</tbody>")


def test_the_verdict_and_the_gates_own_reasons_come_first():
    run = compare(orders(0), orders(1, shift=2))
    [reason] = explain(run.findings)
    text = words(part(run.to_html(), end='<section id="effects"'))
    assert text.startswith("Blocked by price")
    assert reason.text in text
    assert reason.advice in text
    assert "{feature: price, measure: ks, reason: say why" in text


def test_each_reason_is_paired_with_its_own_finding():
    train = orders(0, rows=90)
    run = compare(train, train.assign(price=train["price"] + 50).drop(columns="age").assign(new=1))
    pairs = explained(run.findings)
    assert {finding.status for _, finding in pairs} == {"block", "warn"}
    assert sum(reason.feature is None for reason, _ in pairs) >= 1
    for reason, finding in pairs:
        assert (reason.feature, reason.status) == (finding.feature, finding.status)
        assert finding.message in reason.text


def test_the_forest_draws_the_effect_its_interval_and_the_features_own_limit():
    policy = {"features": {"price": {"cohens_d": {"block": 0.8}}}}
    run = compare(orders(0)[["price"]], orders(1, shift=0.3)[["price"]], policy=policy)
    [effect] = [finding for finding in run.findings if finding.measure == "cohens_d"]
    forest = part(run.to_html(), "<h3>Cohen", 'class="scale"')
    for value in (effect.value, effect.ci_low, 0.8):
        assert f"left:{50 + 50 * value:.1f}%" in forest


def test_level_bars_show_true_shares_and_name_no_rare_level():
    train = pd.DataFrame({"plan": ["free"] * 300 + ["paid"] * 100})
    test = pd.DataFrame({"plan": ["free"] * 100 + ["paid "] * 296 + ["secret"] * 4})
    page = compare(train, test).to_html()
    [bars] = charts(feature(page, "plan"), "levels")
    assert bars["labels"] == ["'free'", "'paid '", "'paid'", "other or rare"]
    assert bars["sides"] == {"train": [0.75, 0, 0.25, 0], "test": [0.25, 0.74, 0, 0.01]}
    assert "secret" not in page


def test_the_qq_plot_holds_numpys_quantiles():
    train, test = orders(0), orders(1, shift=2)
    [plot] = charts(feature(compare(train, test).to_html(), "price"), "quantiles")
    for rank, _, in_train, _, in_test in plot["points"]:
        expected = [np.percentile(side["price"], rank, method="inverted_cdf") for side in (train, test)]
        assert [float(in_train), float(in_test)] == pytest.approx(expected, abs=0.6)


def test_a_feature_that_moved_in_one_segment_is_charted_there():
    test = orders(1, rows=3000)
    test.loc[test["country"] == "fr", "price"] += 8
    page = compare(orders(0, rows=3000), test, policy={"segments": ["country"]}).to_html()
    assert charts(part(page, 'id="reasons"', "</section>"), "histogram")[0]["segment"] == "country = 'fr'"
    assert "What moved most country = 'fr' block" in words(part(page, 'id="segments"', "</tbody>"))


def test_it_says_since_when_from_earlier_runs_of_its_own_dag_only(history):
    for number, shift in enumerate([2, 0, 2], start=1):
        check_on(number, history, shift, task=attempt("sales", f"day {number}"))
    check_on(4, history, 0, task=attempt("other", "day 4"))
    check_on(6, history, 0, task=attempt("sales", "later"))
    first_try = check_on(5, history, 2, task=attempt("sales", "day 5"))
    check_on(5, history, 0, task=attempt("sales", "day 5", try_number=2))

    page = stored_page(history, first_try)
    assert "Blocked in 2 runs in a row, since 2026-03-03." in page
    assert "The task has run again since" in page
    [trend] = charts(feature(page, "price"), "trend")
    assert trend["statuses"] == ["block", "pass", "block", "block"]


def test_it_names_the_measure_that_began_a_streak(history):
    train = orders(0)
    gappy = orders(2).assign(price=lambda rows: rows["price"].where(rows.index % 2 == 0))
    for number, test in enumerate([orders(1), gappy, orders(3, shift=2)], start=1):
        run = compare(train, test, history=history, data_time=day(number))
    assert "since 2026-03-02, at first on missing." in stored_page(history, run)


_ROWS = np.arange(200)
AWKWARD = {
    "all_null": np.full(200, np.nan),
    "constant": np.full(200, 0.1),
    "infinite": np.where(_ROWS % 2, np.inf, -np.inf),
    "huge": _ROWS * 8e305,
    "tiny": _ROWS * 5e-324,
    "far_from_zero": _ROWS % 90 + 9 * 10**18,
    "boolean": _ROWS % 3 == 0,
    "numbers_as_text": (_ROWS % 70 / 7).astype(str),
    "rare_levels": [f"level {row % 40}" for row in _ROWS],
    "time": pd.date_range("2026", periods=200),
}


@pytest.mark.slow
@pytest.mark.parametrize("in_train", AWKWARD)
def test_any_pairing_of_awkward_columns_gives_a_page_of_finite_numbers(in_train):
    page = compare(pd.DataFrame(dict.fromkeys(AWKWARD, AWKWARD[in_train])), pd.DataFrame(AWKWARD)).to_html()
    assert page.count('<tbody id="feature-') == len(AWKWARD)
    assert not re.search(r"\b(nan|None)\b", part(page))
    for chart in charts(page, "histogram") + charts(page, "levels"):
        for shares in chart["sides"].values():
            assert sum(shares) == pytest.approx(1, abs=0.01)


def test_a_stored_run_gives_the_page_that_it_gave_at_first(history):
    run = check_on(1, history, 2, policy={"segments": ["country"]})
    assert stored_page(history, run) == render_html(run)
    history.record_override(run.history_id, approved=True, by="admin", at=day(2))
    assert "admin approved this run on 2026-03-02." in stored_page(history, run)


def test_baseline_runs(history):
    first, second = (compare(Baseline("daily"), orders(seed, seed), history=history) for seed in (0, 2))
    page = stored_page(history, first)
    assert "recorded as the baseline" in page
    assert list(charts(feature(page, "price"), "histogram")[0]["sides"]) == ["test"]
    page = stored_page(history, second)
    assert f"baseline daily , from run {first.history_id}" in words(part(page))
    assert list(charts(feature(page, "price"), "histogram")[0]["sides"]) == ["train", "test"]


def test_an_empty_table_shows_no_feature_as_passed():
    page = compare(orders(0), orders(1)[:0]).to_html()
    assert words(part(page)).startswith("Blocked by rows")
    assert "Features 4 skipped" in words(part(page))


def test_a_run_that_broke_says_why(history, sqlite_url):
    with pytest.raises(DriftError) as raised:
        compare("train", "test", db=sqlite_url, name="broken", history=history)
    text = words(part(render_stored(history, history.latest("broken"))))
    assert text.startswith("The check could not run")
    assert str(raised.value) in text


def predictions(seed, skill):
    random = np.random.default_rng(seed)
    label = random.random(800) < 0.4
    return pd.DataFrame({"y": label, "s": 1 / (1 + np.exp(random.normal(size=800) - skill * (label - 0.5)))})


def test_a_model_shows_its_roc_curve_confusion_matrix_and_fit():
    test = predictions(1, skill=1)
    page = evaluate(predictions(0, skill=4), test, label="y", score="s").to_html()
    [roc] = charts(page, "roc")
    false, true = np.transpose(roc["sides"]["test"])
    assert np.trapezoid(true, false) == pytest.approx(roc_auc_score(test["y"], test["s"]), abs=0.005)
    (tn, fp), (fn, tp) = confusion_matrix(test["y"], test["s"] >= 0.5)
    assert words(part(page, "Confusion matrix, test", "</table>")).endswith(f"0 {tn} {fp} 1 {fn} {tp}")
    assert "High variance block" in words(part(page, 'id="fit"', "</section>"))


def test_many_classes_are_merged_and_lose_no_row():
    names = np.array([f"c{index:02}" for index in range(30)]).repeat(20)
    page = evaluate(
        test=pd.DataFrame({"y": names, "p": np.roll(names, 3)}), label="y", prediction="p"
    ).to_html()
    matrix = part(page, 'class="confusion"', "</figure>")
    assert sum(map(int, re.findall(r'%">(\d+)</td>', matrix))) == 600
    assert "The 19 smallest classes" in matrix


def test_a_regression_has_metrics_and_no_curve():
    table = orders(0).assign(guess=lambda rows: rows["price"] + rows["items"])
    page = evaluate(test=table, label="price", prediction="guess").to_html()
    assert "rmse" in words(part(page, 'id="metrics"', "</section>"))
    assert not charts(page, "roc")


def wide(seed, features, rows, segments, shift):
    random = np.random.default_rng(seed)
    names = [f"a_rather_long_feature_name_{index}" for index in range(features)]
    table = pd.DataFrame(random.lognormal(shift, 1, (rows, features)), columns=names)
    return table.assign(shop=[f"shop {row % segments}" for row in range(rows)])


@pytest.mark.slow
def test_fifty_features_stay_under_a_megabyte_with_all_blocked_in_every_segment_and_a_full_trend(history):
    sides = (wide(seed, 49, 1500, 3, shift=seed) for seed in (0, 2))
    run = compare(*sides, policy={"segments": ["shop"]}, history=history, data_time=day(31))
    trend = history.trend(run.check_name)[0]
    earlier = [replace(trend, run=replace(trend.run, history_id=-n, data_time=day(n))) for n in range(1, 30)]
    # As many segments as a run may have, without the wait for measuring them.
    copies = [
        replace(finding, segment_value=f"{finding.segment_value} {copy}")
        for copy in range(99)
        for finding in run.findings
        if finding.segment_column
    ]
    page = render_html(replace(run, findings=(*run.findings, *copies)), earlier)
    assert len(run.blocking_features) == 49
    assert len(page.encode()) < 1_000_000


@pytest.mark.slow
def test_thousands_of_features_give_a_small_page_with_a_row_for_each():
    run = compare(*(wide(seed, 24, 300, 2, shift=seed) for seed in (0, 2)))
    copies = [
        replace(finding, feature=f"{finding.feature} {copy}")
        for copy in range(100)
        for finding in run.findings
        if finding.feature
    ]
    page = render_html(replace(run, findings=tuple(copies)))
    assert len(page.encode()) < 3_000_000
    assert page.count('<tbody id="feature-') == 2500
    assert "the worst 20 of 2,400 reasons" in page


def test_segments_that_were_not_measured_are_listed_without_counts(history):
    train, test = orders(0, rows=600), orders(1, rows=600)
    test.loc[:2, "country"] = "atlantis"
    policy = {"segments": ["country"]}
    compare(Baseline("orders"), train, history=history)

    for run in (
        compare(train, test, policy=policy),
        compare(Baseline("orders"), test, policy=policy, history=history),
    ):
        page = run.to_html()
        unmeasured = next(f for f in run.findings if f.segment_column and f.segment_value is None)
        assert unmeasured.message[:40] in words(part(page, 'id="segments"', "</section>"))
        assert "atlantis" not in page
