"""Retrain because the data moved: one DAG watches, and an asset starts the other."""

import flights_model
from airflow.sdk import DAG, Asset, task
from flights_model import flights_in

from airflow_drift.operators import DriftBranchOperator

drifted = Asset("flights_drifted")

with DAG("flights_watch", params={"month": 7}, doc_md=__doc__):
    check = DriftBranchOperator(
        task_id="check",
        conn_id="warehouse",
        train=flights_in(1),
        test=flights_in("{{ params.month }}"),
        policy="flights_policy.yaml",
        if_pass=None,
        if_block="announce_drift",
    )

    # A check's own outlets announce good data, so drift needs a task of its own.
    @task(outlets=[drifted])
    def announce_drift(params, outlet_events):
        outlet_events[drifted].extra = {"month": params["month"]}

    check >> announce_drift()

with DAG("flights_retrain_on_drift", schedule=drifted, doc_md=__doc__):

    @task
    def retrain(triggering_asset_events):
        month = triggering_asset_events[drifted][-1].extra["month"]
        return flights_model.train(month, name="retrained")

    retrain()
