"""Numbers, and text that holds them."""

from airflow_drift.core.registry import Kind

NUMERIC = Kind(
    name="numeric",
    matches=lambda column: column.content in ("numbers", "formatted numbers"),
    rank=60,
    compared_as="numeric",
)
