"""docker-compose.yml, as Compose reads it. tests/end_to_end runs its services as plain processes."""

import json
import os
import shutil
import subprocess

import pytest

from demo.local_airflow import ROOT


@pytest.fixture(scope="module")
def services():
    if not shutil.which("docker-compose"):
        in_ci = os.environ.get("CI", "").lower() in ("true", "1")
        (pytest.fail if in_ci else pytest.skip)("docker-compose is not on PATH: conda-forge has it.")
    command = ["docker-compose", "config", "--format", "json"]
    return json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)[
        "services"
    ]


def test_ports_are_published_on_loopback_only(services):
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", [])] == [
        "127.0.0.1"
    ] * 2


def test_every_lasting_service_has_a_health_check(services):
    lasting = {name for name, service in services.items() if "restart" in service}
    assert lasting == {"postgres", "api-server", "scheduler", "dag-processor", "triggerer"}
    assert all(services[name]["healthcheck"]["test"] for name in lasting)


def test_all_airflow_services_have_the_same_settings(services):
    for name in services.keys() - {"postgres"}:
        assert services[name]["environment"] == services["scheduler"]["environment"]


def test_the_image_copies_only_what_is_there_and_not_ignored():
    lines = (ROOT / "Dockerfile").read_text().splitlines()
    copied = {source for line in lines if line.startswith("COPY") for source in line.split()[1:-1]}
    assert {f"!{source}" for source in copied} | {"*"} == set((ROOT / ".dockerignore").read_text().split())
    assert [source for source in copied if not (ROOT / source).exists()] == []
