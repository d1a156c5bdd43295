# The official Airflow image with this provider, the example DAGs and their data. docker-compose.yml runs it.
FROM apache/airflow:3.3.1-python3.12

USER root
RUN install --directory --owner airflow /airflow /airflow/logs /airflow/models /app
USER airflow
WORKDIR /app
COPY pyproject.toml README.md LICENSE ./
COPY airflow_drift airflow_drift
# The image's own constraints keep Airflow and its other providers as they are.
RUN pip install --no-cache-dir --constraint "${HOME}/constraints.txt" "apache-airflow==${AIRFLOW_VERSION}" ".[demo,postgres]"
COPY dags dags
COPY demo demo
COPY docker docker

ENV AIRFLOW_HOME=/airflow
ENTRYPOINT ["sh", "docker/entrypoint.sh"]
