"""Change in steps too small to block, which a baseline that follows its runs would otherwise adopt."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import accumulate, pairwise, starmap, takewhile
from statistics import median_high
from typing import Any

import numpy as np

from airflow_drift.core.findings import Finding
from airflow_drift.core.registry import Measure, built_in, describe, measures_for, table_measure
from airflow_drift.measures.groups import findings_of, grouping
from airflow_drift.measures.past.calendar import follows_calendar
from airflow_drift.measures.past.periods import FEWEST_PERIODS, Period
from airflow_drift.measures.subjects import ColumnPair, TablePair
from airflow_drift.measures.volume import volume
from airflow_drift.policy import Policy
from airflow_drift.policy.limits import ALPHA, Limit, standard_limits
from airflow_drift.profiles.tables import TableProfile
from airflow_drift.stats.estimate import normal_p_value

_HOME = 0.75
"""Under this share of a limit a feature is back at an anchor, and not just wavering around the limit."""
_UNDER_WAY = 0.25
_LEAP = 0.75
"""A step of this share of a limit is no small one."""
_FIRST_RUNS, _RECENT_RUNS = 3, 12
_LAGS = (1, 2, 5, 7)
"""The last run, the one before, and a week ago, of working days or of all."""


@dataclass(frozen=True)
class _Distance:
    """One measure of a feature, taken against one earlier run."""

    reach: float
    """In block limits. It is under 1 if the limit is not passed, or only by noise."""
    finding: Finding
    run: Period
    is_fault: bool
    words: Callable[[], dict[str, Any]]


def _limits(measure: Measure, finding: Finding, policy: Policy) -> Iterator[Limit]:
    always_gates = describe(finding.reason or "").always_gates
    return standard_limits(replace(measure, always_gates=always_gates), finding, policy)


@table_measure(
    warn=1,
    block=1,
    limited_in="features",
    limits=_limits,
    yields_to="any",
    rank=60,
    limit_text="{size} times the block limit of {reason}",
)
def creep(tables: TablePair) -> Iterator[Finding]:
    """How far a feature is from the nearest anchor, in block limits. Only what no trend excuses blocks."""
    if not (anchors := tables.landmarks.anchors):
        return
    yield from _of_rows(tables, anchors)
    ours = built_in("drift")
    measures = [
        measure
        for measure in measures_for("drift", tables.policy.measures).values()
        if measure.scope == "column" and (measure.signature or measure.row_masks or measure.name not in ours)
        if measure.block is not None or measure.limits or tables.policy.names_limits_of(measure.name)
    ]
    for column in tables.columns.values():
        if not column.obstacle and (finding := _Feature(tables, column, measures).creep()):
            yield finding


def _of_rows(tables: TablePair, anchors: Sequence[Period]) -> Iterator[Finding]:
    """Growth is a trend like any other, but a table that dwindles has lost rows."""
    anchor, rows = min(anchors, key=lambda run: run.rows), tables.test.rows
    steps = (each for each in volume.findings(tables) if each.measure == volume.name)
    if not rows or any((_reach(volume, step, tables.policy) or 0) >= 1 for step in steps):
        return  # One large step is for `volume` to judge.

    def reach_from(before: float) -> float | None:
        return _reach(volume, Finding(measure=volume.name, size=max(before / rows, 1)), tables.policy)

    if (reach := reach_from(anchor.rows)) is not None:
        is_beyond_swings = (reach_from(anchor.rows / _usual_swing(tables.past.runs)) or 0) >= 1
        yield Finding(
            measure="creep",
            value=reach,
            size=reach,
            p_value=normal_p_value(math.log(anchor.rows / rows), 1 / rows + 1 / anchor.rows),
            at_most=None if is_beyond_swings else "warn",
            reason=volume.name,
            train_value=anchor.rows,
            test_value=rows,
            message=f"since {anchor.label}: {anchor.rows:,} -> {rows:,} rows",
            advice="The table has dwindled. Find the lost rows, or accept this run if it is right.",
        )


def _usual_swing(runs: Sequence[Period]) -> float:
    """By what factor the rows go up or down at random: apart from their trend, and from a short cycle."""
    logs = np.log([run.rows for run in runs if run.rows and not run.is_rejected()][-_RECENT_RUNS:])
    if len(logs) < FEWEST_PERIODS:
        return 1
    changes = (logs[lag:] - logs[:-lag] for lag in _LAGS if len(logs) > lag + 2)
    return math.exp(min(np.median(np.abs(each - np.median(each))) for each in changes))


class _Feature:
    def __init__(self, tables: TablePair, column: ColumnPair, measures: list[Measure]) -> None:
        self._tables, self._column = tables, column
        self._measures = [measure for measure in measures if measure.applies_to(column.kind)]
        self._from = cache(lambda run: self._distances(run, tables.test))
        self._between = cache(lambda run, later: self._distances(run, later.load("test")))

    def creep(self) -> Finding | None:
        anchors = self._anchors()
        fault, move = (self._nearest(anchors, is_fault) for is_fault in (True, False))
        worst = fault if fault and (fault.reach >= 1 or not move or move.reach < fault.reach) else move
        if worst is None:
            return None
        found = replace(worst.finding, **worst.words())
        excuse = self._excuse(worst, anchors) if worst.reach >= 1 else None
        return Finding(
            measure="creep",
            feature=self._column.name,
            feature_kind=self._column.kind.name,
            value=worst.reach,
            size=worst.reach,
            p_value=found.p_value,
            at_most="pass" if excuse else None if worst.is_fault and self._has_built_up(worst) else "warn",
            reason=found.measure,
            train_value=found.train_value,
            test_value=found.test_value,
            message="; ".join(
                filter(None, (f"since {worst.run.label}: {found.message or 'no change'}", excuse))
            ),
            advice=None
            if worst.reach < 1
            else "It got here in small steps. If that is right, accept this run; if not, look at the source.",
        )

    def _has_built_up(self, fault: _Distance) -> bool:
        """One leap is for its own measure to judge, and what comes and goes is no lasting fault."""
        if fault.reach < 1:
            return True
        since = takewhile(lambda run: run.label != fault.run.label, reversed(self._tables.past.runs))
        good = [run for run in since if not run.is_rejected(self._column.name)][::-1]
        if self._has_only_moved(fault, good):
            return False
        reaches = self._reaches(fault, good[-_RECENT_RUNS:])
        peaks = accumulate(reaches, max)
        has_ebbed = any(peak >= 0.5 and now < peak / 2 for now, peak in zip(reaches, peaks, strict=True))
        return not has_ebbed and (not reaches or reaches[-1] >= _UNDER_WAY)

    def _has_only_moved(self, fault: _Distance, since: list[Period]) -> bool:
        """It is on other values each time, as a daily offer is, and has been about as large all along."""
        back = self._distances(fault.run, self._tables.test, is_backwards=True)
        in_anchor = _reach_of(fault, [each for each in back if each.is_fault])
        if in_anchor < 0.5:  # The common case, for which no other run need be measured.
            return False
        at_first = min(in_anchor, median_high(self._reaches(fault, since[:_FIRST_RUNS]) or [in_anchor]))
        if at_first < 0.5 or fault.reach - at_first >= 1:
            return False
        last = [fault.run, *since][-2:]
        steps = [*starmap(self._between, pairwise(last)), self._from(last[-1])]
        return any(_reach_of(fault, each) >= _LEAP for each in steps)

    def _reaches(self, fault: _Distance, runs: list[Period]) -> list[float]:
        """How far each was from the same anchor, by the same measure."""
        return [_reach_of(fault, self._between(fault.run, run)) for run in runs if run.load("test")]

    def _anchors(self) -> Sequence[Period]:
        """A column that came later than every anchor goes by the oldest run that has it."""
        landmarks = self._tables.landmarks
        if any(map(self._from, landmarks.anchors)):
            return landmarks.anchors
        return next(([run] for run in landmarks.survey if self._from(run)), [])

    def _nearest(self, anchors: Sequence[Period], is_fault: bool) -> _Distance | None:
        """The worst measure against the nearest anchor, or against the first that is near enough."""
        nearest = None
        for run in filter(self._from, anchors):
            own = (each for each in self._from(run) if each.is_fault == is_fault)
            if (worst := max(own, key=lambda each: each.reach, default=None)) is None:
                return None
            nearest = worst if nearest is None or worst.reach < nearest.reach else nearest
            if nearest.reach < 1:
                break
        return nearest

    def _excuse(self, worst: _Distance, anchors: Sequence[Period]) -> str | None:
        timeline, name = self._tables.past.timeline, self._column.name
        signature = describe(worst.finding.measure).signature
        if (not signature or signature.follows_time) and timeline and follows_calendar(self._tables, name):
            return f"it follows from {timeline.column}"
        season = None if worst.is_fault else self._earlier_season(anchors)
        return f"it was like this at {season.label}, and came back" if season else None

    def _earlier_season(self, anchors: Sequence[Period]) -> Period | None:
        """A run like today's and as far from the anchors, after which the feature returned to one."""
        has_returned = False
        for run in reversed(self._tables.landmarks.survey):
            away = min(_furthest(self._distances(each, run.load("test"))) for each in anchors)
            if has_returned and 1 <= away < math.inf and _furthest(self._from(run)) < 1:
                return run
            has_returned |= away < _HOME
        return None

    def _distances(
        self, run: Period, later: TableProfile | None, is_backwards: bool = False
    ) -> list[_Distance]:
        earlier, name = run.load("test"), self._column.name
        if not (earlier and later and name in earlier.columns and name in later.columns):
            return []
        column = self._column.between(*((later, earlier) if is_backwards else (earlier, later)))
        groups = self._tables.shared(grouping)
        groups = groups and groups.against(earlier)
        distances = []
        for measure in self._measures:
            if measure.kinds and column.why_not_compared == "no_values":
                continue
            for finding in findings_of(measure, column, groups):
                finding = replace(finding, feature=name)
                if (reach := _reach(measure, finding, self._tables.policy)) is not None:
                    is_fault = bool(measure.is_lasting_fault and measure.is_lasting_fault(finding, column))
                    distances.append(_Distance(reach, finding, run, is_fault, partial(measure.words, column)))
        return distances


def _reach_of(like: _Distance, distances: list[_Distance]) -> float:
    """By the same measure."""
    return max((each.reach for each in distances if each.finding.measure == like.finding.measure), default=0)


def _furthest(distances: list[_Distance]) -> float:
    return max((each.reach for each in distances), default=math.inf)


def _reach(measure: Measure, finding: Finding, policy: Policy) -> float | None:
    """None if the finding has no block limit."""
    for limit in (measure.limits or standard_limits)(measure, finding, policy):
        if limit.level == "block" and limit.direction == "above" and limit.at and limit.size is not None:
            reach = max(limit.size - measure.unchanged, 0) / max(limit.at - measure.unchanged, 1e-9)
            is_passed = limit.outcome != "pass" and (finding.p_value or 0) < ALPHA
            return max(reach, 1) if is_passed else min(reach, 0.99)
    return None
