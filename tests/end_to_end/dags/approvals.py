"""Gates whose tables a test changes while a person is asked, and blocks before lenient tasks."""

from datetime import timedelta

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task

from airflow_drift.operators import (
    DriftApprovalOperator,
    DriftBaselineOperator,
    DriftBranchOperator,
    DriftCheckOperator,
)
from airflow_drift.sensors import DriftSensor

DEFAULTS = {"conn_id": "lab", "train": "train"}


@task(trigger_rule="none_failed")
def lenient(number=0):
    return number


with DAG("asking", default_args=DEFAULTS, params={"table": "bad"}):
    gate = DriftBranchOperator(
        task_id="gate",
        name="{{ params.table }}",
        test="{{ params.table }}",
        if_pass="retrain",
        if_block="approve",
    )
    retrain = EmptyOperator(task_id="retrain", trigger_rule="none_failed_min_one_success")
    [gate, gate >> DriftApprovalOperator(task_id="approve")] >> retrain
    retrain >> lenient.override(task_id="publish")()

with DAG("lenient", default_args=DEFAULTS):
    branch = DriftBranchOperator(task_id="branch", test="bad", if_pass="prep", if_block="notify")
    prep, notify = (branch >> EmptyOperator(task_id=name) for name in ("prep", "notify"))
    prep >> lenient.override(task_id="retrain")()
    prep >> lenient.override(task_id="retrain_each").expand(number=[1, 2])
    [prep, notify] >> lenient.override(task_id="join")()

    (
        DriftCheckOperator(task_id="gate", test="bad", name="shared")
        >> EmptyOperator(task_id="stopped")
        >> EmptyOperator(task_id="tidy", trigger_rule="all_done")
        >> DriftCheckOperator(task_id="namesake", test="good", name="shared")
    )

with DAG("after_the_namesake"):
    for wanted in ("pass", "block"):
        DriftSensor(
            task_id=wanted, check_name="shared", wait_for=wanted, max_age=timedelta(hours=1), timeout=0
        )

with DAG("new_normal", default_args={"conn_id": "lab"}, params={"table": "bad"}):
    gate = DriftBranchOperator(
        task_id="gate",
        name="new_normal",
        train={"baseline": "new_normal", "window": "{{ 2 + 1 }}"},
        test="{{ params.table }}",
        if_pass="retrain",
        if_block="approve",
    )
    retrain = EmptyOperator(task_id="retrain", trigger_rule="none_failed_min_one_success")
    [gate, gate >> DriftApprovalOperator(task_id="approve")] >> retrain

with DAG("pinning", default_args=DEFAULTS):
    (
        DriftCheckOperator(task_id="gate", test="good")
        >> EmptyOperator(task_id="retrain")
        >> DriftBaselineOperator(task_id="pin", pin=True, reason="trained in {{ dag.dag_id }}")
    )

with DAG("on_call", default_args={"conn_id": "lab"}, params={"table": "good"}):
    gate = DriftCheckOperator(task_id="gate", train={"baseline": "on_call.gate"}, test="{{ params.table }}")
    gate >> EmptyOperator(task_id="retrain")
