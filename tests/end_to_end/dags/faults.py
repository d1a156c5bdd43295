"""Checks that a test interrupts. Each has a DAG of its own name."""

import os
from datetime import timedelta
from pathlib import Path

import sqlalchemy
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG

from airflow_drift import Query
from airflow_drift.operators import DriftCheckOperator
from airflow_drift.sensors import DriftSensor


def gated(dag_id, **arguments):
    with DAG(dag_id) as dag:
        defaults = {
            "conn_id": "lab",
            "train": "train",
            "test": "good",
            "retries": 1,
            "retry_delay": timedelta(0),
        }
        DriftCheckOperator(task_id="gate", name=dag_id, **defaults | arguments) >> EmptyOperator(
            task_id="retrain"
        )
    return dag


def stalled(table):
    """The table's rows, of which the later half come only while no test holds advisory lock 1."""
    return Query(f"SELECT x, y FROM {table} WHERE x < 0 OR pg_advisory_xact_lock_shared(1) IS NOT NULL")


def note_pid(context):
    Path(os.environ["AIRFLOW_HOME"], f"{context['ti'].dag_id}.pid").write_text(str(os.getpid()))


def cap_history(context):
    """On the first try, SQLite may not grow the history: a full disk, as far as it can tell."""
    if context["ti"].try_number == 1:

        @sqlalchemy.event.listens_for(sqlalchemy.pool.Pool, "connect")
        def cap(connection, _):
            if hasattr(connection, "set_authorizer"):
                connection.execute("PRAGMA max_page_count = 1")


gated("timed_out", test=stalled("good"), execution_timeout=timedelta(seconds=30), retries=0)
gated("stopped", test=stalled("good"), retries=0)
gated("restarted", test=stalled("bad"), retry_delay=timedelta(seconds=5), retries=3, on_block="skip")
gated("killed", history_conn_id="lab", pre_execute=note_pid)
gated("killed_for_good", test=stalled("good"), pre_execute=note_pid, retries=0)
gated("full", history_conn_id="small_history", pre_execute=cap_history)
gated("busy_table", test="growing", engine="pushdown", on_block="continue")

with DAG("after_the_kill"):
    DriftSensor(task_id="hold", check_name="killed_for_good", max_age=timedelta(hours=1), timeout=0)
