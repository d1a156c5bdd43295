"""The button on a task's page that opens its report."""

from typing import TYPE_CHECKING
from urllib.parse import urlencode, urlsplit

from airflow.sdk import BaseOperator, BaseOperatorLink, conf

if TYPE_CHECKING:
    from airflow.sdk.types import TaskInstanceKey


def airflow_path(page: str, **query: str | int) -> str:
    """The path of a page of this Airflow, under the prefix of ``[api] base_url``.

    It names no host: the browser's login holds only for the one that it is already on.
    """
    prefix = urlsplit(conf.get("api", "base_url", fallback="")).path.rstrip("/")
    return f"{prefix}/{page}?{urlencode(query)}" if query else f"{prefix}/{page}"


class DriftReportLink(BaseOperatorLink):
    """Names the task instance and not the history id, which means another run in another history."""

    name = "Drift report"

    def get_link(self, operator: BaseOperator, *, ti_key: "TaskInstanceKey") -> str:
        return airflow_path(
            "drift/task",
            dag_id=ti_key.dag_id,
            run_id=ti_key.run_id,
            task_id=ti_key.task_id,
            map_index=-1 if ti_key.map_index is None else ti_key.map_index,
        )
