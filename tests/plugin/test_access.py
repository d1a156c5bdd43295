"""Rights to single DAGs, which only the FAB auth manager has."""

import json
import re
import secrets

import httpx
import pytest

from airflow_drift.history import History
from demo.local_airflow import sqlite_connection
from tests.support.airflow import migrated_airflow
from tests.support.reports import attempt, check_on

pytestmark = pytest.mark.slow

PASSWORD = secrets.token_hex(8)
READS = {
    "sales": ["DAG:sales", "DAG Runs", "Task Instances"],
    "each_dag": ["DAG:sales", "DAG:payroll", "DAG Runs", "Task Instances"],
    "all_dags": ["DAGs", "DAG Runs", "Task Instances"],
    "no_tasks": ["DAGs"],
    "editor": ["DAGs", "DAG Runs", "Task Instances"],
}
OTHERS = {"payroll": "salary", "deleted": "bonus", None: "pension"}
"""The DAG of each run that `sales` may not see, with a column that only it has."""


@pytest.fixture(scope="module")
def ids(folder):
    """All share a check name, and the run of `sales` comes last, so that its trend could hold the rest."""
    with History(f"sqlite:///{folder / 'history.db'}") as history:
        return {
            dag_id: check_on(
                number, history, 2, price=column, task=dag_id and attempt(dag_id, "run")
            ).history_id
            for number, (dag_id, column) in enumerate({**OTHERS, "sales": "price"}.items(), start=1)
        }


@pytest.fixture(scope="module")
def ask(folder, ids):
    settings = {
        "AIRFLOW__CORE__AUTH_MANAGER": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager",
        "AIRFLOW__DRIFT__HISTORY_CONN_ID": "history",
        "AIRFLOW_CONN_HISTORY": sqlite_connection(folder / "history.db"),
    }
    airflow = migrated_airflow(folder / "home", folder / "dags", settings)
    airflow.run("fab-db", "migrate")
    airflow.run("dags", "reserialize")
    roles = [{"name": name, "resource": each, "action": "can_read"} for name in READS for each in READS[name]]
    roles.append({"name": "editor", "resource": "DAG:sales", "action": "can_edit"})
    (folder / "roles.json").write_text(json.dumps(roles))
    airflow.run("sync-perm", "--include-dags")
    airflow.run("roles", "import", str(folder / "roles.json"))
    airflow.run(
        "users",
        "create",
        "-u",
        "admin",
        "-p",
        PASSWORD,
        "-r",
        "Admin",
        "-e",
        "a@example.com",
        "-f",
        "A",
        "-l",
        "A",
    )

    client = httpx.Client(base_url=airflow.url, trust_env=False, timeout=120, headers={"Connection": "close"})

    def log_in(name):
        answer = client.post("/auth/token", json={"username": name, "password": PASSWORD}).raise_for_status()
        return {"Authorization": f"Bearer {answer.json()['access_token']}"}

    with airflow.serving("api-server"), client:
        admin = log_in("admin")
        for name in READS:
            person = {"username": name, "first_name": name, "last_name": name, "email": f"{name}@example.com"}
            user = {**person, "password": PASSWORD, "roles": [{"name": name}]}
            client.post("/auth/fab/v1/users", json=user, headers=admin).raise_for_status()
        logins = {name: log_in(name) for name in READS}
        yield lambda user, method, path, **parts: client.request(
            method, f"/drift{path}", headers=logins.get(user), **parts
        )


@pytest.fixture
def get(ask):
    return lambda user, path, **query: ask(user, "GET", path, params=query)


def test_accepting_needs_the_right_to_edit_that_dag_and_the_pages_own_token(ask, get, ids, folder):
    def tokens(user, dag_id):
        return re.findall(r'name="token" value="(\w+)"', get(user, f"/runs/{ids[dag_id]}").text)

    def post(user, dag_id, **form):
        return ask(user, "POST", f"/runs/{ids[dag_id]}", data={"reason": "new prices", **form})

    [token] = tokens("editor", "sales")
    assert tokens("sales", "sales") == tokens("editor", "payroll") == tokens("editor", None) == []
    for user, dag_id in [("sales", "sales"), ("editor", "payroll"), ("editor", None)]:
        assert "needs the right to edit" in post(user, dag_id, token=token).text
    for forged in ("", "é", token[::-1]):
        assert post("editor", "sales", token=forged).status_code == 403
    assert post("editor", "sales", token=token, reason=" ").status_code == 400

    with History(f"sqlite:///{folder / 'history.db'}") as history:
        assert not any(run.is_accepted for run in history.runs())
        assert post("editor", "sales", token=token).status_code == 303
        acceptance = history.require(ids["sales"]).acceptance
        assert (acceptance.by, acceptance.reason) == ("editor", "new prices")
        assert post("sales", "sales", token=token, undo="true").status_code == 403
        assert post("editor", "sales", token=token, undo="true").status_code == 303
        assert not history.require(ids["sales"]).is_accepted


def test_a_user_of_one_dag_sees_nothing_of_others_that_share_its_check_name(get, ids):
    pages = [
        get("sales", "/"),
        get("sales", "/", check="orders"),
        get("sales", "/", task_id="gate"),
        get("sales", "/", dag_id="sales"),
        get("sales", f"/runs/{ids['sales']}"),
        get("sales", "/task", dag_id="sales", task_id="gate", run_id="run"),
    ]
    for page in pages:
        assert page.status_code == 200
        assert "feature-price" in page.text
        for secret in ("payroll", *OTHERS.values(), "2026-03-01", "2026-03-02", "2026-03-03"):
            assert secret not in page.text


@pytest.mark.parametrize("dag_id", ["payroll", "deleted", "~", "", "SALES", "DAG:sales"])
def test_a_user_of_one_dag_is_refused_any_other(get, dag_id):
    assert get("sales", "/", dag_id=dag_id).status_code == 403
    assert get("sales", "/task", dag_id=dag_id, task_id="gate", run_id="run").status_code == 403


@pytest.mark.parametrize("dag_id", OTHERS)
def test_anothers_run_looks_like_no_run_whatever_dag_is_claimed(get, ids, dag_id):
    hidden, absent = get("sales", f"/runs/{ids[dag_id]}", dag_id="sales"), get("sales", "/runs/999")
    assert hidden.status_code == absent.status_code == 404
    assert hidden.text.replace(f"run {ids[dag_id]} ", "run 999 ") == absent.text


@pytest.mark.parametrize(
    ("user", "seen"), [("each_dag", {"payroll"}), ("all_dags", {"payroll", "deleted", None})]
)
def test_runs_without_a_dag_need_the_right_to_all_dags(get, ids, user, seen):
    overview = get(user, "/").text
    assert {dag_id for dag_id, column in OTHERS.items() if column in overview} == seen
    assert {dag_id for dag_id in OTHERS if get(user, f"/runs/{ids[dag_id]}").status_code == 200} == seen


@pytest.mark.parametrize(("user", "status"), [("no_tasks", 403), ("anonymous", 401)])
def test_the_pages_need_a_login_and_the_right_to_task_instances(get, ids, user, status):
    assert [get(user, path).status_code for path in ("/", "/task", f"/runs/{ids['sales']}")] == [status] * 3
