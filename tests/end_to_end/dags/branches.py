"""Every way a branch can go, in a run that has no logical date."""

from datetime import timedelta

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, TaskGroup, task, task_group

from airflow_drift import Table
from airflow_drift.operators import (
    DriftApprovalOperator,
    DriftBranchOperator,
    DriftCheckOperator,
    ModelCheckOperator,
    VerdictBranchOperator,
)


def fork(operator, task_id, ways=("pass", "warn", "block"), **arguments):
    targets = {f"if_{way}": f"{task_id}_{way}" for way in ways}
    branch = operator(task_id=task_id, outlets=[Asset(task_id)], **targets | arguments)
    branch >> [EmptyOperator(task_id=target) for target in targets.values()]
    return branch


def checks(task_id, tests, **arguments):
    return DriftCheckOperator.partial(task_id=task_id, train="train", **arguments).expand(test=tests)


@task
def listed(*tables):
    return list(tables)


@task(retries=0)
def load(works_on_try, ti):
    assert ti.try_number == works_on_try


with DAG("branches", default_args={"conn_id": "lab", "retries": 1, "retry_delay": timedelta(0)}):
    fork(DriftBranchOperator, "warning", train="train", test="warned")
    fork(DriftBranchOperator, "plain_warning", ("pass", "block"), train="train", test="warned")
    fork(DriftBranchOperator, "drift", train="train", test="bad")
    fork(DriftBranchOperator, "typo", train="train", test="good", if_block="typo_blok")
    fork(DriftBranchOperator, "needs_ds", train="train", test=Table("events", where="day = '{{ ds }}'"))
    with TaskGroup("retraining") as retraining:
        EmptyOperator(task_id="fit")
    fork(DriftBranchOperator, "to_group", train="train", test="good", if_pass="retraining") >> retraining

    checks("fine", listed("good", {"name": "warned"}), on_block="continue") >> fork(
        VerdictBranchOperator, "all_fine"
    )
    checks("one_bad", ["good", Table("bad")]) >> fork(VerdictBranchOperator, "any_bad")
    (
        checks("asked", ["warned", "bad"], on_block="continue")
        >> VerdictBranchOperator(task_id="ask", if_pass=None, if_block="unanswered")
        >> DriftApprovalOperator(
            task_id="unanswered",
            defaults="Reject",
            response_timeout=timedelta(seconds=20),
            outlets=[Asset("approved")],
        )
    )
    checks("one_broken", ["good", "absent"]) >> fork(VerdictBranchOperator, "any_broken")
    checks("empty", listed.override(task_id="nothing")()) >> fork(VerdictBranchOperator, "none_mapped")
    fork(VerdictBranchOperator, "no_checks")
    models = ModelCheckOperator.partial(task_id="models", test="scores", label="label", on_block="continue")
    (
        models.expand_kwargs([{"score": score, "name": f"scores.{score}"} for score in ("skilled", "wrong")])
        >> EmptyOperator(task_id="between")
        >> fork(VerdictBranchOperator, "far_model")
    )
    reloaded = load.override(task_id="load_once")(1) >> DriftCheckOperator(
        task_id="loaded", train="train", test="good"
    )
    reloaded >> fork(VerdictBranchOperator, "stale")
    [reloaded, load.override(task_id="load_never")(0)] >> fork(VerdictBranchOperator, "failed_load")

    checks("mapped_skip", ["good"], on_block="skip") >> EmptyOperator(task_id="after_mapped_skip")
    checks("mapped_query", [{"sql": "SELECT * FROM good"}])
    checks("mapped_policy", ["good"], policy={"tresholds": {}})
    checks("same_name", [Table("good", where="x < 9"), Table("good", where="x < 8")])

    @task_group
    def each(table):
        branch = DriftBranchOperator(
            task_id="branch", train="train", test=table, if_pass="each.fit", if_block=None
        )
        branch >> EmptyOperator(task_id="fit")

    each.expand(table=["bad"])
