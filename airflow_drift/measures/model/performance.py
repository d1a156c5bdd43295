"""A model's metrics on each side and in each segment, from an engine's counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

import numpy as np

from airflow_drift.stats import metrics, ranking, unlabelled
from airflow_drift.stats.distributions import Counts
from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.metrics import Tally
from airflow_drift.stats.predictions import Errors, Group, Moments, Scores

T = TypeVar("T")
ClassScores: TypeAlias = tuple[Scores | None, Scores | None]
"""Of the negative rows and of the positive ones."""


@dataclass(frozen=True, eq=False)
class Performance:
    """How the model does on one set of rows."""

    rows: int
    metrics: dict[str, Estimate]
    skill: str | None
    """The metric that says whether the model learnt anything, if there is one."""
    chance: float
    """What that metric is for a model that did not."""
    is_graded: bool = False
    confusion: Counts | None = None
    by_class: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    scores: ClassScores | None = None
    label: Moments | None = None
    is_estimated: bool = False

    def of_class(self, name: str | None) -> dict[str, Estimate]:
        """One class's metrics, or with None those of all."""
        return self.metrics if name is None else self.by_class[name]


def by_segment(groups: Mapping[Group, T], depth: int) -> dict[Group, dict[Group, T]]:
    """Split each key after its first `depth` parts, leaving out groups with a missing label or output."""
    parts: dict[Group, dict[Group, T]] = defaultdict(dict)
    for group, summary in groups.items():
        if all(group[depth:]):  # An empty string is how a missing class comes out of a CSV file.
            parts[group[:depth]][group[depth:]] = summary
    return parts


def rows_by_class(counts: Iterable[Mapping[Group, int]]) -> Counter[str]:
    """For each class, the most rows that have it in one column of one side."""
    most: Counter[str] = Counter()
    for side in counts:
        columns: dict[int, Counter[str]] = defaultdict(Counter)
        for group, rows in side.items():
            for index, name in enumerate(group):
                if name:
                    columns[index][name] += rows
        for column in columns.values():
            most |= column
    return most


def split_scores(by_label: Mapping[Group, Scores], positive: str) -> ClassScores:
    negative = next((scores for (label,), scores in by_label.items() if label != positive), None)
    return negative, by_label.get((positive,))


def of_scores(scores: ClassScores, with_averages: bool) -> Performance:
    negative, positive = scores
    confusion = np.array(
        [[s.bins.total - s.at_or_over_cutoff, s.at_or_over_cutoff] if s else [0, 0] for s in scores],
        dtype=np.int64,
    )
    ranked = dict.fromkeys(("roc_auc", "average_precision"), Estimate(None, reason=metrics.ONE_CLASS))
    is_graded = True
    if negative and positive:
        ranked = {
            "roc_auc": ranking.roc_auc(negative.bins, positive.bins),
            "average_precision": ranking.average_precision(negative.bins, positive.bins),
        }
        is_graded = len({*negative.bins.low[:3], *positive.bins.low[:3]}) > 2
    found = ranked | _binary(Tally.of(confusion), with_averages) | metrics.probability_metrics(*scores)
    return Performance(int(confusion.sum()), found, "roc_auc", 0.5, is_graded, confusion, scores=scores)


def of_unlabelled(scores: Scores, known: ClassScores) -> Performance:
    """`known` are labelled rows, which show what a score means."""
    negative, positive = known
    found = dict.fromkeys(unlabelled.ESTIMATED, Estimate(None, reason="train_lacks_a_class"))
    if negative and positive:
        found = unlabelled.estimate_metrics(negative, positive, scores)
    return Performance(scores.bins.total, found, "roc_auc", 0.5, is_graded=True, is_estimated=True)


def of_confusion(confusion: Counts, classes: Sequence[str], with_averages: bool) -> Performance:
    """`classes` are the names that they may be shown by. With none there are two, the negative first."""
    tally, rows = Tally.of(confusion), int(confusion.sum())
    found = metrics.multiclass_metrics(tally) if classes else _binary(tally, with_averages)
    found["loss"] = Estimate((rows - int(confusion.trace())) / rows)
    by_class = dict(zip(classes, metrics.class_metrics(tally), strict=True)) if classes else {}
    chance = 1 / max(int(confusion.any(axis=1).sum()), 2)
    return Performance(rows, found, "balanced_accuracy", chance, False, confusion, by_class)


def _binary(tally: Tally, with_averages: bool) -> dict[str, Estimate]:
    return (metrics.multiclass_metrics(tally) if with_averages else {}) | metrics.binary_metrics(tally)


def of_errors(errors: Errors) -> Performance:
    return Performance(errors.rows, metrics.regression_metrics(errors), "r2", 0.0, label=errors.label)
