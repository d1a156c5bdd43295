"""A gate takes `importance` from the task that trained the model, on real Airflow."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from demo.local_airflow import sqlite_connection
from tests.support.airflow import migrated_airflow

DAG_FILE = """
from airflow.sdk import DAG, task

from airflow_drift.operators import DriftCheckOperator

with DAG("loop", default_args={"conn_id": "warehouse", "train": "train", "test": "live"}):

    @task
    def fit():
        import numpy as np

        return dict(zip(["price", "colour"], np.array([1.0, 0.0])))

    output = fit()
    DriftCheckOperator(task_id="output", policy={"importance": output})
    output >> DriftCheckOperator(task_id="template", policy={"importance": "{{ ti.xcom_pull('fit') }}"})
    DriftCheckOperator(task_id="without", on_block="skip")
"""


@pytest.mark.slow
def test_as_an_output_or_a_template(tmp_path):
    warehouse, dags = tmp_path / "warehouse.db", tmp_path / "dags"
    dags.mkdir()
    (dags / "loop.py").write_text(DAG_FILE)
    rng = np.random.default_rng(0)
    with closing(sqlite3.connect(warehouse)) as database:
        for name, move in (("train", 0), ("live", 3)):
            rows = pd.DataFrame(rng.normal([0, move], size=(500, 2)), columns=["price", "colour"])
            rows.to_sql(name, database, index=False)
    airflow = migrated_airflow(tmp_path, dags, {"AIRFLOW_CONN_WAREHOUSE": sqlite_connection(warehouse)})

    airflow.run("dags", "test", "loop")

    with closing(sqlite3.connect(warehouse)) as database:
        verdicts = dict(database.execute("SELECT check_name, verdict FROM drift_history"))
    assert verdicts == {"loop.output": "warn", "loop.template": "warn", "loop.without": "block"}
