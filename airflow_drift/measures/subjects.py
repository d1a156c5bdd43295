"""What the drift check gives a measure: one column on both sides, or both tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, TypeVar, cast

import numpy as np

from airflow_drift.core.descriptions import Kind
from airflow_drift.core.threads import threads_for
from airflow_drift.measures.group_column import choose_group
from airflow_drift.measures.kinds import KINDS
from airflow_drift.measures.kinds.contents import collision_chance, levels_of, non_numbers
from airflow_drift.policy import FeatureRules, Policy
from airflow_drift.profiles.periods import periods_of
from airflow_drift.profiles.requests import DerivedColumn, Field, ProfileOf, Request, SampleOf
from airflow_drift.profiles.tables import ColumnProfile, Side, TableProfile
from airflow_drift.profiles.timeline import Timeline
from airflow_drift.stats import categories, shape
from airflow_drift.stats.distributions import Floats, Levels, Normality, Numbers
from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.normality import assess_normality
from airflow_drift.stats.ordered import on_one_scale

if TYPE_CHECKING:
    from airflow_drift.engines.contract import Engine

Summary = TypeVar("Summary")
Obstacle: TypeAlias = Literal[
    "column_lost", "column_added", "target_not_in_test", "no_baseline", "retyped", "not_in_baseline"
]
"""Why a column does not hold the same sort of thing on both sides."""

MAX_PAIRWISE_FEATURES = 300
"""The work grows with the square of this."""


@dataclass(frozen=True)
class _Subject:
    _shared: dict[object, Any] = field(default_factory=dict, init=False)

    def shared(self, work: Callable[[Self], Summary]) -> Summary:
        """What several measures need, worked out once."""
        if work not in self._shared:
            self._shared[work] = work(self)
        return cast(Summary, self._shared[work])


@dataclass(frozen=True)
class ColumnPair(_Subject):
    """One column in all rows or in one segment. A side that lacks it has a profile of no rows."""

    name: str
    kind: Kind
    train: ColumnProfile
    test: ColumnProfile
    policy: Policy
    obstacle: Obstacle | None = None
    in_segment: bool = False
    derived: Mapping[str, "ColumnPair"] = field(default_factory=dict)
    """Those of the kind's derived columns that both sides have, each as a column of its own."""

    def between(self, train: TableProfile, test: TableProfile) -> "ColumnPair":
        """The same column in two other profiles, such as segments or periods."""
        derived = {}
        for name in self.kind.derived:
            before, after = (side.derived.get(DerivedColumn(self.name, name)) for side in (train, test))
            if before and after:
                derived[name] = replace(self.with_part(name), train=before, test=after, derived={})
        return replace(self, train=train[self.name], test=test[self.name], derived=derived)

    def with_part(self, name: str | None) -> "ColumnPair":
        """As a column of the kind that this derived column is compared as."""
        return replace(self, kind=KINDS[self.kind.derived[name] or "identifier"]) if name else self

    def derived_column(self, name: str) -> "ColumnPair | None":
        """None unless both sides have values of it."""
        found = self.derived.get(name)
        return found if found and all(found.counts) else None

    @property
    def rules(self) -> FeatureRules:
        return self.policy.rules_for(self.name)

    @property
    def is_target(self) -> bool:
        return self.name == self.policy.target

    @property
    def is_on_both_sides(self) -> bool:
        return self.obstacle in (None, "retyped", "not_in_baseline")

    @property
    def why_not_compared(self) -> str | None:
        if self.obstacle or self.kind.compared_as:
            return self.obstacle or (None if all(self.counts) else "no_values")
        return "key" if self.name in self.policy.keys else self.kind.name

    @cached_property
    def counts(self) -> list[int]:
        """How many values each side has to compare."""
        if self.kind.compared_as == "categorical":
            return [side.total for side in self.levels]
        if not self.kind.compared_as:
            return [side.rows - side.missing - side.blank for side in (self.train, self.test)]
        return [side.numbers.bins.total if side.numbers else 0 for side in (self.train, self.test)]

    def missing_rows(self, side: ColumnProfile) -> int:
        if side.type != "text" or self.obstacle == "retyped" or not self.kind.compared_as:
            return side.missing + side.blank
        if self.kind.compared_as == "numeric":
            return side.missing + side.blank + non_numbers(side)
        return side.missing + side.blank * (self.kind.name == "boolean" and side.numbers is not None)

    @cached_property
    def levels(self) -> tuple[Levels, Levels]:
        return levels_of(self.train, self.kind.name), levels_of(self.test, self.kind.name)

    @cached_property
    def contingency(self) -> categories.Contingency:
        return categories.cross(*self.levels)

    @cached_property
    def numbers(self) -> tuple[Numbers, Numbers]:
        assert self.train.numbers
        assert self.test.numbers
        return on_one_scale(self.train.numbers, self.test.numbers)

    @cached_property
    def normality(self) -> list[Normality]:
        sides = filter(None, (self.train.numbers, self.test.numbers))
        return [assess_normality(side, self.policy.normality_test) for side in sides]

    @cached_property
    def slack(self) -> float:
        """How far a value may move unnoticed."""
        return min(shape.negligible_move(side.bins, side.origin) for side in self.numbers)

    @cached_property
    def gap(self) -> Estimate:
        """The largest gap between the two distribution functions."""
        return shape.kolmogorov_smirnov(self.numbers[0].bins, self.numbers[1].bins)


