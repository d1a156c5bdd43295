"""Collecting the verdicts of the checks that come before a task."""

from typing import TYPE_CHECKING, Any

from airflow_drift.operators.check import CheckOperator
from airflow_drift.operators.instances import instances_of
from airflow_drift.operators.summary import Summary

if TYPE_CHECKING:
    from airflow.sdk.types import Operator, RuntimeTaskInstanceProtocol

_HAS_VERDICT = {("success", "pass"), ("success", "warn"), ("success", "block"), ("failed", "block")}


class Decision:
    """Marks an operator that acts on the verdicts before it, so that no later one does so again."""


def is_a(task: "Operator", kind: type) -> bool:
    """Like isinstance, for mapped tasks too."""
    return issubclass(task.operator_class, kind)


def checks_before(task: "Operator") -> list[str]:
    """The ids of the checks upstream, however far, that no other decision has acted on."""
    ancestors = task.get_flat_relatives(upstream=True)
    settled: set[str] = set()
    for ancestor in ancestors:
        if is_a(ancestor, Decision):
            settled.add(ancestor.task_id)
            if not is_a(ancestor, CheckOperator):  # A check that branches acts on its own verdict only.
                settled |= ancestor.get_flat_relative_ids(upstream=True)
    settled -= task.upstream_task_ids
    return sorted(
        each.task_id for each in ancestors if is_a(each, CheckOperator) and each.task_id not in settled
    )


def problems_and_summaries(
    task: "Operator", ti: "RuntimeTaskInstanceProtocol"
) -> tuple[list[str], list[Summary]]:
    """What keeps `task` from deciding, and the summaries of the checks before it that have a verdict."""
    check_ids = checks_before(task)
    problems, summaries = verdicts_of(check_ids, ti)
    if not check_ids:
        problems.append(f"No check comes before {task.task_id}. Connect one with >>.")
    # The trigger rule that lets a failed gate through must not let a failed load through as well.
    for task_id in sorted(task.upstream_task_ids.difference(check_ids)):
        for label, _, state in _instances(task_id, ti):
            if state != "success":
                problems.append(f"{label} did not succeed (state: {state}). Run it again, then this task.")
    return problems, summaries


def verdicts_of(check_ids: list[str], ti: "RuntimeTaskInstanceProtocol") -> tuple[list[str], list[Summary]]:
    """Which instances of these checks lack a verdict, and the summaries of the others."""
    problems: list[str] = []
    summaries: list[Summary] = []
    for task_id in check_ids:
        for label, map_index, state in _instances(task_id, ti):
            summary: Any = ti.xcom_pull(task_ids=task_id, map_indexes=map_index)
            # The state counts too: a cleared task that did not run again still has its old XCom.
            if summary and (state, summary["verdict"]) in _HAS_VERDICT:
                summaries.append(summary)
            else:
                problems.append(f"{label} has no verdict (state: {state}). Run it again, then this task.")
    return problems, summaries


def _instances(task_id: str, ti: "RuntimeTaskInstanceProtocol") -> list[tuple[str, int, str | None]]:
    """A label, the map index and the state of each instance of a task in this run."""
    states = instances_of(task_id, ti).items()
    return [(task_id if index < 0 else f"{task_id}[{index}]", index, state) for index, state in states]
