"""A block waits for a person, under Required Actions. Their answer is stored with the run."""

import flights_model
from airflow.sdk import DAG, task
from flights_model import flights_in

from airflow_drift.operators import DriftApprovalOperator, DriftBranchOperator

with DAG("flights_approval", params={"month": 7}, doc_md=__doc__):
    gate = DriftBranchOperator(
        task_id="gate",
        conn_id="warehouse",
        train=flights_in(1),
        test=flights_in("{{ params.month }}"),
        policy="flights_policy.yaml",
        if_pass="retrain",
        if_block="approve",
    )
    approve = DriftApprovalOperator(task_id="approve", subject="Retrain although the data has drifted?")

    @task(trigger_rule="none_failed_min_one_success")
    def retrain():
        return flights_model.train(month=1, name="retrained")

    [gate, gate >> approve] >> retrain()
