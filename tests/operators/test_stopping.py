import pytest
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, TriggerRule

from airflow_drift.operators import DriftCheckOperator, VerdictBranchOperator
from airflow_drift.operators.stopping import run_after_failure_of

ANY_FAILURE = {"all_done", "all_failed", "always", "none_skipped", "one_failed"}


@pytest.mark.parametrize(
    ("parents", "running"),
    [
        (["gate"], {*ANY_FAILURE, "one_done"}),
        (["stopped"], ANY_FAILURE),
        (["stopped", "other"], {*ANY_FAILURE, "one_done", "one_success", "all_done_min_one_success"}),
    ],
)
def test_which_trigger_rules_run_after_a_failed_gate(parents, running):
    with DAG("rules") as dag:
        gate = DriftCheckOperator(task_id="gate", conn_id="warehouse", train="train", test="test")
        gate >> [EmptyOperator(task_id="stopped"), EmptyOperator(task_id="teardown").as_teardown()]
        (
            gate
            >> VerdictBranchOperator(task_id="decide", if_pass="fit", if_block=None)
            >> EmptyOperator(task_id="fit")
        )
        EmptyOperator(task_id="other")
        for rule in set(TriggerRule) - {TriggerRule.ALL_DONE_SETUP_SUCCESS}:
            [dag.get_task(parent) for parent in parents] >> EmptyOperator(
                task_id=rule.value, trigger_rule=rule
            )
    assert {line.split()[0] for line in run_after_failure_of(gate)} == running
