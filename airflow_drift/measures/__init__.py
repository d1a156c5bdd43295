"""The built-in measures, one folder a family. `airflow_drift.catalogue` finds them."""
