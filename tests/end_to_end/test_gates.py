"""One run of dags/gates.py."""

import html
import json
from datetime import UTC, datetime

import pytest

from airflow_drift.history import History
from tests.support.airflow import MARKUP


@pytest.fixture(scope="module")
def run(api):
    return api.trigger("gates", "2024-03-01T00:00:00Z").wait()


@pytest.mark.parametrize(
    ("gate", "verdict", "state", "next_state"),
    [
        ("passes", "pass", "success", "success"),
        ("warns", "warn", "success", "success"),
        ("blocks", "block", "failed", "upstream_failed"),
        ("skips", "block", "success", "skipped"),
        ("continues", "block", "success", "success"),
    ],
)
def test_the_verdict_decides_what_runs(run, gate, verdict, state, next_state):
    states = run.states()
    assert (states[gate], states[f"after_{gate}"]) == (state, next_state), run.log(gate)
    assert run.xcom(gate)["verdict"] == verdict
    assert run.task(gate)["try_number"] == 1


def test_a_block_is_stored_and_explained(run, sql):
    summary = run.xcom("blocks")
    assert summary["blocking_features"] == [MARKUP]
    assert len(json.dumps(summary, allow_nan=False)) < 2000
    [(history_id, data_time, run_id, value)] = sql(
        "SELECT history_id, data_time, run_id, value FROM drift_history"
        " WHERE check_name = 'gates.blocks' AND is_primary AND status = 'block'"
    )
    assert (history_id, run_id) == (summary["history_id"], run.run_id)
    assert data_time.replace(tzinfo=data_time.tzinfo or UTC) == datetime(2024, 3, 1, tzinfo=UTC)
    assert MARKUP in summary["text"]
    assert summary["text"] in run.log("blocks")
    assert value < -0.474


def test_a_failed_gate_links_to_its_report(api, run):
    links = api.call("GET", f"{run.path}/taskInstances/blocks/links")["extra_links"]
    assert "task_id=blocks" in links["Drift report"]


def test_skipping_holds_whatever_the_trigger_rule_and_after_clearing(run):
    later = ["after_skips", "lenient_child", "mapped_child", "grandchild"]

    def states():
        return {state for task, state in run.states().items() if task.split("[")[0] in later}

    assert states() == {run.task("lenient_grandchild")["state"]} == {"skipped"}
    run.clear(*later).wait()
    assert states() == {"skipped"}


def test_only_good_data_is_announced(run):
    assert run.asset_events() == {gate: run.xcom(gate) for gate in ("passes", "warns")}


def test_warnings_blocks_and_errors_are_mailed(run, mailbox):
    assert sorted(mail["subject"] for mail in mailbox) == [
        "gates.blocks: block",
        "gates.blocks: block",
        "gates.warns: warn",
        "gates.wrong_password: error",
    ]
    assert "An alert could not be sent" in run.log("warns")


def test_text_from_the_data_stays_text_in_a_mail(run, mailbox):
    bodies = [mail.get_body().get_content() for mail in mailbox if mail["subject"] == "gates.blocks: block"]
    assert [html.escape(MARKUP) in body and "<b>" not in body for body in bodies] == [True, True]


def test_arguments_are_templated(run, history):
    summary = run.xcom("templated")
    assert summary["blocking_features"] == ["y"], summary["text"]
    stored = history.load(summary["history_id"])
    assert (stored.check_name, stored.engine) == ("events.gates", "pushdown")
    assert (stored.train_rows, stored.test_rows) == (2000, 2000)
    assert stored.data_time == datetime(2024, 3, 1, 5, 30, tzinfo=UTC)
    assert "2024-02-29" in stored.train_source
    assert "day = '2024-03-01'" in stored.test_source


def test_a_baseline_can_be_the_train_side(run):
    assert run.task("first")["state"] == "success", run.log("first")
    assert run.xcom("second")["blocking_features"] == ["x"]


@pytest.mark.parametrize(
    ("gate", "cause", "is_stored"),
    [
        ("wrong_password", "password authentication failed", True),
        ("wrong_history_password", "password authentication failed", False),
        ("wrong_policy", "Did you mean 'ks'", True),
        ("no_table", "Did you mean 'good'", True),
        ("no_connection", "no connection 'nowhere'", True),
        ("no_file", "mistyped.db", False),
        ("read_only", "history_conn_id", False),
    ],
)
def test_a_mistake_fails_at_once_and_says_why(run, history, gate, cause, is_stored):
    assert (run.task(gate)["state"], run.task(gate)["try_number"]) == ("failed", 1)
    assert run.task(f"after_{gate}")["state"] == "upstream_failed"
    summary = run.xcom(gate)
    assert summary["verdict"] == "error"
    assert cause in summary["text"]
    assert cause in run.log(gate)
    stored = [(each.history_id, each.verdict) for each in history.runs(f"gates.{gate}", every_attempt=True)]
    assert stored == ([(summary["history_id"], "error")] if is_stored else [])


def test_an_outage_is_retried_and_each_try_is_stored(run, history):
    assert (run.task("outage")["state"], run.task("outage")["try_number"]) == ("failed", 2)
    stored = history.runs("gates.outage", every_attempt=True)
    assert sorted((each.task.try_number, each.verdict) for each in stored) == [(1, "error"), (2, "error")]


def test_a_history_file_is_made_and_a_source_file_is_not(run, airflow):
    assert not (airflow.home / "mistyped.db").exists()
    with History(f"sqlite:///{airflow.home / 'new_history.db'}") as history:
        assert history.latest("gates.continues").verdict == "block"


def test_the_password_is_nowhere(run, airflow, sql, mailbox):
    tables = sql("SELECT tablename FROM pg_tables WHERE tablename LIKE 'drift%'")
    places = {
        "logs": [path.read_text() for path in airflow.home.rglob("*.log")],
        "history": [sql(f"SELECT t::text FROM {table} t") for (table,) in tables],
        "xcom": sql("SELECT value::text FROM xcom", "airflow"),
        "fields": sql("SELECT rendered_fields::text FROM rendered_task_instance_fields", "airflow"),
        "mail": [mail.get_body().get_content() for mail in mailbox],
    }
    for place, texts in places.items():
        assert texts, place
        # These letters of the password survive any quoting of the rest.
        assert "hunter" not in str(texts), place
