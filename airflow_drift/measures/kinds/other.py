"""JSON, binary values and whatever else cannot be read."""

from airflow_drift.core.registry import Kind

OTHER = Kind(
    name="other", matches=lambda column: column.content == "other values", rank=50, stands_for="other"
)
