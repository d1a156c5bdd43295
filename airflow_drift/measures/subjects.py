"""What the drift check gives a measure: one column on both sides, or both tables."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, TypeVar, cast

from airflow_drift.core.registry import Kind
from airflow_drift.measures.kinds.contents import levels_of, non_numbers
from airflow_drift.policy import FeatureRules, Policy
from airflow_drift.profiles.requests import Request, SampleOf
from airflow_drift.profiles.tables import ColumnProfile, Side, TableProfile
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
    names: list[str]
    by_side: dict[Side, Floats]
    note: str
    """To end a message with, if it is not all the rows."""

    def columns(self, side: Side, names: list[str]) -> Floats:
        return self.by_side[side][:, [self.names.index(name) for name in names]]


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

    def summary(self, request: Request[Summary]) -> Summary:
        return self.engine.summarise([request])[request]

    @cached_property
    def compared(self) -> dict[str, ColumnPair]:
        return {name: column for name, column in self.columns.items() if not column.why_not_compared}

    @cached_property
    def features(self) -> list[str]:
        return sorted(self.compared.keys() - {self.policy.target})

    def is_text(self, name: str) -> bool:
        return self.columns[name].kind.name == "categorical" or self.columns[name].train.numbers is None

    def sample(self, names: list[str]) -> Sample:
        """Of each side that has all these columns. Those that are text come as codes."""
        profiles: dict[Side, TableProfile] = {"train": self.train, "test": self.test}
        requests = {
            side: SampleOf(side, names, [name for name in names if self.is_text(name)])
            for side, profile in profiles.items()
            if profile.columns.keys() >= set(names)
        }
        summaries = self.engine.summarise(requests.values())
        by_side = {side: summaries[request] for side, request in requests.items()}
        is_partial = any(len(rows) < profiles[side].rows for side, rows in by_side.items())
        return Sample(names, by_side, " (on a sample)" if is_partial else "")

    @cached_property
    def inputs(self) -> list[str]:
        """The numeric and boolean features that pairwise measures cover."""
        covered = self.features[:MAX_PAIRWISE_FEATURES] if self.has_train_rows else []
        return [name for name in covered if not self.is_text(name)]

    @cached_property
    def numeric_sample(self) -> Sample:
        """Of `inputs`, and of the target if it is numeric."""
        target = self.compared.get(self.policy.target or "")
        is_numeric = target and target.kind.compared_as == "numeric"
        return self.sample([*self.inputs, *([target.name] if target and is_numeric else [])])
