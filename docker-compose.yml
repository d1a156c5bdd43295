# The example DAGs on PostgreSQL, for trying out on one machine: `docker compose up --build`, then
# http://127.0.0.1:8080 as admin / admin. The secrets below are public. docs/how-to/deploy.md has more.
name: airflow-drift

x-airflow: &airflow
  build: .
  init: true
  environment:
    ADMIN_PASSWORD: ${ADMIN_PASSWORD:-admin}
    AIRFLOW_CONN_DRIFT_HISTORY: postgres://airflow:airflow@postgres:5432/drift_history
    AIRFLOW_CONN_WAREHOUSE: postgres://airflow:airflow@postgres:5432/warehouse
    AIRFLOW__API__BASE_URL: http://127.0.0.1:${PORT:-8080}
    AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "False"
    AIRFLOW__CORE__DAGS_FOLDER: /app/dags
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__EXECUTOR: LocalExecutor
    AIRFLOW__CORE__LOAD_EXAMPLES: "False"
    AIRFLOW__CORE__PARALLELISM: "4"
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:airflow@postgres:5432/airflow
    AIRFLOW__DRIFT__HISTORY_CONN_ID: drift_history
    # Each container would otherwise make up its own keys, and refuse the others.
    AIRFLOW__API__SECRET_KEY: public-example-key
    AIRFLOW__API_AUTH__JWT_SECRET: public-example-key-public-example-key-public-example-key-public-example-key
    AIRFLOW__CORE__FERNET_KEY: cHVibGljLWV4YW1wbGUta2V5LW9mLTMyLWJ5dGVzISE=
  volumes:
    - ./dags:/app/dags:ro
    - logs:/airflow/logs
    - models:/airflow/models

x-service: &service
  <<: *airflow
  restart: unless-stopped
  depends_on:
    load-flights:
      condition: service_completed_successfully

x-health: &health
  interval: 30s
  timeout: 30s
  retries: 5
  start_period: 2m

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: airflow
      POSTGRES_DB: airflow
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-5433}:5432
    volumes:
      - ./docker/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the server opens only once its databases are made.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]
      interval: 5s
      retries: 20

  migrate:
    <<: *airflow
    command: [migrate]
    depends_on:
      postgres:
        condition: service_healthy

  load-flights:
    <<: *airflow
    command: [load-flights]
    depends_on:
      migrate:
        condition: service_completed_successfully

  api-server:
    <<: *service
    command: [api-server]
    ports:
      - 127.0.0.1:${PORT:-8080}:8080
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8080/api/v2/monitor/health').raise_for_status()"]

  scheduler:
    <<: *service
    command: [scheduler]
    depends_on:
      # It starts pending tasks at once, and they fail if nothing answers them.
      api-server:
        condition: service_healthy
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --local, --job-type, SchedulerJob]

  dag-processor:
    <<: *service
    command: [dag-processor]
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --local, --job-type, DagProcessorJob]

  triggerer:
    <<: *service
    command: [triggerer]
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --local, --job-type, TriggererJob]

volumes:
  logs:
  models:
  postgres:
