"""The gate on data."""

from airflow_drift.operators.gate import GateOperator


class DriftCheckOperator(GateOperator):
    """Compare `train` with `test`, store the findings, and on a block do as `on_block` says.

    >>> gate = DriftCheckOperator(task_id="gate", conn_id="warehouse", train="ml.train", test="ml.test")
    """