@dataclass(frozen=True)
class Sample:
    """Whole rows of each side that the engine has. Text comes as codes, and NaN is missing."""

    by_side: dict[Side, dict[Field, Floats]]
    """A side has only the fields that its source has."""
    note: str
    """To end a message with, if it is not all the rows."""

    def columns(self, side: Side, names: Sequence[Field]) -> Floats:
        """Rows by columns."""
        return np.array([self.by_side[side][name] for name in names]).T


@dataclass(frozen=True)
class TablePair(_Subject):
    """Both profiles, and the engine that still has the rows of test and, unless it is a baseline, of
    train.
    """

    train: TableProfile
    test: TableProfile
    columns: dict[str, ColumnPair]
    policy: Policy
    engine: "Engine"
    has_train_rows: bool
    all_names: list[str]
    """Of every column in either source, checked or not."""
    is_first_run: bool = False
    """There is no baseline yet, so `train` is empty."""
    timeline: Timeline | None = None
    train_details: Mapping[str, Any] = field(default_factory=dict)
    """Of the baseline's run."""

    def summary(self, request: Request[Summary]) -> Summary:
        return self.engine.summarise([request])[request]

    @property
    def threads(self) -> int:
        """How many are worth measuring these tables with."""
        return threads_for(max(self.train.rows, self.test.rows))

    @cached_property
    def compared(self) -> dict[str, ColumnPair]:
        return {name: column for name, column in self.columns.items() if not column.why_not_compared}

    @cached_property
    def features(self) -> list[str]:
        return sorted(self.compared.keys() - {self.policy.target})

    @cached_property
    def content(self) -> list[str]:
        """The columns that say something of a row, and so would be the same in a copy of it."""
        usable = (each for each in self.columns.values() if each.why_not_compared in (None, "no_baseline"))
        return [each.name for each in usable if each.kind.compared_as and each.counts[1]]

    @cached_property
    def distinctive(self) -> list[str]:
        """`content`, less columns that lost their variety in test, and so make rows look like copies."""

        def has_collapsed(column: ColumnPair) -> bool:
            before, now = map(collision_chance, (column.train, column.test))
            return bool(column.train.rows) and now > 1.5 * before + 0.02 + 1 / column.test.rows

        return [name for name in self.content if not has_collapsed(self.columns[name])] or self.content

    @cached_property
    def matchable(self) -> list[str]:
        """`content`, and the other columns that rows can be matched on, such as identifiers and times."""
        usable = (each for each in self.columns.values() if each.obstacle in (None, "no_baseline"))
        return self.content + [
            each.name for each in usable if not each.kind.compared_as and each.kind.stands_for != "other"
        ]

    def is_text(self, name: str) -> bool:
        if name == self.group or not (column := self.columns[name]).kind.compared_as:
            return True
        return (
            column.kind.needs_levels or (column.train if column.train.rows else column.test).numbers is None
        )

    @cached_property
    def group(self) -> str | None:
        """The column whose rows are not independent of each other."""
        return choose_group(self.policy, self.train, self.test, {n: c.kind for n, c in self.columns.items()})

    @cached_property
    def described(self) -> list[str]:
        """The columns that the sample has even without train's rows, so that a baseline can keep more."""
        target = self.policy.target
        features = sorted(name for name in self.content if name != target)[:MAX_PAIRWISE_FEATURES]
        return features + [name for name in self.content if name == target]

    @cached_property
    def grouped(self) -> list[str]:
        """The group column, and those whose intraclass correlation within a group is taken."""
        others = (name for name in self.matchable if not self.columns[name].kind.compared_as)
        return [self.group, *self.described, *others] if self.group else []

    @cached_property
    def covered(self) -> list[str]:
        """The features that are looked at together."""
        return self.features[:MAX_PAIRWISE_FEATURES] if self.has_train_rows else []

    @cached_property
    def inputs(self) -> list[str]:
        """Those of `covered` that are numeric or boolean."""
        return [name for name in self.covered if not self.is_text(name)]

    @cached_property
    def target(self) -> ColumnPair | None:
        """The policy's target, if train has values of it to learn from. Test need not."""
        column = self.columns.get(self.policy.target or "")
        is_usable = column and column.why_not_compared in (None, "target_not_in_test")
        return column if column and is_usable and column.kind.compared_as else None

    @property
    def sampled(self) -> list[Field]:
        """All that `sample` holds. Drawing costs a pass over every row, so add here what a measure needs."""
        times = [self.timeline.seconds] if self.timeline else []
        return [
            *self.covered,
            *self.described,
            *self.grouped,
            *([self.target.name] if self.target else []),
            *times,
        ]

    @cached_property
    def sample(self) -> Sample:
        profiles: dict[Side, TableProfile] = {"train": self.train} if self.has_train_rows else {}
        profiles["test"] = self.test
        requests = {}
        for side, profile in profiles.items():
            fields = [
                name
                for name in dict.fromkeys(self.sampled)
                if (name.column if isinstance(name, DerivedColumn) else name) in profile.columns
            ]
            as_codes = [name for name in fields if isinstance(name, str) and self.is_text(name)]
            requests[side] = SampleOf(side, fields, as_codes)
        found = self.engine.summarise(requests.values())
        is_partial = any(len(found[each]) < profiles[side].rows for side, each in requests.items())
        return Sample(
            {side: dict(zip(each.columns, found[each].T, strict=True)) for side, each in requests.items()},
            " (on a sample)" if is_partial else "",
        )

    def sample_times(self, side: Side) -> Floats:
        """Of each row in the sample, in seconds since 1970. For a run that has a timeline."""
        assert self.timeline
        seconds = self.timeline.seconds
        numbers = self.summary(ProfileOf(side, [seconds]))[seconds].numbers
        return self.sample.by_side[side][seconds] + (numbers.origin if numbers else 0)

    @cached_property
    def sample_periods(self) -> Floats:
        """The number of the period that each of train's rows in the sample lies in, or NaN."""
        assert self.timeline
        times = self.sample_times("train")
        return np.where(
            np.isnan(times),
            np.nan,
            periods_of(np.nan_to_num(times).astype(np.int64), self.timeline.unit),
        )
