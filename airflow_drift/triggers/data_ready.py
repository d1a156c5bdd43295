"""Whether tables are there, full enough and fresh."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from airflow_drift.core.monitor import Monitor
from airflow_drift.core.specs import Baseline, File, Query, Table, as_source
from airflow_drift.errors import UsageError
from airflow_drift.triggers.polling import Answer, PollingTrigger

if TYPE_CHECKING:
    from airflow_drift.sources.database import Database


@dataclass(kw_only=True, eq=False)
class DataReadyTrigger(PollingTrigger):
    """Fires when every source has `min_rows` and, if `time_column` is set, a time at or after `since`."""

    sources: list[Any] = field(repr=False)  # their SQL and parameters may hold secrets
    min_rows: int
    time_column: str | None = None
    since: datetime | None = None

    def examine(self, database: "Database", monitor: Monitor) -> Answer:
        from airflow_drift.sources.files import Files

        for source in map(as_source, self.sources):
            if isinstance(source, Baseline):
                raise UsageError("A baseline is not data to wait for. Name a table, a query or a file.")
            with Files() if isinstance(source, File) else nullcontext(database) as place:
                lack = self._lack(source, place, monitor)
            if lack:
                return Answer(ready=False, reason=f"{source} {lack}.")
        return Answer(ready=True, reason="The data is ready.")

    def _lack(self, source: Table | Query | File, database: "Database", monitor: Monitor) -> str | None:
        rows = database.count_rows(source, monitor, at_most=self.min_rows)
        if rows < self.min_rows:
            return f"has {rows:,} of {self.min_rows:,} rows"
        if (
            self.time_column
            and self.since
            and not database.is_fresh(source, self.time_column, self.since, monitor)
        ):
            return f"has no {self.time_column} since {self.since.isoformat(timespec='seconds')}"
        return None
