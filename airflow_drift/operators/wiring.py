"""Where in a DAG a decision may stand, and which way it sends the run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from airflow.sdk import BaseOperator, BranchMixIn, Context

from airflow_drift.core.findings import Verdict
from airflow_drift.errors import UsageError, did_you_mean
from airflow_drift.operators.instances import instances_of
from airflow_drift.operators.stopping import skip_later_tasks

Branch: TypeAlias = str | Sequence[str] | None
"""The ids of tasks or task groups to follow; None follows nothing."""


def refuse_mapped(context: Context, action: str) -> None:
    if context["ti"].map_index not in (None, -1):
        raise UsageError(
            f"A mapped task cannot {action}, as Airflow would run the later tasks all the same. Map checks "
            'with on_block="continue", and follow them with one VerdictBranchOperator that is not mapped.'
        )


@dataclass(frozen=True)
class Branches:
    if_pass: Branch
    if_block: Branch
    if_warn: Branch

    def for_verdict(self, verdict: Verdict) -> list[str]:
        if verdict == "warn" and self.if_warn is not None:
            return _ids(self.if_warn)
        return _ids(self.if_pass if verdict in ("pass", "warn") else self.if_block)

    def follow(self, task: BaseOperator, context: Context, verdict: Verdict) -> None:
        """Airflow skips only direct children. A block skips all that its branch does not lead to."""
        assert isinstance(task, BranchMixIn)
        if verdict == "block":
            task.log.info("Following %s.", ", ".join(self.for_verdict(verdict)) or "no branch")
            skip_later_tasks(task, context, sparing=_reached(task, context, self.for_verdict(verdict)))
        else:
            task.do_branch(context, self.for_verdict(verdict))

    def check(self, task: BaseOperator, context: Context) -> None:
        """Branching skips only direct children, so any other task would run whatever the verdict."""
        refuse_mapped(context, "branch")
        children = task.downstream_task_ids
        groups = {
            group_id
            for group_id, group in task.dag.task_group_dict.items()
            if all(root.task_id in children for root in group.roots)
        }
        for argument, branch in vars(self).items():
            for target in _ids(branch):
                if target not in children | groups:
                    raise UsageError(
                        f"{argument} names {target!r}, which does not come directly after {task.task_id!r}. "
                        f"Connect them with >>.{did_you_mean(str(target), children)}"
                    )


def _reached(task: BaseOperator, context: Context, targets: list[str]) -> set[str]:
    """The tasks on these branches. An approval that was answered before this block leads nowhere."""
    dag = task.dag
    groups = dag.task_group_dict
    waiting = [
        root for each in targets for root in (groups[each].roots if each in groups else [dag.get_task(each)])
    ]
    reached: set[str] = set()
    while waiting:
        if (later := waiting.pop()).task_id in reached:
            continue
        reached.add(later.task_id)
        is_approval = getattr(later.operator_class, "asks_a_person", False)
        if is_approval and "success" in instances_of(later.task_id, context["ti"]).values():
            task.log.warning(
                "%s was answered before this block. Clear it too, with what follows.", later.task_id
            )
        else:
            waiting += later.downstream_list
    return reached


def _ids(branch: Branch) -> list[str]:
    return [branch] if isinstance(branch, str) else list(branch or [])
