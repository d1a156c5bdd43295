"""The `history` and `backtest` commands."""

import json

import pytest
from typer.testing import CliRunner

from airflow_drift.cli import app
from airflow_drift.core.findings import Finding
from tests.support.history import attempt, day, make_run, row_counts


@pytest.fixture
def cli(sqlite_history, sqlite_url):
    """Runs a command on a history of five days, whose price drifts ever further."""
    for on, (verdict, ks) in enumerate([("pass", 0.01)] * 3 + [("warn", 0.1), ("block", 0.3)], 1):
        sqlite_history.save(make_run(verdict, on, value=ks, task=attempt(f"day{on}")))

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [*map(str, arguments), "--history", sqlite_url])
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    return run


def cells(output):
    return [line.split() for line in output.splitlines()]


def test_list_shows_the_newest_runs_with_pins_and_overrides(cli, sqlite_history):
    sqlite_history.record_override(5, approved=True, by="ann", at=day(6))
    cli("history", "pin", 4, "--by", "bob", "--reason", "trained")
    assert cells(cli("history", "list", "--last", 2))[1:] == [
        ["5", "gate", "2024-01-05", "00:00", "block", "price", "approved", "by", "ann"],
        ["4", "gate", "2024-01-04", "00:00", "warn", "pinned", "by", "bob", "(trained)"],
    ]
    newest = json.loads(cli("history", "list", "--json"))["runs"][0]
    assert newest["override"] == {"approved": True, "by": "ann", "at": "2024-01-06T00:00:00+00:00"}


def test_list_hides_retried_attempts_unless_asked(cli, sqlite_history):
    sqlite_history.save(make_run("pass", 5, task=attempt("day5", 2)))
    assert "block " not in cli("history", "list")
    assert "retried since" in cli("history", "list", "--every-attempt")


def test_show_prints_the_run(cli):
    shown = cli("history", "show", 5)
    assert "Task dag.gate, DAG run day5, try 1" in shown
    assert "[block] price" in shown
    assert json.loads(cli("history", "show", 5, "--json"))["findings"][0]["value"] == 0.3


def test_pin_and_unpin_move_the_baseline(cli, sqlite_history):
    assert "now the baseline of 'gate'" in cli("history", "pin", 1)
    assert sqlite_history.baseline("gate", day(9)).history_id == 1
    assert "no longer pinned" in cli("history", "unpin", "gate")
    assert sqlite_history.baseline("gate", day(9)).history_id == 4
    assert "has no pinned run" in cli("history", "unpin", "gate")


@pytest.mark.usefixtures("short_memory")
def test_prune_deletes_only_when_told_to(cli, sqlite_url):
    assert "nothing to delete" in cli("history", "prune", "--older-than", 99_999, "--yes")
    assert "would delete 2 runs" in cli("history", "prune", "--older-than", 30)
    assert row_counts(sqlite_url) == [5, 5, 5]
    assert "Deleted 2 runs" in cli("history", "prune", "--older-than", 30, "--yes")
    assert row_counts(sqlite_url) == [3, 3, 3]


def test_backtest_tells_what_changes_and_what_it_cannot_tell(cli, tmp_path):
    policy = tmp_path / "new.yaml"
    policy.write_text("thresholds: {ks: {block: 0.09}}")
    output = cli("backtest", "--policy", policy, "--since", "2024-01-04")
    assert [row[4:] for row in cells(output)[1:3]] == [
        ["warn", "block", "newly", "blocked", "price"],
        ["block", "block", "price"],
    ]
    assert "would block 2 of 2 runs: 1 newly blocked, 0 let through" in output

    policy.write_text("thresholds: {ks: {block: 0.5}}\nnormality_test: anderson")
    output = cli("backtest", "--policy", policy, "--check", "gate")
    assert "warn?" in output
    assert "in 5 of 5 runs: each primary effect" in output
    answer = json.loads(cli("backtest", "--policy", policy, "--json"))
    assert (answer["newly_blocked"], answer["let_through"]) == (0, 1)
    assert answer["runs"][-1]["new_verdict"] == "warn"

    policy.write_text("features: {prize: {gate: off}}")
    assert "Did you mean 'price'?" in cli("backtest", "--policy", policy, status=2)


def test_names_stay_text(cli, sqlite_history, tmp_path):
    name = "[red]x\x1b[2J\n[/]"
    finding = Finding(feature=name, measure="ks", value=1, size=1, status="block", message=name)
    history_id = sqlite_history.save(make_run(name=name, findings=(finding,), task=attempt(name)))
    sqlite_history.record_override(history_id, approved=False, by=name, at=day(2))
    (tmp_path / "new.yaml").write_text("min_rows: 30")
    for command in (
        ["history", "list"],
        ["history", "show", history_id],
        ["history", "pin", history_id],
        ["history", "unpin", name],
        ["history", "prune", "--older-than", 0],
        ["backtest", "--policy", tmp_path / "new.yaml"],
    ):
        output = cli(*command)
        assert r"[red]x\x1b[2J\n[/]" in output
        assert "\n[/]" not in output


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["history", "show", 99], "no run 99"),
        (["history", "pin", 99], "no run 99"),
        (["history", "list", "--check", "gaet"], "Did you mean 'gate'?"),
        (["history", "unpin", "gaet"], "Did you mean 'gate'?"),
        (["backtest", "--policy", "absent.yaml"], "Cannot read the policy file"),
    ],
)
def test_a_mistake_is_one_clear_message(cli, command, message):
    assert message in cli(*command, status=2)


def test_a_mistyped_address_is_not_an_empty_history(tmp_path):
    result = CliRunner().invoke(app, ["history", "list", "--history", f"sqlite:///{tmp_path}/typo.db"])
    assert result.exit_code == 2
    assert "no history there" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_upgrade_creates_the_tables(sqlite_url):
    for command, answer in (("upgrade", "up to date"), ("list", "no runs yet")):
        assert answer in CliRunner().invoke(app, ["history", command, "--history", sqlite_url]).stdout
