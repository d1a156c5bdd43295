"""Every way a gate can end, side by side in one run."""

from datetime import timedelta

from airflow.providers.smtp.notifications.smtp import SmtpNotifier
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, task

from airflow_drift import Baseline, Table
from airflow_drift.operators import DriftCheckOperator

DEFAULTS = {"conn_id": "lab", "train": "train", "retries": 1, "retry_delay": timedelta(0)}
mail = SmtpNotifier(
    from_email="airflow@example.com",
    to="team@example.com",
    subject="{{ drift.subject }}",
    html_content="{{ drift.html }}",
)


def gate(task_id, **arguments):
    check = DriftCheckOperator(task_id=task_id, outlets=[Asset(task_id)], **arguments)
    return check >> EmptyOperator(task_id=f"after_{task_id}")


def broken_alert(context):
    raise RuntimeError("The pager is down.")


@task
def day_before(logical_date):
    return str(logical_date.date() - timedelta(days=1))


@task(trigger_rule="none_failed")
def lenient(number=0):
    return number


with DAG("gates", default_args=DEFAULTS):
    gate("passes", test="good", on_warn_callback=mail, on_block_callback=mail)
    gate("warns", test="warned", on_warn_callback=[broken_alert, mail], on_block_callback=mail)
    gate("blocks", train="marked_train", test="marked_bad", on_block_callback=[mail, mail])
    gate("continues", test="bad", on_block="continue", history_conn_id="new_history")
    skips = DriftCheckOperator(task_id="skips", test="bad", on_block="skip", outlets=[Asset("skips")])
    child = skips >> EmptyOperator(task_id="after_skips")
    child >> [EmptyOperator(task_id="grandchild"), lenient.override(task_id="lenient_grandchild")()]
    skips >> lenient.override(task_id="lenient_child")()
    skips >> lenient.override(task_id="mapped_child").expand(number=[1, 2])

    gate(
        "templated",
        train=Table("events", where="day = :day", params={"day": day_before()}),
        test="events_of_the_day.sql",
        policy="{{ 'strict' }}.yaml",
        name="events.{{ dag.dag_id }}",
        data_time="{{ ds }}T06:30+01:00",
        engine="pushdown",
        memory_limit="500MB",
        on_block="continue",
    )
    (
        DriftCheckOperator(task_id="first", train=Baseline("rolling"), test="good", name="rolling")
        >> DriftCheckOperator(task_id="second", train=Baseline("rolling"), test="bad", name="rolling")
    )

    gate("wrong_password", conn_id="wrong_password", test="good", on_failure_callback=mail)
    gate("wrong_history_password", conn_id="wrong_password", history_conn_id="wrong_password", test="good")
    gate("wrong_policy", test="good", policy={"thresholds": {"kss": "off"}, "target": "{{ 'x' }}"})
    gate("no_table", test="goood")
    gate("no_connection", conn_id="nowhere", test="good")
    gate("no_file", conn_id="mistyped", history_conn_id="mistyped", test="good")
    gate("read_only", conn_id="read_only", history_conn_id="read_only", test="good")
    gate("outage", test_conn_id="down", test="good")
