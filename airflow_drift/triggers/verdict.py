"""Whether a check's newest run is fresh and has the wanted verdict."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from airflow_drift.core.monitor import Monitor
from airflow_drift.triggers.polling import Answer, PollingTrigger

if TYPE_CHECKING:
    from airflow_drift.history import RunSummary
    from airflow_drift.sources.database import Database

OUTCOMES = ("block", "error", "pass")
"""Of several tasks' outcomes, the one that comes first here counts."""


@dataclass(kw_only=True, eq=False)
class DriftTrigger(PollingTrigger):
    """`data_time` is that of the waiting DAG run."""

    check_name: str
    wait_for: str
    max_age: timedelta
    data_time: datetime
    schema: str | None = None

    def examine(self, database: "Database", monitor: Monitor) -> Answer:
        from airflow_drift.history import History

        runs = History(database, self.schema).last_of_each_task(self.check_name)
        if not runs:
            return Answer(ready=False, reason=f"The history has no run of {self.check_name!r}.")
        run, *others = runs
        subject = f"Run {run.history_id}, the newest of {self.check_name!r},"
        # Where tasks share a name, one's pass must not hide another's block.
        fresh = [each for each in runs if not self._staleness(each)]
        worst = min(fresh, key=lambda each: OUTCOMES.index(each.outcome), default=run)
        if worst.outcome != "pass" and worst in others:
            run = worst
            subject = f"Run {run.history_id}, the newest of another task that is named {self.check_name!r},"
        if staleness := self._staleness(run):
            return Answer(ready=False, reason=f"{subject} is stale: {staleness}.")
        if not run.is_finished:
            return Answer(ready=False, reason=f"{subject} is still running, or was killed.")
        decision = run.acceptance or run.override
        by = f", {'accepted ' if run.acceptance else ''}by {decision.by}" if decision else ""
        return Answer(
            ready=run.outcome == self.wait_for,
            reason=f"{subject} counts as {run.outcome}{by}.",
            xcom={
                "check_name": run.check_name,
                "verdict": run.verdict,
                "blocking_features": list(run.blocking_features[:50]),
                "history_id": run.history_id,
                "overridden_by": decision.by if decision else None,
            },
        )

    def _staleness(self, run: "RunSummary") -> str | None:
        if run.checked_at < datetime.now(UTC) - self.max_age:
            return f"it was made at {run.checked_at}"
        # A backfill makes a new run, but says nothing of today's data.
        if run.data_time < self.data_time - self.max_age:
            return f"its data is of {run.data_time}"
        return None
