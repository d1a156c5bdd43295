"""What an approval request really shows. Airflow has no public way to ask, so its internals are used here."""

from typing import TYPE_CHECKING

from airflow.sdk import Context
from airflow.sdk.execution_time import task_runner
from airflow.sdk.execution_time.comms import CreateHITLDetailPayload

if TYPE_CHECKING:
    from airflow.providers.standard.operators.hitl import HITLOperator


def body_on_show(task: "HITLOperator", context: Context) -> str:
    """Make the task's request, without telling anyone yet, and return the text that Airflow will show.

    Up to 3.3, that stays the text of the task instance's first request, however often it is cleared.
    """
    request = CreateHITLDetailPayload.model_validate(
        {
            "ti_id": context["ti"].id,
            "params": task.serialized_params,
            "assigned_users": task.assigned_users or [],
            **{name: getattr(task, name) for name in ("subject", "body", "options", "defaults", "multiple")},
        }
    )
    return str(getattr(task_runner.SUPERVISOR_COMMS.send(request), "body", ""))
