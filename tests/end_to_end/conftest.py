"""One Airflow for all of these tests: the services of docker-compose.yml, as plain processes on loopback.

The example DAGs use the stack's own databases. The DAGs in dags/ use `lab`, on a second PostgreSQL that a
test may restart.
"""

import json
import re
import shutil
import socket
from email import message_from_bytes, policy
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
import yaml
from aiosmtpd.controller import Controller

from airflow_drift.history import History
from demo.local_airflow import ROOT, LocalAirflow, free_port, sqlite_connection
from tests.support.airflow import MARKUP, PASSWORD, Api, connection_for
from tests.support.servers import PostgresServer

HERE = Path(__file__).parent


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if HERE in item.path.parents:
            item.add_marker(pytest.mark.slow)
            item.add_marker(pytest.mark.xdist_group("airflow"))


@pytest.fixture(scope="package")
def services():
    return yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


@pytest.fixture(scope="package")
def stack_postgres(postgres_server, services):
    """Set up as the postgres image would. Asking for `postgres_server` skips where there is no PostgreSQL."""
    settings = services["postgres"]["environment"]
    with PostgresServer() as server:
        user, password = settings["POSTGRES_USER"], settings["POSTGRES_PASSWORD"]
        server.execute(f"CREATE ROLE {user} SUPERUSER LOGIN PASSWORD '{password}'")
        server.execute(f"CREATE DATABASE {settings['POSTGRES_DB']}")
        for statement in (ROOT / "docker" / "databases.sql").read_text().split(";"):
            server.execute(statement)
        yield server


@pytest.fixture(scope="package")
def lab(postgres_server):
    """An engine on the test tables, which belong to a role with an awkward password."""
    url = sa.make_url(postgres_server.create_database())
    for role in ("scientist", "reader"):
        postgres_server.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
    postgres_server.execute(f"ALTER DATABASE {url.database} OWNER TO scientist")
    postgres_server.execute("GRANT pg_read_all_data TO reader")
    postgres_server.execute("ALTER ROLE reader SET default_transaction_read_only = on")
    engine = sa.create_engine(url.set(username="scientist", password=PASSWORD), poolclass=sa.NullPool)
    for name, table in _tables().items():
        table.to_sql(name, engine, index=False)
    return engine


def _tables():
    random = np.random.default_rng(1)

    def table(shift):
        return pd.DataFrame({"x": random.normal(shift, 1, 2000), "y": random.normal(0, 1, 2000)})

    tables = {"train": table(0), "good": table(0), "warned": table(0.33), "bad": table(2)}
    days = {"2024-02-29": 0, "2024-03-01": 0, "2024-03-02": 2}
    tables["events"] = pd.concat(
        table(shift).assign(day=pd.Timestamp(day).date()) for day, shift in days.items()
    )
    tables["marked_train"] = table(0).rename(columns={"x": MARKUP})
    tables["marked_bad"] = table(2).rename(columns={"x": MARKUP})
    label = random.integers(0, 2, 2000)
    skilled = 1 / (1 + np.exp(1.5 - 3 * label + random.normal(0, 1, 2000)))
    tables["scores"] = pd.DataFrame({"label": label, "skilled": skilled, "wrong": 1 - skilled})
    return tables


@pytest.fixture(scope="package")
def mailbox():
    class Mailbox(list):
        port = free_port()

        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            self.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    box = Mailbox()
    server = Controller(box, hostname="127.0.0.1", port=box.port, ready_timeout=60)
    server.start()
    yield box
    server.stop()


@pytest.fixture(scope="package")
def refusing_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="package")
def airflow(tmp_path_factory, services, stack_postgres, lab, mailbox, refusing_port):
    home, port = tmp_path_factory.mktemp("airflow"), free_port()
    for folder in (ROOT / "dags", HERE / "dags"):
        shutil.copytree(folder, home / "dags", dirs_exist_ok=True)
    on_loopback = {
        "postgres:5432": f"127.0.0.1:{stack_postgres.port}",
        "api-server:8080": f"127.0.0.1:{port}",
        "127.0.0.1:8080": f"127.0.0.1:{port}",
        "/app/dags": str(home / "dags"),
    }
    settings = {}
    for name, value in services["scheduler"]["environment"].items():
        value = re.sub(r"\$\{\w+:-(.*?)}", r"\1", value)
        settings[name] = re.sub("|".join(on_loopback), lambda match: on_loopback[match[0]], value)
    smtp = {"conn_type": "smtp", "host": "127.0.0.1", "port": mailbox.port}
    settings |= {
        "AIRFLOW_CONN_SMTP_DEFAULT": json.dumps(smtp | {"extra": {"disable_tls": True, "disable_ssl": True}}),
        "AIRFLOW_CONN_WRONG_PASSWORD": connection_for(lab.url, password=f"not {PASSWORD}"),
        "AIRFLOW_CONN_READ_ONLY": connection_for(lab.url, username="reader"),
        "AIRFLOW_CONN_DOWN": connection_for(lab.url, port=refusing_port),
        **{
            f"AIRFLOW_CONN_{name.upper()}": sqlite_connection(home / f"{name}.db")
            for name in ("mistyped", "new_history", "small_history")
        },
        "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "300",
        "AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": "400",
        "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
        "AIRFLOW__SCHEDULER__TRIGGER_TIMEOUT_CHECK_INTERVAL": "2",
    }
    airflow = LocalAirflow(home, home / "dags", settings, port)
    needs = {name: service.get("depends_on", {}) for name, service in services.items()}
    in_order = [services[name] for name in TopologicalSorter(needs).static_order() if name != "postgres"]
    for job in (service for service in in_order if "restart" not in service):
        airflow.run(*job["command"])
    with airflow.serving(*(service["command"][0] for service in in_order if "restart" in service)):
        yield airflow


@pytest.fixture(scope="package")
def api(airflow, lab):
    with Api(airflow) as api:
        # Stored in the metadata database, which a trigger cannot reach the way it reaches a variable.
        api.call("POST", "/connections", {"connection_id": "lab", **json.loads(connection_for(lab.url))})
        yield api


@pytest.fixture(scope="package")
def history(stack_postgres):
    """The history that `[drift] history_conn_id` names."""
    with History(stack_postgres.url("drift_history")) as history:
        yield history


@pytest.fixture(scope="package")
def sql(stack_postgres):
    """Query one of the stack's databases."""

    def rows(statement, database="drift_history"):
        with sa.create_engine(stack_postgres.url(database), poolclass=sa.NullPool).begin() as connection:
            result = connection.execute(sa.text(statement))
            return [tuple(row) for row in result] if result.returns_rows else None

    return rows
