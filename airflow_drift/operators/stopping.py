"""Seeing that a block stops the tasks after it, or saying which it cannot stop."""

from collections.abc import Collection, Iterator
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING

from airflow.sdk import BaseOperator, Context, SkipMixin, TriggerRule
from airflow.sdk.exceptions import DownstreamTasksSkipped

from airflow_drift.operators.instances import instances_of

if TYPE_CHECKING:
    from airflow.sdk.types import Operator

_RUNS_AFTER_ANY_FAILURE = {
    TriggerRule.ALL_DONE,
    TriggerRule.ALL_FAILED,
    TriggerRule.ALWAYS,
    TriggerRule.NONE_SKIPPED,
    TriggerRule.ONE_FAILED,
}
_RUNS_IF_ANOTHER_PARENT_DOES = {
    TriggerRule.ALL_DONE_MIN_ONE_SUCCESS,
    TriggerRule.ONE_DONE,
    TriggerRule.ONE_SUCCESS,
}


def skip_later_tasks(task: BaseOperator, context: Context, sparing: Collection[str] = ()) -> None:
    """Skip them all, however far: one with a lenient trigger rule would run after a skipped parent."""
    assert isinstance(task, SkipMixin)
    later = [
        each
        for each in task.get_flat_relatives(upstream=False)
        if not each.is_teardown and each.task_id not in sparing
    ]
    try:
        task.skip(context["ti"], later)
    except DownstreamTasksSkipped as skipped:
        # By its id alone, Airflow skips no instance of a task that has been expanded already.
        mapped = [each.task_id for each in later if each.is_mapped or each.get_closest_mapped_task_group()]
        expanded = [(task_id, index) for task_id in mapped for index in instances_of(task_id, context["ti"])]
        skipped.tasks = [*skipped.tasks, *expanded]
        raise


def warn_of_tasks_that_a_failure_lets_run(gate: BaseOperator) -> None:
    if running := list(run_after_failure_of(gate)):
        gate.log.warning(
            "These tasks can run even if %s fails: %s. If one of them must not, change that trigger rule.",
            gate.task_id,
            ", ".join(running),
        )


def run_after_failure_of(gate: BaseOperator) -> Iterator[str]:
    """Each later task that may then run, with the reason. Teardowns are meant to."""
    later = {task.task_id: task for task in gate.get_flat_relatives(upstream=False)}
    parents = {task_id: sorted(later.keys() & later[task_id].upstream_task_ids) for task_id in sorted(later)}
    stopped = {gate.task_id}
    for task_id in TopologicalSorter(parents).static_order():
        task = later[task_id]
        if task.is_teardown:
            continue
        if stopped.isdisjoint(task.upstream_task_ids):
            yield f"{task_id} (after {parents[task_id][0]})"
        elif _runs(task, gate.task_id, stopped):
            yield f"{task_id} (trigger_rule={TriggerRule(task.trigger_rule).value})"
        else:
            stopped.add(task_id)


def _runs(task: "Operator", failed: str, stopped: set[str]) -> bool:
    rule = TriggerRule(task.trigger_rule)
    if getattr(task.operator_class, "holds_a_block", False):
        return False
    if rule == TriggerRule.ONE_DONE and failed in task.upstream_task_ids:
        return True
    has_another_parent = not stopped.issuperset(task.upstream_task_ids)
    return rule in _RUNS_AFTER_ANY_FAILURE or (rule in _RUNS_IF_ANOTHER_PARENT_DOES and has_another_parent)
