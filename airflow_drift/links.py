"""The addresses of a task's report, and the button on its page that opens it."""

from typing import TYPE_CHECKING
from urllib.parse import urlencode, urlsplit

from airflow.sdk import BaseOperator, BaseOperatorLink, conf

if TYPE_CHECKING:
    from airflow.sdk.types import TaskInstanceKey

    from airflow_drift.core.findings import TaskAttempt


def airflow_path(page: str, **query: str | int) -> str:
    """The path of a page of this Airflow, under the prefix of ``[api] base_url``.

    It names no host: the browser's login holds only for the one that it is already on.
    """
    prefix = urlsplit(conf.get("api", "base_url", fallback="")).path.rstrip("/")
    return f"{prefix}/{page}?{urlencode(query)}" if query else f"{prefix}/{page}"


def instance_query(task: "TaskAttempt | TaskInstanceKey") -> str:
    """Names the task instance and not the history id, which means another run in another history."""
    names = {"dag_id": task.dag_id, "run_id": task.run_id, "task_id": task.task_id}
    return urlencode(names | {"map_index": -1 if task.map_index is None else task.map_index})


def report_url(task: "TaskAttempt") -> str:
    """For a reader who is not on Airflow's pages. The fallback is that of Airflow's own links to logs."""
    base = conf.get("api", "base_url", fallback="") or "http://localhost:8080"
    return f"{base.rstrip('/')}/drift/task?{instance_query(task)}"


class DriftReportLink(BaseOperatorLink):
    name = "Drift report"

    def get_link(self, operator: BaseOperator, *, ti_key: "TaskInstanceKey") -> str:
        return f"{airflow_path('drift/task')}?{instance_query(ti_key)}"
