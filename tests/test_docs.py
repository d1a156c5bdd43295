"""The manual's examples run, and say what they claim to. tests/history runs the cookbook."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from airflow_drift import Policy, api
from airflow_drift.core.registry import built_in
from airflow_drift.measures import custom
from airflow_drift.stats import dominance

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    return [(language, text) for language, text in found if language in languages]


@pytest.mark.parametrize("module", [api, custom, dominance])
def test_docstring_examples(module):
    results = doctest.testmod(module)
    assert (results.failed, results.attempted > 0) == (0, True)


@pytest.mark.parametrize("page", ["docs/policy.md", "docs/models.md"])
def test_policies_load(page):
    policies = [Policy(**yaml.safe_load(text)) for _, text in blocks(page, "yaml")]
    assert policies
    assert Policy() not in policies


@pytest.mark.parametrize("page", ["docs/models.md", "docs/cli.md"])
def test_python_examples(page):
    code = "\n".join(text for _, text in blocks(page, "python"))
    assert "\nassert " in code
    exec(code, {"__name__": "manual"})


@pytest.mark.slow
def test_getting_started(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language, text in blocks("docs/getting-started.md", "python", "yaml", "console"):
        if language == "python":
            exec(text, {})
        elif language == "yaml":
            Path("policy.yaml").write_text(text)
        else:
            command, *expected = text.splitlines()
            _, program, *arguments = shlex.split(command)
            done = subprocess.run(
                [Path(sys.executable).with_name(program), *arguments], capture_output=True, text=True
            )
            assert set(expected) <= set(done.stdout.splitlines()), done.stderr
    assert Path("report.html").exists()


def test_every_measure_is_described():
    for check, page in (("drift", "docs/measures.md"), ("model", "docs/models.md")):
        names = {re.sub("^(macro|weighted)_|_drop$", "", name) for name in built_in(check)} - {"coverage"}
        assert {name for name in names if f"`{name}`" not in (ROOT / page).read_text()} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings
            ]
