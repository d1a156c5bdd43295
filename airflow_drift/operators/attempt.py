"""One try of a check's task, and its place in the history."""

import logging
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from airflow.sdk import Context

from airflow_drift.checks.runner import failed_run
from airflow_drift.core.findings import Run, TaskAttempt
from airflow_drift.core.monitor import Monitor
from airflow_drift.errors import CancelledError, DriftError, UsageError
from airflow_drift.history import History, RunSummary
from airflow_drift.hooks.connections import database_for
from airflow_drift.operators.summary import MAX_FEATURES, Summary, shorten
from airflow_drift.report.text import headline
from airflow_drift.tasks.arguments import history_place
from airflow_drift.tasks.running import WIND_DOWN_SECONDS, run_cancellably, time_of_run

if TYPE_CHECKING:
    from airflow_drift.operators.check import CheckOperator

log = logging.getLogger(__name__)


class Attempt:
    """Starts with a name and a time that cannot be wrong, so that any failure can be stored."""

    def __init__(self, check: "CheckOperator", context: Context) -> None:
        ti = context["ti"]
        self.task = TaskAttempt(
            dag_id=ti.dag_id,
            task_id=ti.task_id,
            run_id=ti.run_id,
            map_index=-1 if ti.map_index is None else ti.map_index,
            try_number=ti.try_number,
        )
        self.is_mapped = self.task.map_index >= 0
        self.name = str(check.name or f"{ti.dag_id}.{ti.task_id}")
        self.data_time = time_of_run(context)
        self._kind = check.kind
        self._started = datetime.now(UTC)
        self._conn_id, self._schema = history_place(
            check.history_conn_id, check.history_schema, check.conn_id
        )
        # A source's file that is missing is a mistake to report, not a history to start.
        self._may_create = self._conn_id not in (check.conn_id, check.test_conn_id)

    @cached_property
    def history(self) -> History:
        return History(database_for(self._conn_id), self._schema, create=self._may_create)

    def close(self) -> None:
        if "history" in vars(self):
            self.history.close()

    def refuse_shared_name(self) -> None:
        """Two mapped checks under one name would hide each other's verdicts from a sensor or a baseline."""
        for run in self._stored_by_task() if self.is_mapped else []:
            if run.task and run.task != self.task and run.task.try_number == self.task.try_number:
                raise UsageError(
                    f"Map indexes {run.task.map_index} and {self.task.map_index} are both named "
                    f"{self.name!r}. Give each its own `name`, with expand_kwargs or a template."
                )

    def record_failure(self, error: BaseException) -> Run:
        """The run that tells of this error, stored if the history can be reached."""
        if not isinstance(error, Exception):
            error = CancelledError(f"The check was stopped ({type(error).__name__}) before it had a verdict.")
        run = failed_run(error, name=self.name, kind=self._kind, data_time=self.data_time, task=self.task)
        try:
            history = self.history
            # The task's own timeout may be spent, so this must not wait for ever on a locked history.
            history_id = run_cancellably(
                lambda: self._stored_error() or history.save(run), Monitor(), timeout=WIND_DOWN_SECONDS
            )
        except (DriftError, TimeoutError) as problem:
            log.warning("The failure is not in the history. %s", problem)
            return run
        return replace(run, history_id=history_id)

    def summarise(self, run: Run) -> Summary:
        return Summary(
            check_name=run.check_name,
            verdict=run.verdict,
            blocking_features=run.blocking_features[:MAX_FEATURES] if run.verdict == "block" else [],
            text=shorten(headline(run)),
            history_id=run.history_id,
            history_conn_id=self._conn_id,
            history_schema=self._schema,
        )

    def _stored_error(self) -> int | None:
        """The id of the error run that the check stored itself, if it got that far."""
        for run in self._stored_by_task():
            if run.task == self.task and run.verdict == "error" and run.checked_at >= self._started:
                return run.history_id
        return None

    def _stored_by_task(self) -> list[RunSummary]:
        task = self.task
        return self.history.runs(self.name, dag_id=task.dag_id, task_id=task.task_id, run_id=task.run_id)
