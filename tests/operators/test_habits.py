"""`@task.drift_check`, OpenLineage and metrics, in one `airflow dags test` on PostgreSQL."""

import json
import socket
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from tests.support.airflow import connection_for, migrated_airflow
from tests.support.history import sql

pytestmark = [pytest.mark.slow, pytest.mark.oldest_airflow, pytest.mark.xdist_group("habits")]

DAG_FILE = """
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task

from airflow_drift import Query, Table
from airflow_drift.operators import DriftCheckOperator
from airflow_drift.sensors import DataReadySensor

SECRET = "open" + "sesame"

with DAG("habits"):
    @task
    def chosen():
        return "bad"

    @task.drift_check(conn_id="warehouse")
    def blocks(table, ds) -> dict:
        return {"train": "train", "test": Table(table, "'{{ 1 / 0 }}' <> :day", {"day": ds})}

    @task.drift_check(conn_id="warehouse")
    def joins():
        return Query("SELECT x, y FROM public.train WHERE :word <> ''", {"word": SECRET}), "joined.sql"

    @task.drift_check(conn_id="warehouse", name="each.{{ task.op_kwargs.table }}", on_block="continue")
    def each(table):
        return "train", table

    @task.drift_check(conn_id="warehouse")
    def forgets():
        return "train"

    blocks(chosen()) >> EmptyOperator(task_id="retrain")
    joins()
    each.expand(table=["good", "bad"])
    forgets()
    unrenderable = Query(f"SELECT '{SECRET}', {{{{ absent }}}}")
    DriftCheckOperator(task_id="template", conn_id="warehouse", train="train", test=unrenderable)
    DataReadySensor(task_id="sensor", conn_id="warehouse", sources=unrenderable)
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory, postgres_server):
    home, url = tmp_path_factory.mktemp("habits"), postgres_server.create_database()
    (home / "dags").mkdir()
    (home / "dags" / "habits.py").write_text(DAG_FILE)
    (home / "dags" / "joined.sql").write_text("SELECT good.* FROM good LEFT JOIN {{ 'bad' }} USING (x)")
    random = np.random.default_rng(0)
    for name, shift in {"train": 0, "good": 0, "bad": 3}.items():
        table = pd.DataFrame(random.normal([shift, 0], size=(1000, 2)), columns=["x", "y"])
        table.to_sql(name, sa.create_engine(url, poolclass=sa.NullPool), index=False)
    with socket.socket(type=socket.SOCK_DGRAM) as statsd:
        statsd.bind(("127.0.0.1", 0))
        transport = {"type": "file", "log_file_path": str(home / "lineage.jsonl"), "append": True}
        settings = {
            "AIRFLOW_CONN_WAREHOUSE": connection_for(url),
            "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(transport),
            "AIRFLOW__OPENLINEAGE__EXECUTION_TIMEOUT": "120",
            "AIRFLOW__METRICS__METRICS_ALLOW_LIST": "^drift",
            "AIRFLOW__METRICS__STATSD_HOST": "127.0.0.1",
            "AIRFLOW__METRICS__STATSD_INFLUXDB_ENABLED": "True",
            "AIRFLOW__METRICS__STATSD_ON": "True",
            "AIRFLOW__METRICS__STATSD_PORT": str(statsd.getsockname()[1]),
        }
        airflow = migrated_airflow(home, home / "dags", settings)
        airflow.run("dags", "test", "habits", "2024-03-01", check=False)
        metrics = []
        with suppress(BlockingIOError):
            while True:
                metrics.append(statsd.recv(2000, socket.MSG_DONTWAIT).decode())
    lineage = (home / "lineage.jsonl").read_text()
    return SimpleNamespace(
        home=home, url=url, metrics=metrics, lineage=lineage, log=airflow.log_of("dags").read_text()
    )


def inputs(run, task_id, event_type):
    """By name, the assertions on each input of a task's event."""
    events = map(json.loads, run.lineage.splitlines())
    (event,) = (
        each
        for each in events
        if (each["job"]["name"], each["eventType"]) == (f"habits.{task_id}", event_type)
    )
    return {
        f"{each['namespace']}/{each['name']}": each["inputFacets"]
        .get("dataQualityAssertions", {})
        .get("assertions")
        for each in event["inputs"]
    }


def dataset(run, table):
    url = sa.make_url(run.url)
    return f"postgres://{url.host}:{url.port}/{url.database}.public.{table}"


def test_a_decorated_function_names_the_sources_of_a_gate(run):
    assert dict(sql(run.url, "SELECT check_name, verdict FROM drift_verdicts")) == {
        "habits.blocks": "block",
        "habits.joins": "pass",
        "each.good": "pass",
        "each.bad": "block",
        "habits.forgets": "error",
        "habits.template": "error",
    }
    states = dict(sql(f"sqlite:///{run.home}/airflow.db", "SELECT task_id, state FROM task_instance"))
    assert (states["blocks"], states["retrain"], states["joins"]) == ("failed", "upstream_failed", "success")
    assert "forgets returned a str. Return two sources" in run.log


def test_lineage_has_the_tables_and_what_was_found_in_the_tested_one(run):
    found = inputs(run, "blocks", "FAIL")
    assert found.keys() == {dataset(run, "train"), dataset(run, "bad")}
    assert found[dataset(run, "train")] is None
    on_ks = {
        each["column"]: each["success"] for each in found[dataset(run, "bad")] if each["assertion"] == "ks"
    }
    assert on_ks == {"x": False, "y": True}


def test_lineage_has_the_tables_of_a_query(run):
    found = inputs(run, "joins", "COMPLETE")
    assert all(each["success"] for each in found.pop("airflow-drift/habits.joins"))
    assert found == {dataset(run, table): None for table in ("train", "good", "bad")}


def test_verdicts_and_durations_are_metrics(run):
    assert "airflow.drift.verdict.block,check=habits.blocks,dag_id=habits,task_id=blocks:1|c" in run.metrics
    assert "airflow.drift.verdict.error,check=habits.forgets,dag_id=habits,task_id=forgets:1|c" in run.metrics
    (timing,) = (line for line in run.metrics if line.startswith("airflow.drift.duration,check=each.good,"))
    ((seconds,),) = sql(run.url, "SELECT duration_seconds FROM drift_verdicts WHERE check_name = 'each.good'")
    assert float(timing.removesuffix("|ms").rpartition(":")[2]) == pytest.approx(1000 * seconds, abs=0.01)


def test_no_secret_reaches_lineage_or_the_log_even_of_a_template_that_fails(run):
    assert run.log.count("'absent' is undefined") >= 2
    assert "opensesame" not in run.lineage + run.log
