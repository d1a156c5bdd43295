"""Retrain on a pass or a warning; on a block, keep the current model and end the run as a success."""

import flights_model
from airflow.sdk import DAG, task
from flights_model import flights_in

from airflow_drift.operators import DriftBranchOperator

with DAG("flights_branch", params={"month": 2}, doc_md=__doc__):
    gate = DriftBranchOperator(
        task_id="gate",
        conn_id="warehouse",
        train=flights_in(1),
        test=flights_in("{{ params.month }}"),
        policy="flights_policy.yaml",
        if_pass="retrain",
        if_block="keep_model",
    )

    @task
    def retrain():
        return flights_model.train(month=1, name="retrained")

    @task
    def keep_model(summary):
        print("Keeping the current model, because of", summary["blocking_features"])

    gate >> [retrain(), keep_model(gate.output)]
