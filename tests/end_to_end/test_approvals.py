"""The DAGs of dags/approvals.py: an answer covers what was shown, and a block stops what it should."""

import pytest

EVERY_TASK = ("gate", "approve", "retrain", "publish")


@pytest.fixture
def shift(lab, request):
    """Make this test's table drift in one column."""

    def shift(column):
        columns = ", ".join(f"{name} + {2 * (name == column)} AS {name}" for name in "xy")
        with lab.begin() as connection:
            connection.exec_driver_sql(f"DROP TABLE IF EXISTS {shift.table}")
            connection.exec_driver_sql(f"CREATE TABLE {shift.table} AS SELECT {columns} FROM good")

    shift.table = request.node.name[-40:].lower()
    return shift


@pytest.fixture
def asked(api, shift):
    """A run that has blocked on x and waits for an answer."""
    shift("x")
    run = api.trigger("asking", table=shift.table)
    run.wait_for_request("approve")
    return run


def approvers(sql, shift):
    return sql(f"SELECT override_by FROM drift_verdicts WHERE check_name = '{shift.table}'")


def test_nobody_is_asked_about_one_block_in_the_words_of_another(asked, shift, sql):
    shift("y")
    asked.clear(*EVERY_TASK)

    assert asked.wait_until_settled("approve") == "failed"
    assert "start a new DAG run" in asked.log("approve")
    assert asked.wait().task("retrain")["state"] == "upstream_failed"
    assert approvers(sql, shift) == [(None,)]


@pytest.mark.oldest_airflow
def test_an_approval_follows_the_same_block_to_its_new_attempt_and_no_further(asked, shift, sql, airflow):
    asked.clear(*EVERY_TASK).wait_for_request("approve")
    asked.clear("gate").wait_for("gate", "success")
    assert set(asked.answer("approve", "Approve").wait().states().values()) == {"success"}
    assert asked.task("gate")["try_number"] == 3
    assert approvers(sql, shift) == [("admin",)]
    assert "approved by admin" in asked.api.get(f"{airflow.url}/drift/", params={"check": shift.table}).text

    shift("y")
    states = asked.clear("gate", "retrain", "publish").wait().states()
    assert states == {"gate": "success", "approve": "success", "retrain": "skipped", "publish": "skipped"}
    assert approvers(sql, shift) == [(None,)]


def test_an_approval_does_not_cover_the_block_that_replaced_the_one_shown(asked, shift, sql):
    shift("y")
    asked.clear("gate").wait_for("gate", "success")
    states = asked.answer("approve", "Approve").wait().states()

    assert (states["approve"], states["retrain"]) == ("failed", "upstream_failed")
    assert approvers(sql, shift) == [(None,)]


def test_a_rejection_skips_lenient_tasks_too(asked):
    assert asked.answer("approve", "Reject").wait().task("publish")["state"] == "skipped"


@pytest.fixture(scope="module")
def lenient(api):
    return api.trigger("lenient").wait()


@pytest.mark.oldest_airflow
def test_a_block_skips_all_that_its_branch_does_not_lead_to(lenient):
    states = lenient.states()
    assert {states[task] for task in ("prep", "retrain", "retrain_each[0]", "retrain_each[1]")} == {"skipped"}
    assert states["notify"] == states["join"] == "success"


def test_the_log_names_the_tasks_that_run_after_a_failed_gate(lenient):
    states = lenient.states()
    assert [states[task] for task in ("gate", "stopped", "tidy")] == ["failed", "upstream_failed", "success"]
    assert "if gate fails: tidy (trigger_rule=all_done), namesake (after tidy)." in lenient.log("gate")


@pytest.mark.oldest_airflow
def test_a_task_cannot_hide_the_block_of_another_with_the_same_name(lenient, api, airflow, sql):
    found = sql("SELECT DISTINCT task_id, verdict FROM drift_latest WHERE check_name = 'shared' ORDER BY 1")
    assert found == [("gate", "block"), ("namesake", "pass")]
    assert "1 blocked" in api.get(f"{airflow.url}/drift/", params={"check": "shared"}).text
    assert api.trigger("after_the_namesake").wait().states() == {"pass": "failed", "block": "success"}
