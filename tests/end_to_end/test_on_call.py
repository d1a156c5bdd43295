"""From a block to a decision, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, new_page


@pytest.fixture(scope="module")
def page(airflow):
    with chromium() as browser, new_page(browser) as page:
        page.goto(f"{airflow.url}/drift/?dag_id=on_call")
        page.get_by_role("link", name="Log in to Airflow").click()
        page.locator("[name=username]").fill("admin")
        page.locator("[name=password]").fill(airflow.password)
        page.locator("[type=submit]").click()
        page.wait_for_url("**/drift/**")
        yield page


def test_an_accepted_block_passes_from_then_on_and_a_later_fault_blocks(airflow, api, lab, page):
    api.trigger("on_call").wait()
    blocked = api.trigger("on_call", table="bad").wait()
    page.goto(f"{airflow.url}/dags/on_call/runs/{blocked.run_id}/tasks/gate/details")
    page.locator("a[href*='/plugin/drift_']").click()
    report = page.frame_locator("iframe[title=Drift]")
    expect(report.locator("h1")).to_have_text("Blocked by x")
    expect(report.locator("time")).to_have_text(re.compile("just now|minutes? ago"))

    report.get_by_label("Reason").fill("x is measured anew")
    report.get_by_role("button", name="Accept as the new normal").click()
    expect(report.locator(".notice")).to_contain_text("accepted as the new normal, by admin")
    expect(report.get_by_role("button", name="Undo the acceptance")).to_be_visible()

    with lab.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE moved_on AS SELECT x - 0.01 AS x, -y AS y FROM bad")
        connection.exec_driver_sql("CREATE TABLE in_cents AS SELECT x + 0.02 AS x, y * 100 AS y FROM bad")
    assert api.trigger("on_call", table="moved_on").wait().task("retrain")["state"] == "success"
    broken = api.trigger("on_call", table="in_cents").wait()
    assert broken.xcom("gate")["blocking_features"] == ["y"]

    # The open report learns that its task was cleared, with no reload by hand.
    page.goto(broken.xcom("gate")["link"])
    expect(page.locator("h1")).to_have_text("Blocked by y")
    api.call("PATCH", "/dags/on_call", {"is_paused": True})
    broken.clear("gate")
    expect(page.locator("header")).to_contain_text("The task has been cleared since")


def test_a_request_shows_its_lines_and_leads_to_the_report(airflow, api, lab, page):
    with lab.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE asked_twice AS SELECT * FROM bad")
    api.trigger("asking", table="asked_twice").answer("approve", "Reject").wait()
    run = api.trigger("asking", table="asked_twice")
    run.wait_for_request("approve")
    page.goto(f"{airflow.url}/drift/?check=asked_twice")
    expect(page.locator("#checks .heading .badge")).to_have_text(["1 waiting for an answer"])

    page.goto(f"{airflow.url}/dags/asking/runs/{run.run_id}/tasks/approve/required_actions")
    shown = page.locator("code.language-text").inner_text()
    starts = [line.strip().partition(":")[0] for line in shown.splitlines()]
    assert starts[:4] == ["BLOCK", "- x", "Since when", "What to do"]
    expect(page.get_by_role("link", name="Open the report")).to_have_attribute(
        "href", run.xcom("gate")["link"]
    )

    page.locator("[name=element_reason]").fill("a new scale")
    page.get_by_role("button", name="Approve as the new normal").click()
    run.wait()
    page.goto(run.xcom("gate")["link"])
    expect(page.locator("header")).to_contain_text(": a new scale")
