"""The past that a run is judged against: slices of train by time, and the check's earlier runs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from airflow_drift.profiles.periods import period_of
from airflow_drift.profiles.requests import DerivedColumn
from airflow_drift.profiles.tables import Side, TableProfile

FEWEST_PERIODS = 6
"""Fewer say too little of how much periods differ."""
RUNS_OF_A_HABIT = 3
"""So many good runs in a row show what a check's test side should cover."""
CYCLES = {
    "hour": (24, 168),
    "day": (7, 364, 365),
    "week": (52,),
    "month": (12,),
    "quarter": (4,),
    "year": (),
}
"""After how many periods the calendar comes round."""


@dataclass(frozen=True)
class Place:
    """Where an earlier run's test side lay, in seconds since 1970."""

    unit: str
    start: float
    end: float
    """`start` and `end` enclose whole periods."""
    covered: float
    """Its rows spanned at least so many seconds."""


@dataclass(frozen=True, eq=False)
class Period:
    label: str
    rows: int
    load: Callable[[Side], TableProfile | None]
    """Its own rows' profile is under "test". An earlier run has its train side's too."""
    number: int = 0
    """Of a slice, in the calendar."""
    is_accepted: bool = False
    rejected: Collection[str | None] = ()
    """The features on which a run blocked it, with None for the table as a whole."""
    is_pinned: bool = False
    data_time: datetime | None = None
    is_of_this_time: bool = False
    """An earlier run of the very data time that is being checked."""
    details: Mapping[str, Any] = field(default_factory=dict)
    age: float = 0
    """Of an earlier run: the seconds from its data time to the one that is being checked."""

    def place_on(self, column: str) -> Place | None:
        tested = self.details.get("past", {})
        if tested.get("time") != column:
            return None
        start, end = tested["test_from"], tested["test_until"]
        return Place(tested["period"], start, end, max(end - start - sum(tested["margins"]), 0))

    def number_on(self, timeline: "Timeline") -> int | None:
        """In the calendar. An earlier run has one if its test side was one such period."""
        if self.data_time is None:
            return self.number
        if not (place := self.place_on(timeline.column)) or place.unit != timeline.unit:
            return None
        first, last = (period_of(at, place.unit) for at in (place.start, place.end - 1))
        return first if first == last else None

    def is_rejected(self, *features: str | None) -> bool:
        return not self.is_accepted and any(name in self.rejected for name in (None, *features))


def latest_places(runs: Sequence[Period], column: str) -> dict[Period, Place]:
    """Of the last good runs before this one's data time, oldest first."""
    good = [run for run in runs if run.age > 0 and not (run.is_of_this_time or run.is_rejected())]
    found = [
        (run, place) for run in sorted(good, key=lambda run: -run.age) if (place := run.place_on(column))
    ]
    return dict(found[-RUNS_OF_A_HABIT:])


@dataclass(frozen=True)
class Timeline:
    """The time column, and where test lies on it. Times are in seconds since 1970."""

    column: str
    unit: str
    is_declared: bool
    """Whether the policy gave the unit, and so promises whole periods."""
    first: float
    last: float
    """`first` and `last` leave out late rows and outliers. They are single rows' times, so never shown."""
    shown: tuple[float, float] | None = None
    """The same, drawn in until enough rows lie beyond each end to show or store it."""
    due: float = 0
    """The seconds that earlier runs covered, if test falls well short of them."""

    @property
    def seconds(self) -> DerivedColumn:
        return DerivedColumn(self.column, "seconds")

    @property
    def number(self) -> int:
        """Of test's last period."""
        return period_of(self.last, self.unit)


@dataclass(frozen=True)
class Past:
    timeline: Timeline | None = None
    slices: Sequence[Period] = ()
    """Oldest first, like `runs`."""
    runs: Sequence[Period] = ()
    in_segments: Callable[[str, Sequence[str]], Mapping[int, TableProfile]] | None = None
    """From a segment column and some features to each slice's profile with those segments."""
    margins: tuple[float, float] = (0, 0)
    """How long after a period's start its first row usually comes, and before its end its last."""
    widest_margins: tuple[float, float] = (0, 0)

    @property
    def is_sliced(self) -> bool:
        return len(self.slices) >= FEWEST_PERIODS

    @property
    def periods(self) -> Sequence[Period]:
        """Those that say what is usual. Beside slices, earlier runs are only further precedents."""
        return self.slices if self.is_sliced else self.runs

    @property
    def noun(self) -> str:
        return self.timeline.unit if self.timeline and self.is_sliced else "run"


@dataclass(frozen=True)
class Landmarks:
    """The runs that hold a moving baseline in place."""

    anchors: Sequence[Period] = ()
    """The accepted runs, newest first, and then the first good one."""
    survey: Sequence[Period] = ()
    """Good runs spread over the last year and a bit, oldest first, to find an earlier season in."""
