import subprocess
import sys

import pytest

from tests.support.airflow import Api, migrated_airflow

pytestmark = pytest.mark.slow


def test_loading_the_plugin_loads_no_heavy_library():
    code = "import sys, airflow_drift.links, airflow_drift.plugin; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "pyarrow", "scipy", "fastapi"} & set(loaded.split())


def test_without_a_history_connection_every_page_says_what_to_set(folder):
    airflow = migrated_airflow(folder / "home", folder / "dags")
    with airflow.serving("api-server"), Api(airflow) as api:
        for path in ("/", "/runs/1", "/task?dag_id=sales&task_id=gate&run_id=run"):
            assert "AIRFLOW__DRIFT__HISTORY_CONN_ID" in api.get(f"{airflow.url}/drift{path}").text
