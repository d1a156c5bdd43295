"""What a model check gives a measure: the predictions, and how they do on all rows and in each segment."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from airflow_drift.core.findings import Finding
from airflow_drift.core.options import ModelColumns
from airflow_drift.measures.kinds.contents import has_values
from airflow_drift.measures.model import performance
from airflow_drift.measures.model.performance import Performance, by_segment, split_scores
from airflow_drift.measures.model.problem import classes_of, limits_averages, outputs_of
from airflow_drift.measures.table.rows import segment_sizes
from airflow_drift.policy import Policy
from airflow_drift.profiles.requests import CountsOf, ErrorsOf, ProfileOf, Request, ScoresOf
from airflow_drift.profiles.tables import Side
from airflow_drift.stats.distributions import Counts, Floats
from airflow_drift.stats.predictions import Group, Scores

if TYPE_CHECKING:
    from airflow_drift.engines.contract import Engine

Summary = TypeVar("Summary")
_ROWS_TO_LEARN_FROM = 200
"""A segment with fewer labelled rows, or one class only, is estimated by what scores mean on all rows."""


@dataclass(frozen=True)
class Scored:
    """How the model does on all rows, or where the column in `by` has the value in `group`."""

    model: "Evaluation"
    train: Performance | None
    test: Performance
    by: tuple[str, ...] = ()
    group: Group = ()

    @property
    def in_segment(self) -> bool:
        return bool(self.by)


class Evaluation:
    """One model's predictions on a test side and, if there is one, a train side.

    `own_metrics` names those of the user's that these predictions can have.
    """

    def __init__(
        self,
        engine: "Engine",
        sides: list[Side],
        columns: ModelColumns,
        policy: Policy,
        own_metrics: Collection[str],
    ) -> None:
        self._engine, self.columns, self.policy, self.own_metrics = engine, columns, policy, own_metrics
        self._remembered: dict[Hashable, Any] = {}
        requests = {side: ProfileOf(side, segments=policy.segments) for side in sides}
        summaries = engine.summarise(requests.values())
        self.profiles = {side: summaries[request] for side, request in requests.items()}
        self.outputs = outputs_of(columns, list(self.profiles.values()), bool(own_metrics))
        self.classes, self.positive = self._find_classes()
        """Each class with the name that it may be shown by, and the positive one if there are two."""
        self.needs_averages = limits_averages(policy.model)
        self.whole: dict[Side, Performance] = {}
        for side in sides:  # Train comes first, as an estimate rests on it.
            if found := self.remember(Evaluation._perform, side, ()):
                self.whole[side] = found[()]

    def summary(self, request: Request[Summary]) -> Summary:
        return self._engine.summarise([request])[request]

    def remember(self, work: Callable[..., Summary], *arguments: Hashable) -> Summary:
        """``work(self, *arguments)``, done once for all the measures and segments that need it."""
        if (key := (work, *arguments)) not in self._remembered:
            self._remembered[key] = work(self, *arguments)
        return cast(Summary, self._remembered[key])

    @cached_property
    def has_champion(self) -> bool:
        name = self.columns.champion
        return name is not None and has_values(self.profiles["test"].columns[name])

    @cached_property
    def segment_count(self) -> int:
        parts = (part for by_value in self.profiles["test"].segments.values() for part in by_value.values())
        return sum(part.rows >= self.policy.min_rows for part in parts)

    @cached_property
    def class_index(self) -> dict[str, int]:
        """Each class's row in a confusion matrix."""
        positive = self.positive
        return {
            name: at if positive is None else int(name == positive) for at, name in enumerate(self.classes)
        }

    def cutoff_for(self, side: Side, name: str) -> float:
        """A single-precision score meets a cutoff rounded alike."""
        numbers, cutoff = self.profiles[side].columns[name].numbers, self.columns.cutoff
        return float(np.float32(cutoff)) if numbers and numbers.single_precision else cutoff

    def has_columns(self, side: Side, names: Iterable[str]) -> bool:
        return side in self.profiles and all(name in self.profiles[side].columns for name in names)

    def unlabelled(self, by: tuple[str, ...]) -> dict[Group, Scores]:
        return self.summary(ScoresOf("test", self.columns.output, by, self.columns.cutoff))

    def of_calls(self, actual: Counts, called: Counts, rows: Floats) -> Performance:
        """From cells of classes, by `class_index`, and the rows in each."""
        names = list(self.classes.values()) if self.positive is None else []
        confusion = np.zeros((len(names) or 2,) * 2, dtype=np.int64)
        np.add.at(confusion, (actual, called), rows.astype(np.int64))
        return performance.of_confusion(confusion, names, self.needs_averages)

    def _find_classes(self) -> tuple[dict[str, str], str | None]:
        if self.outputs not in ("scores", "classes"):
            return {}, None
        by = [self.columns.label, *([self.columns.output] if self.outputs == "classes" else [])]
        counts = [self.summary(CountsOf(side, by)) for side in self.profiles if self.has_columns(side, by)]
        return classes_of(counts, self.columns, self.policy.model)

    def _perform(self, side: Side, by: tuple[str, ...]) -> dict[Group, Performance]:
        label, output, depth = self.columns.label, self.columns.output, len(by)
        if side == "test" and self.columns.estimate:
            return {group: self._estimate(found, by, group) for group, found in self.unlabelled(by).items()}
        if self.outputs == "scores":
            scores = by_segment(
                self.summary(ScoresOf(side, output, [*by, label], self.columns.cutoff)), depth
            )
            return {
                group: performance.of_scores(split_scores(found, self.positive or ""), self.needs_averages)
                for group, found in scores.items()
            }
        if self.outputs == "classes":
            counts = by_segment(self.summary(CountsOf(side, [*by, label, output])), depth)
            return {group: self._of_counts(found) for group, found in counts.items()}
        errors = self.summary(ErrorsOf(side, label, output, by))
        if self.outputs == "ranks":
            return {group: Performance(found.rows, {}, None, 0) for group, found in errors.items()}
        return {group: performance.of_errors(found) for group, found in errors.items()}

    def _of_counts(self, counts: dict[Group, int]) -> Performance:
        actual, called = np.array([[self.class_index[name or ""] for name in cell] for cell in counts]).T
        return self.of_calls(actual, called, np.array(list(counts.values())))

    def _estimate(self, scores: Scores, by: tuple[str, ...], group: Group) -> Performance:
        known = self.remember(Evaluation._perform, "train", by).get(group)
        if not (known and known.rows >= _ROWS_TO_LEARN_FROM and all(known.scores or ())):
            known = self.whole.get("train")
        return performance.of_unlabelled(scores, (known and known.scores) or (None, None))

    def segments(self, column: str) -> Iterator[tuple[Finding, Scored | None]]:
        """Each segment's size and, if it is large enough to judge, how the model does there."""
        found = {side: self.remember(Evaluation._perform, side, (column,)) for side in self.profiles}
        rows = {side: {group[0]: part.rows for group, part in parts.items()} for side, parts in found.items()}
        for size in segment_sizes(column, rows.get("train"), rows["test"], self.policy.min_rows):
            # A model can be judged on a segment that it was not trained on.
            if (size.n_test or 0) >= self.policy.min_rows:
                group = (size.segment_value,)
                scored = Scored(
                    self, found.get("train", {}).get(group), found["test"][group], (column,), group
                )
                yield (
                    replace(size, reason=None, size=size.n_test, message=f"{size.n_test:,} rows in test"),
                    scored,
                )
            else:
                yield size, None
