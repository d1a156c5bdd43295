"""The whole loop: gate the data, train, gate the model against the champion, promote, and move the baseline.

January at depth 5 becomes the first champion. February at depth 50 overfits, and is not promoted. July is
unlike the month that the champion learnt from, so nothing is trained.
"""

import flights_model
from airflow.sdk import DAG, task
from flights_model import flights_in

from airflow_drift import Baseline
from airflow_drift.operators import DriftBaselineOperator, DriftCheckOperator, ModelCheckOperator
from airflow_drift.sensors import DataReadySensor

# Runs share the model files and the prediction tables, so they take turns.
with DAG("flights_promote", params={"month": 1, "max_depth": 5}, max_active_runs=1, doc_md=__doc__):
    this_month, next_month = flights_in("{{ params.month }}"), flights_in("{{ params.month + 1 }}")
    ready = DataReadySensor(
        task_id="data_ready",
        conn_id="warehouse",
        sources=[this_month, next_month],
        min_rows=1000,
        deferrable=True,
    )
    data_gate = DriftCheckOperator(
        task_id="data_gate",
        conn_id="warehouse",
        name="training_data",
        train=Baseline("training_data"),
        test=this_month,
        policy="flights_policy.yaml",
    )

    @task
    def train(params):
        flights_model.train(params["month"], name="challenger", max_depth=params["max_depth"])
        flights_model.write_predictions(params["month"], "train_predictions")
        flights_model.write_predictions(params["month"] + 1, "test_predictions")

    model_gate = ModelCheckOperator(
        task_id="model_gate",
        conn_id="warehouse",
        train="train_predictions",
        test="test_predictions",
        label="late",
        score="challenger",
        champion="champion",
        on_block="skip",
    )

    @task
    def promote():
        flights_model.promote()

    move_baseline = DriftBaselineOperator(
        task_id="move_baseline", pin=True, reason="The champion learnt from month {{ params.month }}."
    )

    ready >> data_gate >> train() >> model_gate >> promote() >> move_baseline
