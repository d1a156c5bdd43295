"""JSON, binary values and whatever else cannot be read."""

from airflow_drift.core.descriptions import Kind

OTHER = Kind(name="other", matches=lambda column: column.content == "other values", stands_for="other")
