"""Retrain on January only if the month to be served looks like it. February does; July does not."""

import flights_model
from airflow.sdk import DAG, task

from airflow_drift import Table
from airflow_drift.operators import DriftCheckOperator

with DAG("flights_retrain", params={"month": 2}, doc_md=__doc__):
    gate = DriftCheckOperator(
        task_id="gate",
        conn_id="warehouse",
        train=Table("flights", where="month = 1"),
        test=Table("flights", where="month = :month", params={"month": "{{ params.month }}"}),
        policy="flights_policy.yaml",
    )

    @task
    def retrain():
        return flights_model.train(month=1, name="retrained")

    gate >> retrain()
