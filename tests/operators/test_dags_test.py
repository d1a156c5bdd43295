"""`airflow dags test`, which runs every task in one process, with nothing configured but one connection."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from demo.local_airflow import sqlite_connection
from tests.support.airflow import migrated_airflow

DAG_FILE = """
from datetime import timedelta

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG

from airflow_drift import File, Table
from airflow_drift.operators import DriftCheckOperator, VerdictBranchOperator
from airflow_drift.sensors import DataReadySensor, DriftSensor

own_rows = Table("live", where="kind = :kind", params={"kind": "{{ task.task_id }}"})
defaults = {"conn_id": "warehouse", "train": "train", "policy": {"columns": ["x"]}}

with DAG("first", default_args=defaults):
    for kind in ("good", "bad"):
        gate = DriftCheckOperator(task_id=kind, test=own_rows, on_block="skip")
        gate >> EmptyOperator(task_id=f"after_{kind}")
    checks = DriftCheckOperator.partial(task_id="each", test_conn_id="warehouse").expand(test=["live"])
    decide = VerdictBranchOperator(task_id="decide", if_pass="retrain", if_block="wait")
    wait = DriftSensor(
        task_id="wait", check_name="first.each.live", wait_for="block", max_age=timedelta(hours=1), timeout=0
    )
    checks >> decide >> [EmptyOperator(task_id="retrain"), wait]

    export = File("{{ dag.folder }}/{{ dag.dag_id }}.csv")
    train = File("{{ dag.folder }}/train.parquet")
    landed = DataReadySensor(task_id="landed", conn_id=None, sources=export, min_rows=1000, timeout=0)
    landed >> DriftCheckOperator(
        task_id="files", conn_id=None, train=train, test=export, history_conn_id="warehouse"
    )
"""


def rows(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


@pytest.mark.slow
def test_the_history_goes_beside_the_data(tmp_path):
    warehouse, dags = tmp_path / "warehouse.db", tmp_path / "dags"
    dags.mkdir()
    (dags / "first.py").write_text(DAG_FILE)
    train, good, bad = np.random.default_rng(0).normal([[0], [0], [3]], size=(3, 1000))
    with closing(sqlite3.connect(warehouse)) as database:
        pd.DataFrame({"x": train}).to_sql("train", database, index=False)
        live = pd.DataFrame({"x": [*good, *bad], "kind": np.repeat(["good", "bad"], 1000)})
        live.to_sql("live", database, index=False)
    pd.DataFrame({"x": good}).to_csv(dags / "first.csv", index=False)
    pd.DataFrame({"x": train}).to_parquet(dags / "train.parquet")
    airflow = migrated_airflow(tmp_path, dags, {"AIRFLOW_CONN_WAREHOUSE": sqlite_connection(warehouse)})

    airflow.run("dags", "test", "first")

    assert dict(rows(tmp_path / "airflow.db", "SELECT task_id, state FROM task_instance")) == {
        "good": "success",
        "after_good": "success",
        "bad": "success",
        "after_bad": "skipped",
        "each": "failed",
        "decide": "success",
        "retrain": "skipped",
        "wait": "success",
        "landed": "success",
        "files": "success",
    }
    assert dict(rows(warehouse, "SELECT check_name, verdict FROM drift_history")) == {
        "first.good": "pass",
        "first.bad": "block",
        "first.files": "pass",
        "first.each.live": "block",
    }
