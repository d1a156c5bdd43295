""" "This is the new normal", from a block to the next run."""

import shlex
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from airflow_drift import Baseline, DriftError, accept, compare
from airflow_drift.cli import app
from airflow_drift.history import History
from airflow_drift.report.html import render_stored
from airflow_drift.report.text import alert_text
from tests.support.history import attempt


def batch(seed, x=0.0, y=0.0):
    return pd.DataFrame(np.random.default_rng(seed).normal([x, y], size=(2000, 2)), columns=["x", "y"])


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/the history.db"


@pytest.fixture
def daily(url):
    return lambda table, **options: compare(Baseline("daily"), table, history=url, **options)


def run_command(line, *more):
    result = CliRunner().invoke(app, [*shlex.split(line)[1:], *more])
    assert result.exit_code == 0, result.output


def test_the_offered_command_moves_the_baseline_loosens_nothing_and_can_be_undone(daily, url):
    first, blocked = daily(batch(0)), daily(batch(1, x=2))
    (command,) = (line.strip() for line in str(blocked).splitlines() if "airflow-drift accept" in line)
    assert command in alert_text(blocked, 4000)

    run_command(command)
    run_command(command, "--undo")
    assert daily(batch(2, x=2)).details["baseline_id"] == first.history_id

    run_command(command, "--by", "ann")
    after = daily(batch(3, x=2))
    assert (after.verdict, after.details["baseline_id"]) == ("pass", blocked.history_id)
    assert f"from run {blocked.history_id} of " in str(after)
    assert daily(batch(4, x=2)).details["baseline_id"] == after.history_id
    assert daily(batch(5, x=4, y=1)).blocking_features == ["x", "y"]
    with History(url) as history:
        page = render_stored(history, history.require(blocked.history_id))
    assert "accepted as the new normal, by ann on" in page
    assert "airflow-drift accept" not in page

    # The runs that passed thanks to it go with it.
    run_command(command, "--undo")
    again = daily(batch(6, x=2))
    assert (again.blocking_features, again.details["baseline_id"]) == (["x"], first.history_id)


def test_a_task_that_is_cleared_after_its_block_was_accepted_passes(daily, url):
    daily(batch(0), data_time="2024-01-01")
    today = {"data_time": datetime(2024, 1, 2, tzinfo=UTC)}
    blocked = daily(batch(1, x=2), task=attempt(), **today)
    assert accept(blocked.history_id, reason="a new unit", history=url).outcome == "pass"
    assert daily(batch(1, x=2), task=attempt(try_number=2), **today).verdict == "pass"


def test_what_cannot_be_accepted_is_refused_and_not_offered(daily, url):
    first, empty = daily(batch(0)), daily(batch(1)[:0])
    assert "airflow-drift accept" not in str(empty) + str(compare(batch(0), batch(1, x=2)))
    for history_id, options, problem in [
        (empty.history_id, {"reason": "why"}, "no profile of test rows"),
        (first.history_id, {"reason": " "}, "Give a reason"),
        (first.history_id, {"reason": "why", "undo": True}, "nothing to undo"),
        (99, {"reason": "why"}, "no run 99"),
    ]:
        with pytest.raises(DriftError, match=problem):
            accept(history_id, history=url, **options)


def test_the_command_shows_no_part_of_a_servers_url():
    history = History("postgresql://ann:hunter2@db/drift?sslpassword=hunter3", "my schema")
    assert history.options == "--history URL --history-schema 'my schema'"


def test_a_long_alert_keeps_its_remedies(daily):
    names = [f"{'long name ' * 30}{number}" for number in range(30)]
    tables = [np.random.default_rng(seed).normal(seed * 2, size=(300, 30)) for seed in (0, 1)]
    *_, blocked = (daily(pd.DataFrame(table, columns=names)) for table in tables)
    text = alert_text(blocked, 4000)
    assert len(text) <= 4000
    assert "airflow-drift accept 2 " in text
    assert text.endswith("into the policy.")
