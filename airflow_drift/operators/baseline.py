"""Moving a check's baseline from a DAG."""

from collections.abc import Sequence
from typing import Any

from airflow.sdk import BaseOperator, Context

from airflow_drift.errors import UsageError, did_you_mean
from airflow_drift.operators.check import CheckOperator
from airflow_drift.operators.stored import stored_runs
from airflow_drift.operators.summary import Summary
from airflow_drift.operators.upstream import is_a, verdicts_of
from airflow_drift.tasks.running import retrying_only_outages


class DriftBaselineOperator(BaseOperator):
    """Accept the runs of the drift checks upstream as the new normal or, with `pin`, pin them."""

    template_fields: Sequence[str] = ("reason", "by")
    ui_color = CheckOperator.ui_color

    def __init__(
        self,
        *,
        reason: str,
        pin: bool = False,
        check_task_id: str | None = None,
        by: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.reason = reason
        self.pin = pin
        self.check_task_id = check_task_id
        self.by = by

    def execute(self, context: Context) -> list[int]:
        ti = context["ti"]
        by = str(self.by or f"task {ti.dag_id}.{ti.task_id}, in {ti.run_id}")
        moved = []
        with retrying_only_outages():
            for history, history_id in stored_runs(self._checks(context)):
                run = (history.pin if self.pin else history.accept)(history_id, str(self.reason), by=by)
                self.log.info(
                    "Run %d of %r is %s.", history_id, run.check_name, "pinned" if self.pin else "accepted"
                )
                moved.append(history_id)
        return moved

    def _checks(self, context: Context) -> list[Summary]:
        before = sorted(
            task.task_id
            for task in self.get_flat_relatives(upstream=True)
            if is_a(task, CheckOperator) and getattr(task.operator_class, "kind", None) == "drift"
        )
        if not before:
            raise UsageError(f"No drift check comes before {self.task_id}. Connect one with >>.")
        if self.check_task_id not in (None, *before):
            raise UsageError(
                f"check_task_id names {self.check_task_id!r}, which is no drift check before "
                f"{self.task_id}.{did_you_mean(str(self.check_task_id), before)}"
            )
        problems, checks = verdicts_of([self.check_task_id] if self.check_task_id else before, context["ti"])
        if problems:
            raise UsageError("The baseline was not moved. " + " ".join(problems))
        return checks
