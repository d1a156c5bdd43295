import sqlite3
from contextlib import closing

import pytest

from tests.support.browser import chromium
from tests.support.reports import orders

DAGS = """
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG

from airflow_drift.operators import DriftCheckOperator

with DAG("sales"):
    gate = DriftCheckOperator(task_id="gate", conn_id="warehouse", train="train", test="moved", name="orders")
    gate >> EmptyOperator(task_id="retrain")
    each = DriftCheckOperator.partial(task_id="each", conn_id="warehouse", train="train")
    each.expand(test=["same", "moved"])
    DriftCheckOperator(
        task_id="elsewhere", conn_id="warehouse", history_conn_id="warehouse", train="train", test="same"
    )

with DAG("payroll"):
    EmptyOperator(task_id="gate")
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds dags/, warehouse.db and an empty history.db."""
    folder = tmp_path_factory.mktemp("plugin")
    (folder / "dags").mkdir()
    (folder / "dags" / "dags.py").write_text(DAGS)
    (folder / "history.db").touch()
    with closing(sqlite3.connect(folder / "warehouse.db")) as warehouse:
        for name, table in {"train": orders(0), "same": orders(20), "moved": orders(21, shift=2)}.items():
            table.to_sql(name, warehouse, index=False)
    return folder
