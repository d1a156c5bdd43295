"""Real Airflow for tests: a migrated home, and a client for its REST API.

airflow = migrated_airflow(tmp_path, dags, {"AIRFLOW_CONN_WAREHOUSE": sqlite_connection(path)})
with airflow.serving(), Api(airflow) as api:      # or serving("api-server") alone
    run = api.trigger("my_dag").wait()
    assert run.states() == {"gate": "failed", "retrain": "upstream_failed"}
"""

import json
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from functools import cache
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

import httpx
import sqlalchemy

from demo.local_airflow import LocalAirflow, sqlite_connection

PATIENCE_SECONDS = 600
PASSWORD = "hunter@/:#% 2"
ASKING = "deferred" if version("apache-airflow-core").startswith("3.2.") else "awaiting_input"
MARKUP = "<b>{{ 7 * 7 }}</b>"


def migrated_airflow(home, dags, settings=None):
    """An Airflow on SQLite, with a copy of a metadata database that is migrated once a session."""
    airflow = LocalAirflow(home, dags, settings)
    shutil.copy(Path(_migrated_folder().name, "airflow.db"), home)
    return airflow


@cache
def _migrated_folder():
    folder = tempfile.TemporaryDirectory(prefix="airflow-")
    home = Path(folder.name)
    LocalAirflow(home, home / "dags").run("migrate")
    with closing(sqlite3.connect(home / "airflow.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return folder


def connection_for(url, **changes):
    """The value of an AIRFLOW_CONN_ variable for a SQLite or PostgreSQL URL."""
    url = sqlalchemy.make_url(url).set(**changes)
    if url.get_backend_name() == "sqlite":
        return sqlite_connection(url.database)
    fields = {"host": url.host, "port": url.port, "login": url.username, "password": url.password}
    return json.dumps({"conn_type": "postgres", "schema": url.database, **fields})


def eventually(find, what):
    """Return the first true value that `find` gives."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := find()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(1)
    return found


class Api(httpx.Client):
    """Airflow's REST API, logged in as admin."""

    def __init__(self, airflow):
        super().__init__(base_url=f"{airflow.url}/api/v2", timeout=120, trust_env=False)
        self.airflow = airflow
        login = {"username": "admin", "password": airflow.password}
        answer = httpx.post(f"{airflow.url}/auth/token", json=login, timeout=120, trust_env=False)
        self.headers["Authorization"] = f"Bearer {answer.raise_for_status().json()['access_token']}"
        # The server closes idle connections, which would race with the next request.
        self.headers["Connection"] = "close"

    def call(self, method, path, body=None, **query):
        self.airflow.raise_if_stopped()
        response = self.request(method, path, json=body, params=query)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json()

    def wait_for_dag(self, dag_id):
        def parsed():
            assert self.call("GET", "/importErrors")["import_errors"] == []
            return self.get(f"/dags/{dag_id}/tasks").is_success

        eventually(parsed, f"{dag_id} to be parsed")

    def trigger(self, dag_id, logical_date=None, **conf):
        self.wait_for_dag(dag_id)
        run = self.call("POST", f"/dags/{dag_id}/dagRuns", {"logical_date": logical_date, "conf": conf})
        return DagRun(self, dag_id, run["dag_run_id"])

    def runs(self, dag_id):
        found = self.call("GET", f"/dags/{dag_id}/dagRuns", order_by="id")["dag_runs"]
        return [DagRun(self, dag_id, run["dag_run_id"]) for run in found]


class DagRun:
    def __init__(self, api, dag_id, run_id):
        self.api, self.dag_id, self.run_id = api, dag_id, run_id
        self.path = f"/dags/{dag_id}/dagRuns/{quote(run_id)}"

    def details(self):
        return self.api.call("GET", self.path)

    def wait(self):
        eventually(lambda: self.details()["state"] in {"success", "failed"}, f"{self.dag_id} to end")
        return self

    def wait_for(self, task_id, state):
        def reached():
            now = self.task(task_id)["state"]
            assert now == state or now not in {"failed", "upstream_failed"}, self.log(task_id)
            return now == state

        eventually(reached, f"{task_id} to be {state}")

    def task(self, task_id):
        return self.api.call("GET", f"{self.path}/taskInstances/{task_id}")

    def states(self):
        """Each task's state, a mapped one's under `task_id[index]`."""
        found = self.api.call("GET", f"{self.path}/taskInstances", limit=100)["task_instances"]
        return {
            task["task_id"] + (f"[{task['map_index']}]" if task["map_index"] >= 0 else ""): task["state"]
            for task in found
        }

    def xcom(self, task_id, key="return_value", map_index=-1):
        path = f"{self.path}/taskInstances/{task_id}/xcomEntries/{key}"
        return self.api.call("GET", path, map_index=map_index)["value"]

    def asset_events(self):
        """The extra of each asset that this run announced."""
        found = self.api.call("GET", "/assets/events", source_dag_id=self.dag_id, source_run_id=self.run_id)
        return {event["name"]: event["extra"] for event in found["asset_events"]}

    def log(self, task_id):
        """The messages and exceptions of all of a task's attempts."""
        folder = self.api.airflow.home / "logs" / f"dag_id={self.dag_id}" / f"run_id={self.run_id}"
        files = sorted((folder / f"task_id={task_id}").rglob("attempt=*"))
        # A running task may be in the middle of its last line.
        records = [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]
        texts = []
        for record in records:
            texts.append(str(record.get("event")))
            texts.extend(error["exc_value"] for error in record.get("error_detail") or [])
        return "\n".join(texts)

    def clear(self, *task_ids):
        body = {"dry_run": False, "only_failed": False, "dag_run_id": self.run_id, "task_ids": task_ids}
        self.api.call("POST", f"/dags/{self.dag_id}/clearTaskInstances", body)
        return self

    def wait_until_settled(self, task_id):
        """The state in which a task ends, or waits for a person."""
        settled = {"success", "failed", "skipped", "upstream_failed", ASKING}
        return eventually(lambda: (state := self.task(task_id)["state"]) in settled and state, task_id)

    def wait_for_request(self, task_id):
        assert self.wait_until_settled(task_id) == ASKING, self.log(task_id)
        # Airflow 3.3.2 fails a task that is answered before the scheduler has heard that it paused.
        key = f"dag_id='{self.dag_id}', task_id='{task_id}', run_id='{self.run_id}'"
        heard = f"TaskInstanceKey({key}, try_number={self.task(task_id)['try_number']}"
        eventually(lambda: heard in self.api.airflow.log_of("scheduler").read_text(), "the scheduler")

    def answer(self, task_id, option):
        self.wait_for_request(task_id)
        body = {"chosen_options": [option], "params_input": {}}
        self.api.call("PATCH", f"{self.path}/taskInstances/{task_id}/-1/hitlDetails", body)
        return self
