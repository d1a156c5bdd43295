"""A model's metrics on each side and in each segment, from an engine's counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

import numpy as np

from airflow_drift.stats import metrics, ranking
from airflow_drift.stats.distributions import Counts
from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.predictions import Errors, Group, Moments, Scores

T = TypeVar("T")
ClassScores: TypeAlias = tuple[Scores | None, Scores | None]
"""Of the negative rows and of the positive ones."""


@dataclass(frozen=True, eq=False)
class Performance:
    """How the model does on one set of rows."""

    rows: int
    metrics: dict[str, Estimate]
    skill: str
    """The metric that says whether the model learnt anything."""
    chance: float
    """What that metric is for a model that did not."""
    is_graded: bool = False
    confusion: Counts | None = None
    by_class: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    roc: dict[str, list[float]] | None = None
    label: Moments | None = None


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


def of_scores(scores: ClassScores) -> Performance:
    negative, positive = scores
    confusion = np.array(
        [[s.bins.total - s.at_or_over_cutoff, s.at_or_over_cutoff] if s else [0, 0] for s in scores],
        dtype=np.int64,
    )
    ranked = dict.fromkeys(("roc_auc", "average_precision"), Estimate(None, reason=metrics.ONE_CLASS))
    roc, is_graded = None, True
    if negative and positive:
        ranked = {
            "roc_auc": ranking.roc_auc(negative.bins, positive.bins),
            "average_precision": ranking.average_precision(negative.bins, positive.bins),
        }
        roc = ranking.roc_curve(negative.bins, positive.bins)
        is_graded = len({*negative.bins.low[:3], *positive.bins.low[:3]}) > 2
    found = ranked | metrics.binary_metrics(confusion) | metrics.probability_metrics(negative, positive)
    return Performance(int(confusion.sum()), found, "roc_auc", 0.5, is_graded, confusion, roc=roc)


def of_classes(counts: Mapping[Group, int], classes: Mapping[str, str], positive: str | None) -> Performance:
    """`classes` maps each class to the name that it may be shown by; with a `positive`, there are two."""
    index = {name: int(name == positive) if positive is not None else at for at, name in enumerate(classes)}
    confusion = np.zeros((2, 2) if positive is not None else (len(classes), len(classes)), dtype=np.int64)
    for (actual, called), rows in counts.items():
        confusion[index[actual or ""], index[called or ""]] += rows
    chance = 1 / max(int(confusion.any(axis=1).sum()), 2)
    if positive is not None:
        found, by_class = metrics.binary_metrics(confusion), {}
    else:
        found = metrics.multiclass_metrics(confusion)
        by_class = {shown: metrics.class_metrics(confusion, index[name]) for name, shown in classes.items()}
    return Performance(int(confusion.sum()), found, "balanced_accuracy", chance, False, confusion, by_class)


def of_errors(errors: Errors) -> Performance:
    return Performance(errors.rows, metrics.regression_metrics(errors), "r2", 0.0, label=errors.label)
