"""Whether a check's newest run is fresh and has the wanted verdict."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from airflow_drift.core.monitor import Monitor
from airflow_drift.triggers.polling import Answer, PollingTrigger

if TYPE_CHECKING:
    from airflow_drift.history import RunSummary
    from airflow_drift.sources.database import Database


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

        run = History(database, self.schema).latest(self.check_name)
        if run is None:
            return Answer(ready=False, reason=f"The history has no run of {self.check_name!r}.")
        newest = f"Run {run.history_id}, the newest of {self.check_name!r},"
        if run.checked_at < datetime.now(UTC) - self.max_age:
            return Answer(ready=False, reason=f"{newest} is stale: it was made at {run.checked_at}.")
        # A backfill makes a new run, but says nothing of today's data.
        if run.data_time < self.data_time - self.max_age:
            return Answer(ready=False, reason=f"{newest} is stale: its data is of {run.data_time}.")
        outcome = _outcome(run)
        return Answer(
            ready=outcome == self.wait_for,
            reason=f"{newest} counts as {outcome}" + (f", by {run.override.by}." if run.override else "."),
            xcom={
                "check_name": run.check_name,
                "verdict": run.verdict,
                "blocking_features": list(run.blocking_features[:50]),
                "history_id": run.history_id,
                "overridden_by": run.override.by if run.override else None,
            },
        )


def _outcome(run: "RunSummary") -> str:
    """A warning is a pass, a person's decision outweighs the verdict, and nothing outweighs an error."""
    if run.verdict == "error":
        return "error"
    accepted = run.override.approved if run.override else run.verdict != "block"
    return "pass" if accepted else "block"
