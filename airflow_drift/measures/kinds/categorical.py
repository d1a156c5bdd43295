"""Levels: whatever is of no other kind."""

from airflow_drift.core.registry import Kind

CATEGORICAL = Kind(name="categorical", matches=lambda column: True, rank=100, compared_as="categorical")
