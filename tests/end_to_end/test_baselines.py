"""The DAGs of dags/approvals.py that move a baseline."""


def test_an_answer_can_make_the_block_the_new_normal(api, lab, sql):
    api.trigger("new_normal", table="good").wait()
    asked = api.trigger("new_normal", table="bad")
    asked.wait_for_request("approve")
    ((blocked,),) = sql("SELECT max(history_id) FROM drift_verdicts WHERE check_name = 'new_normal'")
    assert f"airflow-drift accept {blocked} --reason 'say why' --history-conn-id " in asked.log("gate")

    assert asked.answer("approve", "Approve as the new normal").wait().task("retrain")["state"] == "success"

    with lab.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE bad_again AS SELECT x + 0.01 AS x, -y AS y FROM bad")
    assert api.trigger("new_normal", table="bad_again").wait().task("approve")["state"] == "skipped"
    first, accepted, last = sql(
        "SELECT history_id, verdict, accepted_by, baseline_id FROM drift_verdicts"
        " WHERE check_name = 'new_normal' ORDER BY history_id"
    )
    assert (accepted[1:], last[1:]) == (("block", "admin", first[0]), ("pass", None, blocked))


def test_one_task_pins_the_run_that_a_model_was_trained_on(api, sql):
    assert set(api.trigger("pinning").wait().states().values()) == {"success"}
    ((by, reason),) = sql("SELECT pinned_by, pinned_reason FROM drift_verdicts WHERE dag_id = 'pinning'")
    assert (by.partition(",")[0], reason) == ("task pinning.pin", "trained in pinning")
