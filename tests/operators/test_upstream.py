from airflow.sdk import DAG

from airflow_drift.operators import DriftBranchOperator, DriftCheckOperator, VerdictBranchOperator
from airflow_drift.operators.upstream import checks_before

SOURCES = {"conn_id": "warehouse", "train": "train", "test": "test"}


def test_a_check_that_branches_does_not_settle_the_checks_before_it():
    with DAG("settling"):
        first, last = (
            DriftCheckOperator(task_id=name, on_block="continue", **SOURCES) for name in ("first", "last")
        )
        branch = DriftBranchOperator(task_id="branch", if_pass="last", if_block=None, **SOURCES)
        decide = VerdictBranchOperator(task_id="decide", if_pass=None, if_block=None)
        first >> branch >> last >> decide
    assert checks_before(decide) == ["first", "last"]
