"""An Airflow that lives in one folder, listens on loopback, and ignores the user's own."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

ROOT = Path(__file__).resolve().parent.parent
SERVICES = ("api-server", "scheduler", "dag-processor", "triggerer")
START_SECONDS = 600
STOP_SECONDS = 20


class AirflowError(Exception):
    """A process of this Airflow failed; the message says where its log is."""


class LocalAirflow:
    """`settings` are environment variables, and win over the defaults. The login is admin and `password`."""

    def __init__(
        self, home: Path, dags: Path, settings: Mapping[str, str] | None = None, port: int | None = None
    ) -> None:
        home.mkdir(parents=True, exist_ok=True)
        port = port or free_port()
        self.home = home
        self.url = f"http://127.0.0.1:{port}"
        self.environment = {
            **{name: value for name, value in os.environ.items() if "AIRFLOW" not in name},
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            "ADMIN_PASSWORD": secrets.token_urlsafe(9),
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__API__BASE_URL": self.url,
            "AIRFLOW__API__HOST": "127.0.0.1",
            "AIRFLOW__API__PORT": str(port),
            "AIRFLOW__API__SECRET_KEY": secrets.token_hex(32),
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(32),
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
            "AIRFLOW__CORE__DAGS_FOLDER": str(dags),
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__PARALLELISM": "4",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin",
            # SQLite has one writer at a time, and a service dies if it waits over the default 5 seconds.
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home.resolve() / 'airflow.db'}?timeout=120",
            # On a busy laptop, tasks would give up on the API server after the default 5 seconds.
            "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "60",
            **(settings or {}),
        }
        self.password = self.environment["ADMIN_PASSWORD"]
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def log_of(self, name: str) -> Path:
        return self.home / f"{name}.log"

    def run(self, job: str, *arguments: str, check: bool = True) -> None:
        """Run a job of the entry script, or any `airflow` command, to its end."""
        with self._start(job, *arguments) as process:
            try:
                process.wait()
            finally:
                process.kill()
        if process.returncode and check:
            raise AirflowError(f"`{job}` failed. Its log is {self.log_of(job)}.")

    @contextmanager
    def serving(self, *services: str) -> Iterator[None]:
        """Run these services, or all four, from when they are healthy until the block ends."""
        try:
            for service in sorted(services or SERVICES, key=SERVICES.index):
                self._processes[service] = self._start(service)
                # The scheduler starts pending tasks at once, and they fail if nothing answers them.
                if service == "api-server":
                    self._wait_until_healthy()
            self._wait_until_healthy()
            yield
        finally:
            self._stop()

    def raise_if_stopped(self) -> None:
        for service, process in self._processes.items():
            if process.poll() is not None:
                raise AirflowError(f"The {service} stopped. Its log is {self.log_of(service)}.")

    def _start(self, name: str, *arguments: str) -> subprocess.Popen[bytes]:
        with self.log_of(name).open("ab") as log:
            return subprocess.Popen(
                ["sh", ROOT / "docker" / "entrypoint.sh", name, *arguments],
                cwd=ROOT,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
            )

    def _wait_until_healthy(self) -> None:
        parts = [
            "metadatabase" if name == "api-server" else name.replace("-", "_") for name in self._processes
        ]
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            self.raise_if_stopped()
            with suppress(httpx.TransportError):
                health = httpx.get(f"{self.url}/api/v2/monitor/health", trust_env=False).json()
                if all(health[part]["status"] == "healthy" for part in parts):
                    return
            time.sleep(1)
        raise AirflowError(f"Airflow was not healthy after {START_SECONDS} s. Its logs are in {self.home}.")

    def _stop(self) -> None:
        services = [psutil.Process(each.pid) for each in self._processes.values() if each.poll() is None]
        # Tasks run in sessions of their own, so a signal to the process group would miss them.
        family = services + [child for service in services for child in service.children(recursive=True)]
        for process in services:
            process.terminate()
        psutil.wait_procs(services, timeout=STOP_SECONDS)
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for service in self._processes.values():
            service.wait()
        self._processes.clear()


def flights_airflow(home: Path, port: int | None = None) -> LocalAirflow:
    """An Airflow for the example DAGs, with a SQLite file each for the warehouse and the history."""
    settings = {
        "AIRFLOW_CONN_WAREHOUSE": sqlite_connection(home / "warehouse.db"),
        "AIRFLOW_CONN_DRIFT_HISTORY": sqlite_connection(home / "history.db"),
        "AIRFLOW__DRIFT__HISTORY_CONN_ID": "drift_history",
    }
    return LocalAirflow(home, ROOT / "dags", settings, port)


def sqlite_connection(path: Path) -> str:
    """The value of an AIRFLOW_CONN_ variable for this file."""
    return json.dumps({"conn_type": "sqlite", "host": str(path)})


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
