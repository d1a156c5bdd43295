"""Asking Airflow about the other tasks of a DAG run."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from airflow.sdk.types import RuntimeTaskInstanceProtocol


def instances_of(task_id: str, ti: "RuntimeTaskInstanceProtocol") -> dict[int, str | None]:
    """The state of each instance of a task in this run, by map index. One that is not mapped has -1."""
    by_run = ti.get_task_states(dag_id=ti.dag_id, task_ids=[task_id], run_ids=[ti.run_id])
    states = {
        -1 if key == task_id else int(key.removeprefix(f"{task_id}_")): state
        for key, state in by_run.get(ti.run_id, {}).items()
        if state != "removed"
    }
    return dict(sorted(states.items())) or {-1: None}
