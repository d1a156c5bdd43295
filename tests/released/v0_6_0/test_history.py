"""A history that release 0.6.0 (6b85942) wrote still opens and judges. history.py has its runs."""

from collections import Counter

import pytest
from typer.testing import CliRunner

from airflow_drift.cli import app
from airflow_drift.history import History
from tests.released.record import predictions
from tests.released.recordings import assert_runs_are_whole, promises, restore
from tests.released.v0_6_0.history import check, check_model
from tests.released.v0_6_0.interface import printed
from tests.support.history import sql

PROMISES = promises("v0_6_0")
BLOCKED, WAIVED, ACCEPTED, UNDONE, PINNED, MODEL = 8, 9, 15, 18, 20, 22
GOOD_PRICES = {"windowed": 1, "sliced": 1, "accepted": 100, "undone": 1, "pinned": 1}


@pytest.fixture
def old_history(history_url, tmp_path):
    return restore("v0_6_0/history.sql.gz", "0009", history_url, tmp_path)


def test_it_opens_whole(old_history):
    with History(old_history) as history:
        history.prepare()
        assert_runs_are_whole(history, "v0_6_0/runs.json.gz", PROMISES["json"]["a finding"])
        blocked, waived, accepted, undone, pinned = map(
            history.summary, (BLOCKED, WAIVED, ACCEPTED, UNDONE, PINNED)
        )
    assert (blocked.verdict, blocked.override.approved, blocked.override.by) == ("block", False, "ben")
    assert (waived.verdict, waived.waived_features) == ("warn", ("price",))
    assert (accepted.verdict, accepted.acceptance.by) == ("block", "ana")
    assert (undone.verdict, undone.acceptance) == ("block", None)
    assert (pinned.pin.by, pinned.pin.reason) == ("ana", "model v7")


def test_an_upgrade_changes_no_row_of_a_view(old_history):
    columns = PROMISES["views"] | {
        "drift_findings": ["history_id", "novelty", "precedent"],
        "drift_acceptances": ["history_id", "accepted", "decided_by", "reason"],
    }

    def rows():
        return {
            name: Counter(sql(old_history, f"SELECT {', '.join(f't.{c}' for c in each)} FROM {name} t"))
            for name, each in columns.items()
        }

    before = rows()
    with History(old_history) as history:
        history.prepare()
    assert all(before.values())
    assert rows() == before


def test_new_runs_pass_good_data_and_block_bad(old_history):
    for name, times in GOOD_PRICES.items():
        assert check(old_history, name, 20, times).blocking_features == [], name
        assert check(old_history, name, 21, times * 100).blocking_features == ["price"], name
    scored = predictions(2)
    assert check_model(old_history, 20, scored).verdict != "block"
    assert check_model(old_history, 21, scored.assign(score=1 - scored.score)).verdict == "block"


def test_its_decisions_still_hold(old_history):
    assert check(old_history, "pinned", 20).details["baseline_id"] == PINNED
    assert check(old_history, "undone", 20, 100).blocking_features == ["price"]


def test_its_runs_can_be_reported_and_backtested(old_history, tmp_path):
    def command(*words):
        result = CliRunner().invoke(app, [*map(str, words), "--history", old_history])
        assert result.exit_code == 0, result.output

    command("history", "upgrade")
    for number in (BLOCKED, WAIVED, ACCEPTED, MODEL, "sliced"):
        command("report", number, "--html", tmp_path / "report.html")
    (policy := tmp_path / "policy.yaml").write_text("{}")
    runs = printed("backtest", "--policy", policy, "--history", old_history)["runs"]
    verdicts = {run["history_id"]: run["new_verdict"] for run in runs}
    assert (len(verdicts), verdicts[BLOCKED], verdicts[WAIVED]) == (MODEL, "block", "block")
