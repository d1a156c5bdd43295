"""The package works once installed, away from the checkout."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.databases import SampleDatabase
from tests.support.findings import sides

ROOT = Path(__file__).parents[1]
PLUGIN = """
import airflow_drift.plugin.routes
from airflow.plugins_manager import get_plugin_info
from airflow.providers_manager import ProvidersManager

print(airflow_drift.__file__, *ProvidersManager().providers, *(each["name"] for each in get_plugin_info()))
"""


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_gate_migrations_report_and_plugin_work_when_installed(source, sqlite_url, tmp_path):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("This is not a git checkout.")

    def run(*command, status=0):
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout

    # The dependencies are borrowed from this environment. A path file does not bring its editable install.
    programs = tmp_path / "env" / "bin"
    venv.create(programs.parent, symlinks=True)
    (packages,) = programs.parent.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", ROOT)
        (package,) = tmp_path.glob("*.whl")
    run(
        programs / "python",
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--ignore-installed",
        package,
    )

    train, test = sides()
    for name, table in (("train", train), ("test", test + 2)):
        SampleDatabase("sqlite", sqlite_url).write(name, table)
    check = ["check", "--db", sqlite_url, "--train", "train", "--test", "test"]
    assert "x: median" in run(programs / "airflow-drift", *check, "--history", sqlite_url, status=1)
    run(programs / "airflow-drift", "report", "1", "--history", sqlite_url, "--html", "report.html")
    assert "Chart.js" in (tmp_path / "report.html").read_text()
    location, *names = run(programs / "python", "-c", PLUGIN).splitlines()[-1].split()
    assert Path(location).is_relative_to(packages)
    assert {"airflow-drift", "drift"} <= set(names)
