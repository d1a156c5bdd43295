"""The `Engine` protocol over aggregate SQL."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from airflow_drift.core.monitor import Monitor
from airflow_drift.engines.base import BaseEngine
from airflow_drift.engines.contract import Selection
from airflow_drift.engines.pushdown import predictions, rows
from airflow_drift.engines.pushdown.profiles import profile
from airflow_drift.engines.pushdown.side import SqlSide
from airflow_drift.engines.stream import StreamEngine
from airflow_drift.profiles.requests import (
    CountsOf,
    ErrorsOf,
    OverlapOf,
    ProfileOf,
    Request,
    SampleOf,
    ScoresOf,
)
from airflow_drift.profiles.tables import Overlap, Side

_ANSWERS: dict[type, tuple[Any, str]] = {
    ProfileOf: (profile, "profiling {} columns"),
    SampleOf: (rows.sample, "sampling {} rows"),
    CountsOf: (predictions.counts, "counting {} classes"),
    ScoresOf: (predictions.scores, "summarising {} scores"),
    ErrorsOf: (predictions.errors, "summarising {} errors"),
}
"""For each request of one side: a function of the `SqlSide` and the request, and the name of the step."""


class PushdownEngine(BaseEngine):
    """Queries both sides at once, each in its own snapshot."""

    name = "pushdown"

    def __init__(self, selections: Mapping[Side, Selection], memory_limit: int, monitor: Monitor) -> None:
        super().__init__(selections, memory_limit, monitor)
        self._sources = {side: SqlSide(selection) for side, selection in self._selections.items()}

    def _prepare(self, requests: Sequence[Request[Any]]) -> int:
        return 2

    def _answer(self, request: Any) -> Any:
        if isinstance(request, OverlapOf):
            return self._overlap(request)
        if isinstance(request, SampleOf):  # it goes by the origins that profiling finds
            self._columns(request.side, request.columns, {*request.columns} - {*request.as_codes})
        answer, step = _ANSWERS[type(request)]
        with self._step(step.format(request.side)):
            return answer(self._sources[request.side], request)

    def _overlap(self, request: OverlapOf) -> Overlap:
        if self._sources["train"].reader.shares_database_with(self._sources["test"].reader):
            columns = [self._columns(side, request.columns, request.as_numbers) for side in self._sources]
            with self._step("comparing rows"):
                return rows.overlap(self._sources, columns)
        # No query sees two databases, so their rows must meet here.
        selections = {
            side: Selection(source.reader, {name: source.columns[name] for name in request.columns})
            for side, source in self._sources.items()
        }
        with StreamEngine(selections, self._memory_limit, self._monitor) as stream:
            return stream.summarise([request])[request]

    @contextmanager
    def _step(self, step: str) -> Iterator[None]:
        self._monitor.advance(step, 0, 1)
        yield
        self._monitor.advance(step, 1, 1)
