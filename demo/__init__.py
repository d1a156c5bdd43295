"""The flights example: its data, and an Airflow of its own to run it in."""
