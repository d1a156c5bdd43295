-- PostgreSQL runs this when it first starts. Airflow's own database is made by the image.
CREATE DATABASE warehouse;
CREATE DATABASE drift_history;
