# Airflow with this provider, the example DAGs and their data. docker-compose.yml runs it.
FROM python:3.11-slim

RUN useradd --create-home airflow && install --directory --owner airflow /airflow /airflow/logs /airflow/models
WORKDIR /app
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY airflow_drift airflow_drift
RUN pip install --no-cache-dir --constraint constraints.txt ".[demo,postgres]"
COPY dags dags
COPY demo demo
COPY docker docker

USER airflow
ENV AIRFLOW_HOME=/airflow
ENTRYPOINT ["sh", "docker/entrypoint.sh"]
