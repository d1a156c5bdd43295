"""The report shows all that blocked, where and since when, in words that agree with its numbers."""

import json
import re
from html import unescape

import numpy as np

from airflow_drift import compare
from tests.checks.test_usual_variation import weeks
from tests.support.findings import choice, normal, sides
from tests.support.reports import day


def charts(page):
    return [json.loads(unescape(text)) for text in re.findall(r"data-chart='([^']*)'", page)]


def shops(seed=0):
    return sides(6000, seed, shop=choice(list("abcdefghijklmnopqrst")))


def test_each_segment_that_moved_is_named_and_drawn_beside_the_whole():
    train, test = sides(6000, shop=choice(list("abc")))
    test["x"] += test.shop.map({"a": 0, "b": 1, "c": 3})
    page = unescape(markup := compare(train, test, policy={"segments": "shop"}).to_html())
    assert "also where shop = 'b', shop = 'c'" in page
    assert {chart.get("segment") for chart in charts(markup)} == {None, "shop = 'b'", "shop = 'c'"}


def test_since_when_keeps_to_the_segment_and_remembers_the_warnings_before_a_block(sqlite_url):
    def check(number, shift=0.0, shop=None):
        train, test = shops(number)
        test["x"] += shift * (test.shop == shop if shop else 1)
        options = {
            "history": sqlite_url,
            "data_time": day(number),
            "policy": {"segments": "shop", "time": "off"},
        }
        return compare(train, test, **options).to_html()

    check(1), check(2, 1.5, "a")
    assert "New in this run: not blocked on 2026-03-02." in check(3, 1.5, "b")
    check(4, 0.24), check(5, 0.24)
    assert "not blocked on 2026-03-05. It has been flagged since 2026-03-04." in check(6, 1)


def test_a_trend_keeps_the_runs_whose_primary_effect_was_the_other(sqlite_url):
    rng = np.random.default_rng(0)
    for number, draw in enumerate([rng.normal, rng.normal, rng.exponential], 1):
        train, test = sides(v=lambda _, rows, draw=draw: draw(size=rows))
        report = compare(
            train, test.assign(v=test.v + number // 3), history=sqlite_url, data_time=day(number)
        )
    trend, *_ = (
        chart for chart in charts(report.to_html()) if chart.get("title") == "cliffs_delta against its limits"
    )
    assert None not in trend["values"]
    assert len(trend["values"]) == 3


def test_the_usual_band_is_drawn_with_this_period_on_it():
    train, test = weeks()
    medians = train.groupby(train["at"].dt.to_period("W")).temp.median()
    band = next(chart for chart in charts(compare(train, test).to_html()) if "band" in chart)
    assert (band["times"][-1], band["statuses"][-1]) == ("2026-W01", "usual")
    assert np.allclose(
        [*band["band"], band["values"][-1]], [medians.min(), medians.max(), test.temp.median()], atol=0.3
    )


def test_the_largest_shift_of_a_pair_is_listed_even_if_it_does_not_gate():
    train, test = sides(**{f"n{number}": normal() for number in range(12)})
    train["n0"] += 3 * train.x
    test["n0"] = test.n0 - 3 * test.x + 9
    pairs = compare(train, test).to_html().partition("Pairs of features: correlation shift")[2]
    assert "0.9" in re.search("correlation with .*", pairs)[0]


def test_an_odds_ratio_reads_the_same_everywhere_and_a_blocked_feature_is_never_green():
    train, test = sides(5000, y=choice([0, 1], [0.98, 0.02]))
    test.loc[:499, "y"], test.loc[:999, "x"] = 1, np.nan
    report = compare(train, test, policy={"target": "y"})
    odds = next(finding for finding in report.findings if finding.measure == "odds_ratio")
    page = report.to_html()
    assert f"odds_ratio {odds.value:.3g}, limit 0.4" in page
    assert f"{odds.size:.3g}<" not in page
    assert (
        "badge pass" not in page[page.index('<section id="effects"') : page.index('<section id="features"')]
    )
