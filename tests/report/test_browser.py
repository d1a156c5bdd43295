"""The report as a file and in a notebook, in Chromium."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from airflow_drift import Query, compare, evaluate
from airflow_drift.history import History
from airflow_drift.report.html import render_stored
from tests.support.browser import chromium, new_page, wait_until_drawn
from tests.support.reports import MARKUP, check_on, orders

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    with History(f"sqlite:///{tmp_path_factory.mktemp('history')}/history.db", create=True) as history:
        for number, shift in enumerate([0, 0, 2], start=1):
            check_on(number, history, shift)
        return render_stored(history, history.latest("orders"))


@pytest.fixture
def page(browser):
    with new_page(browser) as page:
        yield page
        assert page.problems == []


@pytest.fixture
def show(tmp_path):
    def show(page, markup):
        (tmp_path / "report.html").write_text(markup, encoding="utf-8")
        page.goto((tmp_path / "report.html").as_uri())

    return show


def draw_everything(page):
    for button in page.locator("[aria-expanded]").all():
        button.dispatch_event("click")
    for canvas in page.locator("canvas").all():
        wait_until_drawn(canvas)
    return page.evaluate(
        "Object.values(Chart.instances).map(chart => JSON.parse(chart.canvas.dataset.chart).type)"
    )


def names(page):
    return page.locator("#features tbody[id]:visible th .name").all_inner_texts()


def test_every_chart_draws_without_a_request(page, show, report):
    show(page, report)
    assert set(draw_everything(page)) == {"histogram", "quantiles", "levels", "trend"}
    scores = pd.DataFrame({"y": [0, 1] * 100, "s": np.linspace(0, 0.6, 200) + [0, 0.4] * 100})
    show(page, evaluate(scores, scores, label="y", score="s").to_html())
    assert draw_everything(page) == ["roc", "calibration"]
    assert page.requested == [page.url] * 2


def test_the_page_refuses_scripts_and_files_that_are_not_its_own(page, show, report, tmp_path):
    (tmp_path / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    show(page, report.replace("<main>", "<main><script>window.ran = 1</script><img src='dot.svg'>", 1))
    assert page.evaluate("[window.ran, document.querySelector('img').naturalWidth]") == [None, 0]
    assert all("Content Security Policy" in problem for problem in page.problems)
    page.problems.clear()


def test_sorting(page, show, report):
    show(page, report)
    assert names(page)[0] == "price"
    header = page.locator("#features > div > table > thead")
    header.get_by_role("button", name="Name").click()
    assert names(page) == ["age", "country", "items", "price"]
    header.get_by_role("button", name="Name").click()
    assert names(page) == ["price", "items", "country", "age"]
    header.get_by_role("button", name="Train").click()  # means of about 100, 50 and 3, and one blank
    assert names(page) == ["price", "age", "items", "country"]
    header.get_by_role("button", name="Train").click()
    assert names(page) == ["items", "age", "price", "country"]


def test_search(page, show, report):
    show(page, report)
    for query, found in [("PRI", ["price"]), ("categorical pass", ["country"]), ("nothing", [])]:
        page.get_by_label("Search features").fill(query)
        assert names(page) == found
    expect(page.get_by_text("Nothing matches the search.")).to_be_visible()


def test_every_one_of_hundreds_of_features_opens_has_its_reason_and_is_found_by_its_whole_name(page, show):
    labels = [f"{'x' * 100}_sensor_{number}_{'y' * 100}_{number}" for number in range(120)]
    train, test = (
        pd.DataFrame(np.random.default_rng(seed).normal(2 * seed, 1, (150, 120)), columns=labels)
        for seed in (0, 1)
    )
    page.set_viewport_size({"width": 390, "height": 800})
    show(page, compare(train, test).to_html())
    expect(page.get_by_label("Search features")).to_be_in_viewport()
    last = page.locator("#features tbody[id]").last
    number = last.locator(".name").inner_text().rpartition("_")[2]
    page.get_by_label("Search features").fill(f"sensor_{number}_")
    assert len(names(page)) == 1
    expect(last.locator("th .note")).to_be_in_viewport()
    expect(last.locator("th .note")).to_contain_text("median")
    last.get_by_role("button").click()
    wait_until_drawn(last.locator("canvas").first)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_markup_in_names_levels_segments_and_sources_stays_text(page, show, sqlite_url):
    for name, seed in (("train", 0), ("test", 2)):
        table = (
            orders(seed, seed).rename(columns={"price": MARKUP}).replace({"de": MARKUP + name, "fr": MARKUP})
        )
        table.to_sql(name, sqlite_url, index=False)
    train = Query("SELECT * FROM train WHERE country <> :level", {"level": MARKUP + "x"})
    policy = {"segments": ["country"], "features": {MARKUP: {"ks": {"block": 0.3}}}}
    show(page, compare(train, "test", db=sqlite_url, name=MARKUP, policy=policy).to_html())

    page.locator("#reasons").get_by_role("link", name=MARKUP).click()
    expect(page.locator(".details:visible")).to_have_count(1)
    assert MARKUP in names(page)
    assert page.title() == f"Blocked: {MARKUP}"
    assert "<img src=x" in page.locator("#segments").inner_text()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)
    assert page.requested == [page.url]


def test_light_and_dark_redraw_the_charts(page, show, report):
    show(page, report)
    wait_until_drawn(page.locator("canvas").first)
    bar_colour = "Object.values(Chart.instances)[0].data.datasets[0].backgroundColor"
    light = page.evaluate(bar_colour)
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 19, 27)")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert page.evaluate(bar_colour) != light


def test_statuses_differ_in_sign_and_not_only_in_colour(page, show, report):
    show(page, report)
    signs = page.locator("#reasons .mark").evaluate_all(
        "marks => marks.map(mark => getComputedStyle(mark, '::before').content)"
    )
    assert signs == ['"✓"', '"✓"', '"✕"']


def test_a_phone_needs_no_sideways_scrolling(page, show, report):
    page.set_viewport_size({"width": 375, "height": 700})
    show(page, report)
    draw_everything(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_without_scripts_every_finding_can_still_be_read(browser, show, report):
    with new_page(browser, java_script_enabled=False) as page:
        show(page, report)
        expect(page.locator("#feature-price .details")).to_contain_text("cliffs_delta")
        expect(page.locator(".details:visible")).to_have_count(4)


def test_in_a_notebook_it_works_and_touches_nothing_outside_its_frame(page, show):
    cell = compare(orders(0), orders(1, shift=2))._repr_html_()
    show(page, f"<!doctype html><meta charset=utf-8><h1>Notes</h1>{cell}")
    frame = page.frame_locator("iframe")
    frame.locator("#reasons").get_by_role("link", name="price").click()
    wait_until_drawn(frame.locator("#feature-price canvas").first)
    expect(page.locator("h1")).to_have_css("font-size", "32px")
    assert page.evaluate("[window.Chart, document.querySelector('iframe').contentDocument]") == [None, None]
