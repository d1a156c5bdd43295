"""From Airflow's connections to sources."""
