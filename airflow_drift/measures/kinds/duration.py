"""Lengths of time, which every source gives as seconds."""

from airflow_drift.core.descriptions import Kind
from airflow_drift.profiles.type_names import is_duration

DURATION = Kind(
    name="duration",
    is_declared=lambda column: column.type == "float" and is_duration(column.type_name),
    compared_as="numeric",
)
