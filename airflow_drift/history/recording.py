"""One run on its way into the history. This is the one place that stores a run that broke."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, date, datetime
from threading import Lock
from typing import TYPE_CHECKING

from airflow_drift.core.findings import RUN_ERROR, CheckKind, Finding, Run, TaskAttempt
from airflow_drift.core.options import as_time
from airflow_drift.errors import DriftError

if TYPE_CHECKING:
    from airflow_drift.history.store import History


class Recording:
    """From `start` until `finish` or `fail`, the history shows the run as an error.

    So a process that is killed, and can store nothing more, leaves no earlier pass looking current.
    """

    def __init__(self, run: Run, history: "History | None" = None) -> None:
        self.run = run
        """As much of the run as is known."""
        self._history = history
        self._is_started = False
        self._turn = Lock()  # a task that times out fails on one thread while another may be saving

    def start(self) -> None:
        if self._history and not self._is_started:
            self._history.save_start(self.run)
            self._is_started = True
            self._history.prepare()

    def finish(self, run: Run) -> Run:
        with self._turn:
            self._store(run)
            return self.run

    def fail(self, error: BaseException) -> None:
        """Store the error, unless one is stored. If it cannot be, `error` gets a note that says so."""
        with self._turn:
            if self.run.verdict == "error" and self.run.history_id:
                return
            try:
                self._store(failed(self.run, error))
            except DriftError as problem:
                error.add_note(f"The failure could not be stored either. {problem}")

    def _store(self, run: Run) -> None:
        seconds = (datetime.now(UTC) - run.checked_at).total_seconds()
        self.run = replace(run, duration_seconds=max(seconds, 0.0), history_id=None)
        if self._history:
            self.run = replace(
                self.run, history_id=self._history.save(self.run), history_options=self._history.options
            )


def new_run(name: str, kind: CheckKind, data_time: date | str | None, task: TaskAttempt | None) -> Run:
    now = datetime.now(UTC)
    data_time = as_time(data_time or now)
    return Run(check_name=name, kind=kind, findings=(), checked_at=now, data_time=data_time, task=task)


def failed(run: Run, error: BaseException) -> Run:
    # Only our own messages are known to hold no secret and no row.
    if isinstance(error, DriftError):
        reason, message = error.reason, str(error)
    elif isinstance(error, Exception):
        reason, message = (
            "unexpected",
            f"The check stopped on {type(error).__name__}. Its log has the details.",
        )
    else:
        reason, message = (
            "cancelled",
            f"The check was stopped ({type(error).__name__}) before it had a verdict.",
        )
    finding = Finding(measure=RUN_ERROR, status="block", reason=reason, message=message)
    return replace(run, findings=(finding,), profiles={}, signals={}, details={}, history_id=None)


def may_create(history: object, sources: Iterable[object]) -> bool:
    """Whether a missing history file may be made. A mistyped source must not come into being as one."""
    return str(history) not in map(str, sources)
