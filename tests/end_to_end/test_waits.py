"""The sensors of dags/waits.py, with a real scheduler and triggerer."""

import pandas as pd
import pytest

from airflow_drift import DriftError, compare
from tests.support.airflow import eventually

MODES = ["poke", "reschedule", "deferred"]


@pytest.fixture(scope="module")
def arrivals(api, lab):
    """A run whose table is made only once every sensor has found it missing."""
    run = api.trigger("arrivals")
    for mode in MODES:
        eventually(lambda mode=mode: "no run of 'late'" in run.log(f"{mode}.block"), f"{mode} to wait")
        eventually(lambda mode=mode: "'late'" in run.log(f"{mode}.data"), f"{mode} to miss the table")
    run.wait_for("deferred.data", "deferred")
    run.wait_for("deferred.block", "deferred")
    assert run.task("gate")["state"] is None
    pd.read_sql_table("bad", lab).to_sql("late", lab, index=False)
    return run.wait()


@pytest.fixture(scope="module")
def vain_waits(api, lab, history):
    assert compare("train", "good", db=lab, name="broke", history=history).verdict == "pass"
    with pytest.raises(DriftError):
        compare("train", "absent", db=lab, name="broke", history=history)
    return api.trigger("vain_waits").wait()


@pytest.mark.oldest_airflow
@pytest.mark.parametrize("mode", MODES)
def test_sensors_wake_when_their_data_or_verdict_comes(arrivals, mode):
    for sensor in (f"{mode}.data", f"{mode}.block"):
        assert (arrivals.task(sensor)["state"], arrivals.task(sensor)["try_number"]) == ("success", 1)
    assert arrivals.xcom(f"{mode}.block") == {
        "check_name": "late",
        "verdict": "block",
        "blocking_features": ["x"],
        "history_id": arrivals.xcom("gate")["history_id"],
        "overridden_by": None,
    }


def test_the_gate_behind_them_blocks_and_clearing_does_not_retrain(arrivals):
    assert (arrivals.task("alert")["state"], arrivals.task("retrain")["state"]) == ("success", "skipped")
    assert arrivals.clear("retrain").wait().task("retrain")["state"] == "skipped"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("sensor", "state", "reason"),
    [
        ("wrong_password", "failed", "password authentication failed"),
        ("old_data", "failed", "has no day since"),
        ("broken_check", "skipped", "counts as error"),
    ],
)
def test_a_vain_wait_ends_alike_in_every_mode(vain_waits, mode, sensor, state, reason):
    task = vain_waits.task(f"{mode}.{sensor}")
    assert (task["state"], task["try_number"]) == (state, 1)
    assert reason in vain_waits.log(f"{mode}.{sensor}")
    assert "hunter" not in vain_waits.log(f"{mode}.{sensor}")
