"""The gates. docs/reference/operators.md describes their arguments."""

from airflow_drift.operators.approval import DriftApprovalOperator
from airflow_drift.operators.baseline import DriftBaselineOperator
from airflow_drift.operators.branches import DriftBranchOperator, VerdictBranchOperator
from airflow_drift.operators.drift import DriftCheckOperator
from airflow_drift.operators.model import ModelCheckOperator

__all__ = [
    "DriftApprovalOperator",
    "DriftBaselineOperator",
    "DriftBranchOperator",
    "DriftCheckOperator",
    "ModelCheckOperator",
    "VerdictBranchOperator",
]
