"""JSON, arrays and binary values."""

from airflow_drift.core.registry import Kind

OTHER = Kind(name="other", matches=lambda column: column.content == "other values", rank=50)
