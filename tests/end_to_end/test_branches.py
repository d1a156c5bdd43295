"""One run of dags/branches.py, and a backfill."""

from datetime import UTC, datetime

import pytest

from tests.support.airflow import eventually


@pytest.fixture(scope="module")
def run(api):
    return api.trigger("branches").wait()


def ways(run, branch):
    targets = {f"{branch}_{way}": way for way in ("pass", "warn", "block")}
    return {targets[task]: state for task, state in run.states().items() if task in targets}


@pytest.mark.parametrize(
    ("branch", "verdict", "taken"),
    [
        ("warning", "warn", "warn"),
        ("plain_warning", "warn", "pass"),
        ("drift", "block", "block"),
        ("all_fine", "warn", "warn"),
        ("any_bad", "block", "block"),
        ("far_model", "block", "block"),
    ],
)
def test_only_the_verdicts_branch_is_taken(run, branch, verdict, taken):
    assert run.xcom(branch)["verdict"] == verdict, run.log(branch)
    states = ways(run, branch)
    assert states.pop(taken) == "success"
    assert set(states.values()) == {"skipped"}


def test_a_branch_may_be_a_task_group(run):
    assert run.task("retraining.fit")["state"] == "success"
    assert set(ways(run, "to_group").values()) == {"skipped"}


@pytest.mark.parametrize(
    ("branch", "cause"),
    [
        ("typo", "Did you mean 'typo_block'"),
        ("needs_ds", "dag_run.run_after"),
        ("any_broken", "one_broken[1] has no verdict"),
        ("none_mapped", "empty has no verdict"),
        ("no_checks", "No check comes before"),
        ("failed_load", "load_never did not succeed"),
    ],
)
def test_without_a_verdict_no_branch_is_taken(run, branch, cause):
    assert (run.task(branch)["state"], run.task(branch)["try_number"]) == ("failed", 1)
    assert set(ways(run, branch).values()) == {"upstream_failed"}
    assert run.xcom(branch)["verdict"] == "error"
    assert cause in run.xcom(branch)["text"]


def test_a_template_that_fails_is_stored_as_an_error(run, history):
    assert history.latest("branches.needs_ds").verdict == "error"


def test_a_block_or_a_rejection_announces_nothing(run):
    announced = {asset: extra["verdict"] for asset, extra in run.asset_events().items()}
    assert announced == {
        "warning": "warn",
        "plain_warning": "warn",
        "all_fine": "warn",
        "to_group": "pass",
        "stale": "pass",
    }


def test_an_answer_is_stored_with_the_mapped_run_that_blocked(run, history):
    assert run.task("unanswered")["state"] == "success", run.log("unanswered")
    assert history.latest("branches.asked.warned").override is None
    override = history.latest("branches.asked.bad").override
    assert (override.approved, override.by) == (False, "the default, after response_timeout")


def test_mapped_checks_are_named_after_their_tables(run, history):
    stored = history.runs(dag_id="branches", task_id="fine")
    assert sorted((each.check_name, each.task.map_index, each.verdict) for each in stored) == [
        ("branches.fine.good", 0, "pass"),
        ("branches.fine.warned", 1, "warn"),
    ]


def test_model_checks_can_be_mapped(run, history):
    assert [history.latest(f"scores.{score}").verdict for score in ("skilled", "wrong")] == ["pass", "block"]


def test_a_run_without_a_logical_date_goes_by_when_it_was_due(run, history):
    assert run.details()["logical_date"] is None
    assert history.latest("branches.drift").data_time == datetime.fromisoformat(run.details()["run_after"])


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ("mapped_skip", 'cannot use on_block="skip"'),
        ("each.branch", "cannot branch"),
        ("mapped_query", "Pass `name`"),
        ("mapped_policy", "Did you mean 'thresholds'"),
    ],
)
def test_what_a_mapped_check_refuses(run, history, task, cause):
    assert run.states()[f"{task}[0]"] == "failed"
    assert cause in run.xcom(task, map_index=0)["text"]
    assert [each.verdict for each in history.runs(task_id=task, every_attempt=True)] == ["error"]


def test_nothing_runs_after_a_refused_mapped_check(run):
    assert run.states()["after_mapped_skip"] == run.states()["each.fit[0]"] == "upstream_failed"


def test_mapped_checks_cannot_share_a_name(run, history):
    assert "Give each its own `name`" in run.log("same_name")
    assert "error" in {each.verdict for each in history.runs("branches.same_name.good")}


def test_a_pass_left_over_from_before_clearing_does_not_count(run):
    assert ways(run, "stale")["pass"] == "success"
    run.clear("load_once", "loaded", "stale", "stale_pass").wait()
    assert (run.task("loaded")["state"], run.xcom("loaded")["verdict"]) == ("upstream_failed", "pass")
    assert ways(run, "stale")["pass"] == "upstream_failed"


def test_a_backfill_checks_each_day_and_the_last_day_is_the_latest(api, history):
    api.wait_for_dag("backfilled")
    days = {"from_date": "2024-03-01T00:00:00Z", "to_date": "2024-03-02T00:00:00Z"}
    api.call(
        "POST", "/backfills", {"dag_id": "backfilled", "run_backwards": True, "max_active_runs": 1, **days}
    )
    eventually(lambda: sum(run.is_finished for run in history.runs("backfilled.gate")) == 2, "both days")
    assert [(each.data_time, each.verdict) for each in history.runs("backfilled.gate")] == [
        (datetime(2024, 3, 2, tzinfo=UTC), "block"),
        (datetime(2024, 3, 1, tzinfo=UTC), "pass"),
    ]
