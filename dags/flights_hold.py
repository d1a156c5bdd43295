"""Hold retraining until the gate of `flights_approval` has passed, or a person has approved its block."""

from datetime import timedelta

import flights_model
from airflow.sdk import DAG, task

from airflow_drift.sensors import DriftSensor

with DAG("flights_hold", doc_md=__doc__):
    wait = DriftSensor(
        task_id="wait",
        conn_id="warehouse",
        check_name="flights_approval.gate",
        max_age=timedelta(hours=6),
        deferrable=True,
        poke_interval=10,
    )

    @task
    def retrain():
        return flights_model.train(month=1, name="retrained")

    wait >> retrain()
