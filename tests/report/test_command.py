from pathlib import Path

import pytest
from typer.testing import CliRunner

from airflow_drift.cli import app
from tests.support.reports import check_on


@pytest.fixture
def report(sqlite_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, ["report", *arguments, "--history", sqlite_url])


def test_by_history_id_or_the_latest_of_a_name(report, sqlite_url):
    blocked, backfill = check_on(2, sqlite_url, shift=2), check_on(1, sqlite_url)

    result = report("orders")
    assert (result.exit_code, result.stdout) == (0, f"drift-report-{blocked.history_id}.html\n")
    page = Path(result.stdout.strip()).read_text(encoding="utf-8")
    assert "<h1>Blocked by price</h1>" in page
    assert "New in this run: not blocked on 2026-03-01." in page

    assert report(str(backfill.history_id), "--html", "first.html").exit_code == 0
    assert "<h1>Passed</h1>" in Path("first.html").read_text(encoding="utf-8")


def test_mistakes_get_status_2_and_a_remedy(report, sqlite_url):
    assert "This history holds no runs" in report("orders").stderr
    check_on(1, sqlite_url)
    for arguments, message in [
        (["ordres"], "Did you mean 'orders'?"),
        (["9" * 30], "has no run or check"),
        (["orders", "--html", "nowhere/report.html"], "Name another file with --html"),
    ]:
        result = report(*arguments)
        assert result.exit_code == 2
        assert message in result.stderr
    assert not list(Path().glob("*.html"))
