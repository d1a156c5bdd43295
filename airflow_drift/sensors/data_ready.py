"""Waiting for data."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from airflow.sdk import Context

from airflow_drift.core.specs import SourceLike
from airflow_drift.errors import UsageError
from airflow_drift.sensors.polling import PollingSensor
from airflow_drift.tasks.arguments import plain_source, require_age
from airflow_drift.tasks.templating import HoldingTemplateErrors
from airflow_drift.triggers import DataReadyTrigger


class DataReadySensor(PollingSensor, HoldingTemplateErrors):
    """Wait until every source exists and holds `min_rows`.

    With `time_column` and `max_age`, each must also have a row at most that much older than the DAG run.
    """

    template_fields: Sequence[str] = ("conn_id", "sources", "time_column")
    template_ext: Sequence[str] = (".sql",)

    def __init__(
        self,
        *,
        conn_id: str | None = None,
        sources: SourceLike | Sequence[SourceLike],
        min_rows: int = 1,
        time_column: str | None = None,
        max_age: timedelta | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not isinstance(min_rows, int) or min_rows < 0:
            raise UsageError(f"min_rows must be a whole number, 0 or more, not {min_rows!r}.")
        if (time_column is None) != (max_age is None):
            raise UsageError("To wait for fresh data, pass both time_column and max_age.")
        if max_age is not None:
            require_age(max_age)
        self.conn_id = conn_id
        self.sources = (
            [*map(plain_source, sources)] if isinstance(sources, list | tuple) else plain_source(sources)
        )
        self.min_rows = min_rows
        self.time_column = time_column
        self.max_age = max_age

    def condition(self, context: Context) -> DataReadyTrigger:
        self.raise_template_error()
        # One XComArg may have become a list.
        several = isinstance(self.sources, Sequence) and not isinstance(self.sources, str)
        if not self.sources:
            raise UsageError("There is nothing to wait for. Name a table or a query in `sources`.")
        return DataReadyTrigger(
            conn_id=self.conn_id,
            poke_interval=self.poke_interval,
            sources=list(self.sources) if several else [self.sources],
            min_rows=self.min_rows,
            time_column=self.time_column,
            since=context["dag_run"].run_after - self.max_age if self.max_age else None,
        )
