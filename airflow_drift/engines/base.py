"""What both engines do with requests: remember the answers, share scans, and work on the sides at once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from airflow_drift.core.monitor import Monitor
from airflow_drift.core.threads import ThreadGroup
from airflow_drift.engines.contract import Selection
from airflow_drift.engines.limits import require_segmentable
from airflow_drift.profiles.requests import Field, PeriodsOf, ProfileOf, Request, Summaries
from airflow_drift.profiles.tables import ColumnProfile, Profiled, Side


class BaseEngine(ABC):
    def __init__(self, selections: Mapping[Side, Selection], memory_limit: int, monitor: Monitor) -> None:
        self._selections = selections
        self._memory_limit = memory_limit
        self._monitor = monitor
        self._threads = ThreadGroup(monitor)
        self._answers: dict[Request[Any], Any] = {}
        self._profiled: dict[Side, dict[Field, ColumnProfile]] = {side: {} for side in selections}

    def summarise(self, requests: Iterable[Request[Any]]) -> Summaries:
        wanted = dict.fromkeys(requests)
        new = [request for request in wanted if request not in self._answers]
        for request in new:
            if isinstance(request, ProfileOf | PeriodsOf):
                for name in request.segments:
                    if isinstance(name, str):
                        require_segmentable(name, self._selections[request.side].columns[name])
        workers = self._prepare(new)
        for sides in (self._selections, [None]):  # a request of both sides needs both connections
            lanes = {side: [request for request in new if request.side == side] for side in sides}
            self._threads.run({side: partial(self._serve, lanes[side]) for side in sides}, workers)
        return Summaries({request: self._answers[request] for request in wanted})

    @abstractmethod
    def _prepare(self, requests: Sequence[Request[Any]]) -> int:
        """Get ready for these requests, and say how many sides may be worked on at once."""

    @abstractmethod
    def _answer(self, request: Any) -> Any:
        """One summary. An engine registers a function for each class of request."""

    def _serve(self, requests: Sequence[Request[Any]]) -> None:
        """Profiles come first, as others build on them. Those that differ only in columns share scans."""
        alike: dict[ProfileOf, dict[ProfileOf, Sequence[Field]]] = {}
        for request in requests:
            if isinstance(request, ProfileOf):
                alike.setdefault(replace(request, columns=None), {})[request] = self._names(
                    request.side, request.columns
                )
        for shared, asked in alike.items():
            every = dict.fromkeys(name for names in asked.values() for name in names)
            profile = self._answer(replace(shared, columns=list(every)))
            self._profiled[shared.side] |= profile.profiled
            self._answers |= {request: profile.only(names) for request, names in asked.items()}
        for request in requests:
            if request not in self._answers:
                self._answers[request] = self._answer(request)

    def _names(self, side: Side, columns: Sequence[Field] | None) -> list[Field]:
        return list(self._selections[side].columns if columns is None else columns)

    def _columns(self, side: Side, request: Any) -> Profiled:
        """A request's columns as `ProfileOf` gives them, from earlier answers where there are any."""
        known, names, as_numbers = (
            self._profiled[side],
            self._names(side, request.columns),
            request.as_numbers,
        )
        if lacking := [
            name
            for name in names
            if name not in known or (name in as_numbers and known[name].levels and not known[name].numbers)
        ]:
            self._serve([ProfileOf(side, lacking, as_numbers=as_numbers)])
        return {
            name: known[name]
            if name in as_numbers or known[name].is_numeric
            else replace(known[name], numbers=None)
            for name in names
        }
