"""The plugin in a real API server, under a base_url prefix, after a real DAG run."""

import socket
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from playwright.sync_api import expect

from airflow_drift.history import History
from demo.local_airflow import AirflowError, sqlite_connection
from tests.support.airflow import Api, migrated_airflow
from tests.support.browser import new_page, wait_until_drawn
from tests.support.reports import MARKUP, attempt, check_on

pytestmark = pytest.mark.slow

ODD_RUN_ID = "a+b/c&d=é #?%20"


@pytest.fixture(scope="module")
def history(folder):
    with History(f"sqlite:///{folder / 'history.db'}") as history:
        yield history


@pytest.fixture(scope="module")
def airflow(folder, history, browser):
    for number, shift in enumerate([0, 0, 2], start=1):
        check_on(number, history, shift, task=attempt("sales", ODD_RUN_ID if shift else f"day {number}"))
    check_on(1, history, 2, name=MARKUP, price=MARKUP)

    settings = {
        "AIRFLOW_CONN_WAREHOUSE": sqlite_connection(folder / "warehouse.db"),
        "AIRFLOW__DRIFT__HISTORY_CONN_ID": "history",
    }
    airflow = migrated_airflow(folder / "home", folder / "dags", settings)
    airflow.url = airflow.environment["AIRFLOW__API__BASE_URL"] = f"{airflow.url}/team/airflow"
    airflow.run("connections", "add", "history", "--conn-json", sqlite_connection(folder / "history.db"))
    with suppress(AirflowError):  # the gate fails the run
        airflow.run("dags", "test", "sales")
    with airflow.serving("api-server"):
        yield airflow


@pytest.fixture(scope="module")
def api(airflow):
    with Api(airflow) as api:
        yield api


@pytest.fixture(scope="module")
def run_id(api):
    [run] = api.runs("sales")
    assert run.states()["gate"] == "failed"
    return run.run_id


@pytest.fixture(scope="module")
def page(airflow, browser):
    with new_page(browser) as page:
        # `dags test` leaves no log files, and Airflow would go looking for a worker's log server.
        page.route("**/taskInstances/*/logs/**", lambda route: route.abort())
        page.goto(f"{airflow.url}/drift/")
        page.get_by_role("link", name="Log in to Airflow").click()
        page.locator("[name=username]").fill("admin")
        page.locator("[name=password]").fill(airflow.password)
        page.locator("[type=submit]").click()
        expect(page.locator("#checks")).to_be_visible()
        yield page


def test_a_blocked_tasks_link_leads_to_the_feature(airflow, page, run_id):
    page.goto(f"{airflow.url}/dags/sales/runs/{run_id}/tasks/gate/details")
    page.get_by_role("link", name="Drift report").click()

    expect(page.locator("h1")).to_have_text("Blocked by price")
    expect(page.locator("#reasons")).to_contain_text("Blocked in 2 runs in a row, since 2026-03-03.")
    page.locator("#reasons").get_by_role("link", name="price").click()
    wait_until_drawn(page.locator("#feature-price canvas").first)

    page.get_by_role("link", name="The task in Airflow").click()
    expect(page.locator("a[href$='/tasks/gate/plugin/drift_task_instance']")).to_be_visible()


def test_each_mapped_task_links_to_its_own_report(airflow, api, page, run_id):
    for index, verdict in enumerate(["Passed", "Blocked by price"]):
        links = api.call("GET", f"/dags/sales/dagRuns/{run_id}/taskInstances/each/links", map_index=index)
        page.goto(str(httpx.URL(airflow.url).join(links["extra_links"]["Drift report"])))
        expect(page.locator("h1")).to_have_text(verdict)


def test_the_navigation_leads_through_the_heat_map_to_a_feature(airflow, page):
    page.goto(f"{airflow.url}/")
    page.get_by_role("link", name="Drift").click()
    frame = page.frame_locator("iframe[title=Drift]")
    expect(frame.locator("#checks tbody")).to_have_count(4)
    assert frame.locator("#checks").get_by_role("link", name=MARKUP).count() == 1
    assert frame.locator("img").count() == 0

    frame.get_by_role("link", name="orders", exact=True).click()
    expect(frame.locator(".heat")).to_have_count(1)
    cells = frame.locator(".heat tr", has_text="price").locator(".mark")
    assert [cell.get_attribute("class") for cell in cells.all()] == ["mark pass"] * 2 + ["mark block"] * 2
    cells.nth(2).click()
    expect(frame.locator("header")).to_contain_text("data of 2026-03-03")
    expect(frame.locator("#feature-price .details")).to_be_visible()


@pytest.mark.parametrize(
    ("place", "selector", "texts"),
    [
        ("dags/sales", "#checks tbody th", ["orders", "sales.each.moved", "sales.each.same"]),
        ("dags/sales/tasks/each", "#checks tbody th", ["sales.each.moved", "sales.each.same"]),
        ("dags/sales/runs/{}/tasks/gate", "h1", ["Blocked by price"]),
        ("dags/sales/runs/{}/tasks/each/mapped/0", "h1", ["Passed"]),
    ],
)
def test_tabs(airflow, page, run_id, place, selector, texts):
    page.goto(f"{airflow.url}/{place.format(run_id)}")
    page.locator("a[href*='/plugin/drift_']").click()
    found = page.frame_locator("iframe[title=Drift]").locator(selector)
    expect(found).to_have_count(len(texts))
    assert sorted(found.all_inner_texts()) == texts


