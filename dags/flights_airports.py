"""One check for each airport, each with a history of its own, and one decision for them all."""

import flights_model
from airflow.sdk import DAG, task

from airflow_drift import Table
from airflow_drift.operators import DriftCheckOperator, VerdictBranchOperator


def flights_from(origin, month):
    return Table("flights", where="origin = :o AND month = :m", params={"o": origin, "m": month})


with DAG("flights_airports", params={"month": 2}, doc_md=__doc__):
    checks = DriftCheckOperator.partial(
        task_id="check", conn_id="warehouse", policy="flights_policy.yaml", on_block="continue"
    ).expand_kwargs(
        [
            {
                "name": f"flights.{origin}",
                "train": flights_from(origin, 1),
                "test": flights_from(origin, "{{ params.month }}"),
            }
            for origin in ("EWR", "JFK", "LGA")
        ]
    )
    decide = VerdictBranchOperator(task_id="decide", if_pass="retrain", if_block=None)

    @task
    def retrain():
        return flights_model.train(month=1, name="retrained")

    checks >> decide >> retrain()
