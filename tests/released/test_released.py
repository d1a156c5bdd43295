"""What release 0.1.0 (be80eb1) promised or stored still holds. record.py made the files beside this one."""

import json
from importlib import import_module
from inspect import signature
from pathlib import Path

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from airflow_drift import Baseline, compare
from airflow_drift.cli import app
from airflow_drift.errors import HistoryError
from airflow_drift.history import History
from airflow_drift.profiles.stored_format import pack
from airflow_drift.report.html import render_html
from tests.released import record
from tests.released.recordings import assert_runs_are_whole, recorded, restore
from tests.support.history import column
from tests.support.privacy import assert_nothing_rare_in, assert_private

PUBLIC_NAMES = {
    "airflow_drift": "Baseline DriftError Policy Query Report Table __version__ compare evaluate",
    "airflow_drift.history": "History",
    "airflow_drift.operators": "DriftApprovalOperator DriftBranchOperator DriftCheckOperator "
    "ModelCheckOperator VerdictBranchOperator",
    "airflow_drift.sensors": "DataReadySensor DriftSensor",
    # Airflow's own database holds these paths, in deferred tasks and serialised DAGs.
    "airflow_drift.triggers.data_ready": "DataReadyTrigger",
    "airflow_drift.triggers.verdict": "DriftTrigger",
    "airflow_drift.links": "DriftReportLink",
}
ARGUMENTS = {
    "CheckOperator": "conn_id train test test_conn_id policy name data_time history_conn_id history_schema "
    "engine memory_limit on_warn_callback on_block_callback",
    "ModelCheckOperator": "label score prediction champion positive cutoff problem",
    "GateOperator": "on_block",
}


@pytest.mark.parametrize("module", PUBLIC_NAMES)
def test_public_names(module):
    assert [name for name in PUBLIC_NAMES[module].split() if not hasattr(import_module(module), name)] == []


def test_arguments_of_the_operators():
    from airflow_drift.operators import ModelCheckOperator

    taken = {name for base in ModelCheckOperator.__mro__ for name in signature(base.__init__).parameters}
    assert set(" ".join(ARGUMENTS.values()).split()) <= taken


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(c, id=c.title, marks=[pytest.mark.slow] * (index > 2))
        for index, c in enumerate(record.CASES)
    ],
)
def test_the_scenario_findings_are_the_same(case):
    found = {tuple(record.brief(each)[:-2]): each for each in record.scenario(case).findings}
    for *place, value, status in json.loads(recorded("findings.json.gz"))[case.title]:
        now = found[tuple(place)]
        # A distance that would give a row away is rounded now, and its error bound says so.
        leeway = (now.error_bound or 0) + 1e-9
        expected = value if value is None else pytest.approx(value, 1e-6, leeway)
        assert record.brief(now)[-2:] == [expected, status], place


@pytest.fixture
def old_history(history_url, tmp_path):
    return restore("history.sql.gz", "0004", history_url, tmp_path)


def test_the_old_history_opens_whole(old_history):
    with History(old_history) as history:
        with pytest.raises(HistoryError, match="history upgrade"):
            history.runs()
        history.prepare()
        assert_runs_are_whole(history, "runs.json.gz")
        assert history.summary(3).override.by == "admin"
        assert history.summary(4).is_pinned
    verdicts = column(old_history, "SELECT verdict FROM drift_verdicts ORDER BY history_id")
    assert verdicts == ["pass", "warn", "block", "warn", "pass", "pass"]


def test_an_old_baseline_still_judges(old_history):
    def check(test):
        return compare(Baseline("daily"), test, history=old_history, data_time=record.day(9))

    assert check(record.staff(8)).verdict == "pass"
    moved = check(record.staff(9, raise_by=9000))
    assert (moved.blocking_features, moved.details["baseline_id"]) == (["salary"], 4)
    assert moved.profiles["train"]["salary"].numbers.bins.counts.min() >= 10  # no copy of it as it was


def test_redacting_the_old_history_hides_its_salaries_and_keeps_its_verdicts(old_history):
    def redact(*flags):
        return CliRunner().invoke(app, ["history", "redact", *flags, "--history", old_history]).stdout

    def runs():
        with History(old_history) as history:
            return [history.load(number) for number in range(1, 7)]

    with History(old_history) as history:
        history.prepare()
    engine = sa.create_engine(old_history, poolclass=sa.NullPool)
    with engine.begin() as connection:
        update = sa.text("UPDATE drift_runs SET test_source = :source WHERE history_id = 6")
        connection.execute(update, {"source": "t WHERE code = 'hunter2'"})
    before = runs()

    assert "This would rewrite 6 runs" in redact()
    assert [pack(run.profiles["test"]) for run in runs()[:5]] == [
        pack(run.profiles["test"]) for run in before[:5]
    ]
    assert "Redacted 6 runs" in redact("--yes")
    assert "nothing to redact" in redact()

    after = runs()
    for run, seed, raise_by in zip(after, range(1, 6), (0, 9000, 9000, 0, 0), strict=False):
        salaries = record.staff(seed, raise_by).salary
        assert_private(run.profiles["test"]["salary"].numbers, salaries, salaries)
        assert_nothing_rare_in([json.dumps(run.to_dict()), render_html(run)], salaries.round())
    assert [[each.status for each in run.findings] for run in after] == [
        [each.status for each in run.findings] for run in before
    ]
    assert after[5].test_source == "t WHERE code = '***'"
    if engine.dialect.name == "sqlite":
        assert b"hunter2" not in Path(engine.url.database).read_bytes()
    test_an_old_baseline_still_judges(old_history)