def test_a_tab_keeps_to_its_own_task_and_leads_out_to_it(airflow, page, run_id):
    tab = f"{airflow.url}/dags/sales/runs/{run_id}/tasks/each/mapped/{{}}/plugin/drift_task_instance"
    page.goto(tab.format(0))
    frame = page.frame_locator("iframe[title=Drift]")
    expect(frame.locator("h1")).to_have_text("Passed")
    # As a click in Airflow's grid does: the page stays, and its frame gets another address.
    page.evaluate(
        "url => { history.pushState({}, '', url); dispatchEvent(new Event('popstate')) }", tab.format(1)
    )
    expect(frame.locator("h1")).to_have_text("Blocked by price")
    with page.expect_event("framenavigated"):
        page.evaluate("history.back()")
    expect(frame.locator("h1")).to_have_text("Blocked by price" if page.url == tab.format(1) else "Passed")

    page.goto(tab.format(1))
    frame.get_by_role("link", name="The task in Airflow").click()
    page.wait_for_url("**/tasks/each/mapped/1")


def test_the_heat_map_tells_hours_and_decisions_apart_and_obeys_the_search(airflow, history, page):
    hours = [datetime(2026, 4, 1, tzinfo=UTC) + timedelta(hours=hour) for hour in range(31)]
    run = history.load(check_on(1, history, 2, name="hourly", task=attempt("payroll", "first")).history_id)
    *_, rejected, approved = (
        history.save(replace(run, data_time=hour, task=attempt("payroll", str(hour)))) for hour in hours
    )
    for history_id in (rejected, approved):
        history.record_override(history_id, approved=history_id == approved, by="admin", at=hours[-1])

    page.goto(f"{airflow.url}/drift/?dag_id=payroll")
    expect(page.locator("#checks .heading .badge")).to_have_text(["1 approved"])
    marks = page.locator(".heat tbody").first.locator(".mark").all()
    assert [mark.get_attribute("class") for mark in marks[-3:]] == [
        "mark block",
        "mark rejected",
        "mark approved",
    ]
    assert page.locator(".heat thead span").all_inner_texts()[-2:] == ["04-02 02:00", "04-02 06:00"]
    expect(page.locator("#heat-maps")).to_contain_text("The last 30 runs")

    page.get_by_role("searchbox").fill("pric")
    expect(page.locator(".heat tbody th:visible")).to_have_text(["Run", "price"])
    page.get_by_role("searchbox").fill("nothing")
    expect(page.locator(".heat")).to_be_hidden()


def test_anonymous_requests_get_401_on_every_route(airflow):
    from airflow_drift.plugin.routes import app  # Here, as it loads Airflow's core.

    routes = [(method, route.path.format(history_id=1)) for route in app.routes for method in route.methods]
    assert len(routes) >= 5
    for method, path in routes:
        for query in ({}, {"dag_id": "sales", "task_id": "gate", "run_id": "day 1"}):
            url = f"{airflow.url}/drift{path}"
            response = httpx.request(method, url, params=query, trust_env=False, timeout=120)
            assert response.status_code == 401
            assert "orders" not in response.text


def task_page(airflow, api, run_id, task_id="gate"):
    return api.get(
        f"{airflow.url}/drift/task", params={"dag_id": "sales", "task_id": task_id, "run_id": run_id}
    )


def test_an_odd_run_id_finds_its_run(airflow, api):
    assert "data of 2026-03-03" in task_page(airflow, api, ODD_RUN_ID).text


def test_a_task_that_wrote_to_another_history_is_told_so(airflow, api, run_id):
    response = task_page(airflow, api, run_id, "elsewhere")
    assert response.status_code == 404
    assert "This task has no run in the history" in response.text
    assert "<code>history</code>" in response.text


def test_a_report_says_when_airflow_is_at_another_attempt(airflow, api, history, run_id):
    assert "The task is at attempt" not in task_page(airflow, api, run_id).text
    [stored] = history.runs(dag_id="sales", task_id="gate", run_id=run_id)
    run = history.load(stored.history_id)
    history.save(replace(run, task=replace(run.task, try_number=7), checked_at=datetime.now(UTC)))
    assert "This is attempt 7. The task is at attempt" in task_page(airflow, api, run_id).text
    assert "has run again since" in api.get(f"{airflow.url}/drift/runs/{stored.history_id}").text


@pytest.fixture
def point_history_at(api, folder):
    def point(**fields):
        api.call("PATCH", "/connections/history", {"connection_id": "history", **fields})

    yield point
    point(conn_type="sqlite", host=str(folder / "history.db"), port=None, login=None)


def test_a_missing_history_is_not_an_empty_one(airflow, api, folder, point_history_at):
    point_history_at(conn_type="sqlite", host=str(folder / "mistyped.db"))
    for path in ("/", "/runs/1", "/task?dag_id=sales&task_id=gate&run_id=run"):
        page = api.get(f"{airflow.url}/drift{path}").text
        assert "The history is not there" in page
        assert "mistyped.db" in page
    (folder / "mistyped.db").touch()
    page = api.get(f"{airflow.url}/drift/").text
    assert "No runs yet" in page
    assert "DriftCheckOperator(" in page


def test_an_unreachable_history_is_explained_without_its_password(airflow, api, point_history_at):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = {"host": "127.0.0.1", "port": deaf.getsockname()[1]}
        point_history_at(conn_type="postgres", login="gate", password="hunter-two", **address)
        response = api.get(f"{airflow.url}/drift/")
    assert response.status_code == 503
    assert "The history cannot be used" in response.text
    assert "hunter-two" not in response.text + airflow.log_of("api-server").read_text()
