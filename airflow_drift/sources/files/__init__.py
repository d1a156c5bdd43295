"""Parquet and CSV files, on disk or in an object store. DuckDB reads them, as if each `File` were a table."""

from airflow_drift.sources.files.database import Files

__all__ = ["Files"]
