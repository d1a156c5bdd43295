"""The `Engine` protocol over aggregate SQL."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from airflow_drift.core.monitor import Monitor
from airflow_drift.core.threads import ThreadGroup
from airflow_drift.engines.contract import ProfileRequest, Selection
from airflow_drift.engines.limits import require_segmentable
from airflow_drift.engines.pushdown import predictions, rows
from airflow_drift.engines.pushdown.groups import Groups
from airflow_drift.engines.pushdown.profiles import Profiler
from airflow_drift.engines.pushdown.side import SqlSide, as_double
from airflow_drift.engines.stream import StreamEngine
from airflow_drift.profiles.tables import Overlap, Side, TableProfile
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.predictions import Errors, Group, Scores

Result = TypeVar("Result")


class PushdownEngine:
    """Queries both sides at once, each in its own snapshot."""

    name = "pushdown"

    def __init__(self, selections: Mapping[Side, Selection], memory_limit: int, monitor: Monitor) -> None:
        self._sources = {side: SqlSide(selection) for side, selection in selections.items()}
        self._memory_limit = memory_limit
        self._monitor = monitor
        self._profilers: dict[Side, Profiler] = {}
        self._profiles: dict[Side, TableProfile] = {}

    def profile(self, request: ProfileRequest) -> dict[Side, TableProfile]:
        for source in self._sources.values():
            for name in source.columns.keys() & request.segments:
                require_segmentable(name, source.columns[name])
        self._profilers = {side: Profiler(source, request) for side, source in self._sources.items()}
        self._profiles = self._run(
            {side: each.run for side, each in self._profilers.items()}, "profiling sides"
        )
        return dict(self._profiles)

    def sample(self, names: Sequence[str], as_codes: Collection[str] = ()) -> dict[Side, Floats]:
        sides = [side for side, source in self._sources.items() if source.columns.keys() >= set(names)]
        return self._run(
            {side: partial(self._sample, side, names, as_codes) for side in sides}, "sampling sides"
        )

    def overlap(self, names: Sequence[str]) -> Overlap:
        train, test = self._sources["train"], self._sources["test"]
        if train.reader.shares_database_with(test.reader):
            return self._run(
                {"test": partial(rows.overlap, self._sources, self._profiles, names)}, "comparing rows"
            )["test"]
        # No query sees two databases, so their rows must meet here.
        selections = {
            side: Selection(source.reader, {name: source.columns[name] for name in names})
            for side, source in self._sources.items()
        }
        with StreamEngine(selections, self._memory_limit, self._monitor) as stream:
            stream.profile(ProfileRequest())
            return stream.overlap(names)

    def counts(self, side: Side, by: Sequence[str]) -> dict[Group, int]:
        return self._run(
            {side: partial(predictions.counts, self._sources[side], by)}, f"counting {side} classes"
        )[side]

    def scores(
        self, side: Side, score: str, by: Sequence[str], cutoff: float, paired_with: str | None = None
    ) -> dict[Group, Scores]:
        job = partial(predictions.scores, self._sources[side], score, by, cutoff, paired_with)
        return self._run({side: job}, f"summarising {side} scores")[side]

    def errors(
        self, side: Side, label: str, prediction: str, by: Sequence[str], champion: str | None = None
    ) -> dict[Group, Errors]:
        job = partial(predictions.errors, self._sources[side], label, prediction, by, champion)
        return self._run({side: job}, f"summarising {side} errors")[side]

    def _sample(self, side: Side, names: Sequence[str], as_codes: Collection[str]) -> Floats:
        source, numbers = self._sources[side], self._profilers[side].numbers

        def double(name: str) -> str:
            if name in as_codes and source.columns[name].type not in ("integer", "float", "boolean"):
                label = source.label(name)
                code = as_double(f"{source.sql.hash([('text', label)])} % {2**52}")
                return f"CASE WHEN {label} IS NOT NULL THEN {code} END"
            return (numbers.get(name) or source.number(name)).double

        in_order = sorted(names)  # the hash must not depend on the order of the columns
        found = rows.sample(Groups(source, [()]), list(map(double, in_order)))
        return next(iter(found.values()), np.empty((0, len(names))))[:, list(map(in_order.index, names))]

    def _run(self, jobs: Mapping[Side, Callable[[], Result]], step: str) -> dict[Side, Result]:
        self._monitor.advance(step, 0, len(jobs))
        return ThreadGroup(self._monitor).run(jobs, workers=2, step=step)
