"""What a model check gives a measure: the predictions, and how they do on all rows and in each segment."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from airflow_drift.core.findings import Finding
from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.core.options import ModelColumns
from airflow_drift.errors import UsageError
from airflow_drift.measures.model import performance
from airflow_drift.measures.model.performance import Performance, by_segment, split_scores
from airflow_drift.measures.model.problem import outputs_of, positive_class
from airflow_drift.measures.rows import segment_sizes
from airflow_drift.policy import Policy
from airflow_drift.profiles.requests import CountsOf, ErrorsOf, ProfileOf, Request, ScoresOf
from airflow_drift.profiles.tables import Side
from airflow_drift.stats.predictions import Group

if TYPE_CHECKING:
    from airflow_drift.engines.contract import Engine

Summary = TypeVar("Summary")


@dataclass(frozen=True)
class Scored:
    """How the model does on all rows, or in one segment."""

    train: Performance | None
    test: Performance
    in_segment: bool = False


class Evaluation:
    """One model's predictions on a test side and, if there is one, a train side."""

    def __init__(self, engine: "Engine", sides: list[Side], columns: ModelColumns, policy: Policy) -> None:
        self._engine, self.columns, self.policy = engine, columns, policy
        requests = {side: ProfileOf(side, segments=policy.segments) for side in sides}
        summaries = engine.summarise(requests.values())
        self.profiles = {side: summaries[request] for side, request in requests.items()}
        self.outputs = outputs_of(columns, list(self.profiles.values()))
        self.classes, self.positive = self._find_classes()
        self.whole = {side: found[()] for side in self.profiles if (found := self._perform(side, []))}

    def summary(self, request: Request[Summary]) -> Summary:
        return self._engine.summarise([request])[request]

    def details(self) -> dict[str, Any]:
        is_binary = self.positive is not None
        details: dict[str, Any] = {
            "problem": "regression" if self.outputs == "numbers" else "binary" if is_binary else "multiclass",
            "positive": self.positive,
            "cutoff": self.columns.cutoff if self.outputs == "scores" else None,
        }
        names = list(self.classes.values())
        if is_binary:
            negative = (shown for name, shown in self.classes.items() if name != self.positive)
            names = [next(negative, f"not {self.positive}"), self.positive or ""]
        for side, found in self.whole.items():
            if found.roc:
                details.setdefault("roc", {})[side] = found.roc
            if found.confusion is not None:
                details.setdefault("confusion", {})[side] = {
                    "classes": names,
                    "counts": found.confusion.tolist(),
                }
        return details

    def _find_classes(self) -> tuple[dict[str, str], str | None]:
        """Each class with the name that it may be shown by, and the positive one if there are two."""
        if self.outputs == "numbers":
            return {}, None
        by = [self.columns.label, *([self.columns.output] if self.outputs == "classes" else [])]
        counts = [self.summary(CountsOf(side, by)) for side in self.profiles]
        rows = performance.rows_by_class(counts)
        labels, called = (
            {group[index] for side in counts for group in side} - {None, ""} for index in (0, -1)
        )
        if min(len(labels), len(called)) > 1 and not labels & called:
            raise UsageError(
                f"{by[0]!r} and {by[-1]!r} have no class in common. Spell the classes alike in both."
            )
        is_text = any(side.columns[name].type == "text" for side in self.profiles.values() for name in by)
        shown = {
            name: f"(rare class {index})" if is_text and rows[name] < MIN_NAMED_ROWS else name
            for index, name in enumerate(sorted(rows), 1)
        }
        is_binary = self.outputs == "scores" or len(rows) <= 2 or self.columns.positive is not None
        return shown, positive_class(rows, self.columns.positive) if is_binary else None

    def _perform(self, side: Side, segment: list[str]) -> dict[Group, Performance]:
        columns, depth = self.columns, len(segment)
        if self.outputs == "numbers":
            errors = self.summary(ErrorsOf(side, columns.label, columns.output, segment))
            return {group: performance.of_errors(found) for group, found in errors.items()}
        if self.outputs == "classes":
            counts = by_segment(
                self.summary(CountsOf(side, [*segment, columns.label, columns.output])), depth
            )
            return {
                group: performance.of_classes(found, self.classes, self.positive)
                for group, found in counts.items()
            }
        scores = by_segment(
            self.summary(ScoresOf(side, columns.output, [*segment, columns.label], columns.cutoff)), depth
        )
        return {
            group: performance.of_scores(split_scores(found, self.positive or ""))
            for group, found in scores.items()
        }

    def segments(self, column: str) -> Iterator[tuple[Finding, Scored | None]]:
        """Each segment's size and, if it is large enough to judge, how the model does there."""
        found = {side: self._perform(side, [column]) for side in self.profiles}
        rows = {side: {group[0]: part.rows for group, part in parts.items()} for side, parts in found.items()}
        for size in segment_sizes(column, rows.get("train"), rows["test"], self.policy.min_rows):
            # A model can be judged on a segment that it was not trained on.
            if (size.n_test or 0) >= self.policy.min_rows:
                group = (size.segment_value,)
                scored = Scored(found.get("train", {}).get(group), found["test"][group], in_segment=True)
                yield (
                    replace(size, reason=None, size=size.n_test, message=f"{size.n_test:,} rows in test"),
                    scored,
                )
            else:
                yield size, None
