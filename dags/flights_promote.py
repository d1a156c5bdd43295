"""Gate the data, train, gate the model. A tree of depth 5 is promoted; at 50 it overfits, and is not."""

import flights_model
from airflow.sdk import DAG, chain, task
from flights_model import flights_in

from airflow_drift.operators import DriftCheckOperator, ModelCheckOperator, VerdictBranchOperator
from airflow_drift.sensors import DataReadySensor

# Runs share the model files and the prediction tables, so they take turns.
with DAG("flights_promote", params={"month": 2, "max_depth": 5}, max_active_runs=1, doc_md=__doc__):
    january, serving = flights_in(1), flights_in("{{ params.month }}")
    ready = DataReadySensor(
        task_id="data_ready", conn_id="warehouse", sources=[january, serving], min_rows=1000, deferrable=True
    )
    data_gate = DriftCheckOperator(
        task_id="data_gate", conn_id="warehouse", train=january, test=serving, policy="flights_policy.yaml"
    )

    @task
    def train(params):
        return flights_model.train(month=1, name="challenger", max_depth=params["max_depth"])

    @task
    def write_predictions(params):
        flights_model.write_predictions(1, "train_predictions")
        flights_model.write_predictions(params["month"], "test_predictions")

    model_gate = ModelCheckOperator(
        task_id="model_gate",
        conn_id="warehouse",
        train="train_predictions",
        test="test_predictions",
        label="late",
        score="challenger",
        champion="champion",
        on_block="continue",
    )
    decide = VerdictBranchOperator(task_id="decide", if_pass="promote", if_block="keep_champion")

    @task
    def promote():
        flights_model.promote()

    @task
    def keep_champion(summary):
        print(summary["text"])

    chain(ready, data_gate, train(), write_predictions(), model_gate, decide)
    decide >> [promote(), keep_champion(decide.output)]
