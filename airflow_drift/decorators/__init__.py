"""`@task.drift_check`, which Airflow finds through the provider's information."""

from airflow_drift.decorators.drift import drift_check

__all__ = ["drift_check"]
