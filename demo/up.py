"""`make up`: the example DAGs in a whole Airflow, on SQLite and loopback, until Ctrl-C."""

import os
import signal
import socket
import sys
import time
from contextlib import suppress

from demo.local_airflow import ROOT, AirflowError, LocalAirflow, flights_airflow


def up(airflow: LocalAirflow) -> None:
    print("Setting up Airflow and loading the flights...", flush=True)
    airflow.run("migrate")
    airflow.run("load-flights")
    print(f"Starting Airflow, with its logs in {airflow.home}...", flush=True)
    with airflow.serving():
        print(f"Ready at {airflow.url}. Log in as admin, password {airflow.password}", flush=True)
        print("Ctrl-C stops it.", flush=True)
        while True:
            airflow.raise_if_stopped()
            time.sleep(1)


def refuse_taken(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise AirflowError(
            f"Cannot use port {port}: {os.strerror(error.errno)}. Try PORT={port + 1} make up."
        ) from None


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    port = int(os.environ.get("PORT", "8080"))
    try:
        refuse_taken(port)
        with suppress(KeyboardInterrupt):
            up(flights_airflow(ROOT / ".airflow", port))
    except AirflowError as error:
        sys.exit(str(error))
