"""A daily check of days gone by."""

from datetime import UTC, datetime

from airflow.sdk import DAG

from airflow_drift import Table
from airflow_drift.operators import DriftCheckOperator

with DAG(
    "backfilled",
    schedule="@daily",
    start_date=datetime(2024, 3, 1, tzinfo=UTC),
    end_date=datetime(2024, 3, 2, tzinfo=UTC),
):
    DriftCheckOperator(
        task_id="gate",
        conn_id="lab",
        train=Table("events", where="day < :day", params={"day": "{{ ds }}"}),
        test=Table("events", where="day = :day", params={"day": "{{ ds }}"}),
        policy={"ignore": ["day"]},
    )
