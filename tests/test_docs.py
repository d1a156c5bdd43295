"""The manual's examples run, and say what they claim to. tests/history runs its SQL."""

import doctest
import os
import re
import shlex
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG

from airflow_drift import Policy, api
from airflow_drift.catalogue import built_in
from airflow_drift.cli import main
from airflow_drift.measures import custom
from airflow_drift.stats import dominance
from tests.support.measure_tables import DERIVED, regenerated

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
TUTORIAL = DOCS / "tutorial.md"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])
MANUAL = [page for page in PAGES if page.name != "CONTRIBUTING.md"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [line for line in lines if line.startswith("airflow-drift ") and " URL " not in line]


def each_page(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def run(monkeypatch, capsys):
    def run(command):
        monkeypatch.setattr(sys, "argv", shlex.split(command))
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code or 0, "".join(capsys.readouterr())

    return run


@pytest.fixture
def shop(tmp_path, monkeypatch, run):
    """Follow the tutorial, and give each of its commands' status and output."""
    monkeypatch.chdir(tmp_path)
    exec(blocks(TUTORIAL, "python")[0], {})
    return [run(text.splitlines()[0].removeprefix("$ ")) for text in blocks(TUTORIAL, "console")]


@pytest.mark.parametrize("module", [api, custom, dominance])
def test_docstring_examples(module):
    results = doctest.testmod(module)
    assert (results.failed, results.attempted > 0) == (0, True)


@each_page(page for page in MANUAL if blocks(page, "yaml"))
def test_policies_load(page):
    assert Policy() not in [Policy(**yaml.safe_load(text)) for text in blocks(page, "yaml")]


@each_page(page for page in MANUAL if blocks(page, "python"))
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}
    for example in blocks(page, "python"):
        with DAG("example") as dag:
            retrain = names["retrain"] = EmptyOperator(task_id="retrain")
            exec(example, names)
        dag.validate()
        assert bool(retrain.upstream_task_ids) == bool(re.search(r">> retrain(?!\()", example))


def test_the_tutorial_prints_what_it_shows(shop):
    assert [status for status, _ in shop] == [1, 0]
    for text, (_, output) in zip(blocks(TUTORIAL, "console"), shop, strict=True):
        assert set(text.splitlines()[1:]) <= set(output.splitlines())
    assert Path("report.html").exists()


def test_the_blocked_run_and_its_waivers_are_the_tutorials(shop, run):
    (log,), (waivers,) = (blocks(DOCS / "blocked.md", language) for language in ("text", "yaml"))
    assert [line for line in log.splitlines() if line.removesuffix("...") not in shop[0][1]] == []
    Path("policy.yaml").write_text(re.sub(r"until: \d+", "until: 2999", waivers))
    assert (
        run("airflow-drift check --db sqlite:///shop.db --train train --test test --policy policy.yaml")[0]
        == 0
    )


@each_page(filter(commands, MANUAL))
def test_commands_run_on_the_tutorials_files(page, shop, run):
    times = pd.date_range("2024-01-01", periods=14 * 7 * 24, freq="h")
    orders = pd.DataFrame({"ordered_at": times, "price": np.random.default_rng(0).normal(20, 2, len(times))})
    with closing(sqlite3.connect("shop.db")) as database:
        orders.to_sql("orders", database, index=False)
    Path("policy.yaml").write_text("".join(blocks(page, "yaml")))
    for command in commands(page):
        status, output = run(command)
        assert status == 0, output


@pytest.mark.parametrize(("check", "name"), [("drift", "measures.md"), ("model", "models.md")])
def test_the_manual_has_every_measure(check, name):
    page = DOCS / "reference" / name
    if os.environ.get("UPDATE_SNAPSHOTS"):
        page.write_text(regenerated(page.read_text()))
    text = page.read_text()
    assert text == regenerated(text), "Run this again with UPDATE_SNAPSHOTS=1."
    assert [each for each in built_in(check) if f"`{DERIVED.sub('', each)}`" not in text] == []


def test_the_manual_has_every_policy_key():
    text = (DOCS / "reference/policy.md").read_text()
    assert [key for key in Policy.model_fields if f"`{key}`" not in text] == []


@each_page(PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings
            ]
