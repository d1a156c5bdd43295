"""The challenger and the champion on the rows that both predict: overall, or in each segment."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import harmonic_mean
from typing import TypeAlias

import numpy as np

from airflow_drift.errors import UsageError
from airflow_drift.measures.model import performance
from airflow_drift.measures.model.evaluation import Evaluation
from airflow_drift.measures.model.performance import ClassScores, Performance, by_segment, split_scores
from airflow_drift.profiles.requests import CountsOf, ErrorsOf, ScoresOf
from airflow_drift.stats import paired, ranking
from airflow_drift.stats.distributions import Counts, Floats
from airflow_drift.stats.predictions import Errors, Group

Variance: TypeAlias = Callable[[str, str | None], float]
"""Of challenger minus champion, from a metric's name and perhaps a class."""


@dataclass(frozen=True)
class PairedComparison:
    challenger: Performance
    champion: Performance
    variance: Variance
    is_sampled: bool = False

    def evidence(self, metric: str) -> float:
        """How many rows the variance is worth. Most metrics of classes hang on the rarest."""
        confusion = self.challenger.confusion
        if confusion is None or metric in ("loss", "accuracy"):
            return self.challenger.rows
        sizes = confusion.sum(axis=1)
        return float(harmonic_mean((sizes if len(sizes) == 2 else sizes[sizes > 0]).tolist())) / 2


def comparisons(model: Evaluation, by: tuple[str, ...]) -> dict[Group, PairedComparison]:
    columns = model.columns
    label, output, champion = columns.label, columns.output, columns.champion or ""
    if model.outputs == "ranks":
        return {}
    if model.outputs == "numbers":
        errors = model.summary(ErrorsOf("test", label, output, by, champion))
        return {group: _of_errors(found) for group, found in errors.items()}
    if model.outputs == "classes":
        counts = by_segment(model.summary(CountsOf("test", [*by, label, output, champion])), len(by))
        if not by:
            _require_classes(model, counts.get((), {}))
        return {group: _of_classes(model, found) for group, found in counts.items()}
    first, second = (
        by_segment(model.summary(ScoresOf("test", own, [*by, label], columns.cutoff, other)), len(by))
        for own, other in ((output, champion), (champion, output))
    )
    split = partial(split_scores, positive=model.positive or "")
    return {group: _of_scores(model, split(first[group]), split(second[group])) for group in first}


def _of_errors(errors: Errors) -> PairedComparison:
    assert errors.champion
    variances, champion = paired.of_errors(errors), replace(errors, losses=errors.champion)
    return PairedComparison(
        performance.of_errors(errors), performance.of_errors(champion), lambda name, _: variances[name]
    )


def _require_classes(model: Evaluation, counts: Mapping[Group, int]) -> None:
    """Other values would count as the champion's mistakes, and let any challenger win.

    A champion that uses the challenger's classes, and seldom another, has named one that the batch lacks.
    """
    unknown = sum(rows for (_, _, called), rows in counts.items() if called not in model.classes)
    own, its = ({cell[index] for cell in counts} for index in (1, 2))
    if unknown > sum(counts.values()) * (0.2 if own <= its else 0.01):
        raise UsageError(
            f"The champion {model.columns.champion!r} predicts something other than a class in {unknown:,} "
            "rows. It must hold classes, spelt as the label spells them."
        )


def _of_classes(model: Evaluation, counts: Mapping[Group, int]) -> PairedComparison:
    index, other = model.class_index, max(len(model.classes), 2)
    cells = np.array([[index.get(name or "", other) for name in cell] for cell in counts]).T
    # A class that the champion alone knows is a mistake, as any wrong class is.
    cells[2] = np.where(cells[2] == other, (cells[0] + 1) % other, cells[2])
    rows = np.array(list(counts.values()), dtype=float)
    challenger, champion = (model.of_calls(cells[0], called, rows) for called in cells[1:])
    return PairedComparison(challenger, champion, _of_decisions(cells, rows, challenger))


def _of_decisions(cells: Counts, rows: Floats, challenger: Performance) -> Variance:
    classes = list(challenger.by_class)

    @cache
    def draws(are_by_class: bool) -> list[dict[str, Floats]]:
        distinct, _, sizes = paired.collapse(cells, rows)
        return [
            tally.by_class()
            if are_by_class
            else tally.averages() | (tally.overall() if classes else tally.binary())
            for tally in paired.tallies(distinct, sizes, len(classes) or 2)
        ]

    def variance(metric: str, of_class: str | None) -> float:
        if metric in ("loss", "accuracy"):
            return paired.of_mean(np.subtract(*(cells[1:] == cells[0]) * 1.0), rows)
        first, second = (values[metric] for values in draws(of_class is not None))
        return paired.variance_of((first - second)[..., classes.index(of_class) if of_class else slice(None)])

    return variance


def _of_scores(model: Evaluation, own: ClassScores, other: ClassScores) -> PairedComparison:
    samples = [
        (at, each.pairs, each.bins.total) for at, each in enumerate(own) if each and each.pairs is not None
    ]
    label = np.concatenate([np.full(len(pairs), at) for at, pairs, _ in samples])
    rows = np.concatenate([np.full(len(pairs), total / len(pairs)) for _, pairs, total in samples])
    # Engines give a sample's rows in orders of their own.
    scores = np.concatenate([pairs[np.lexsort(pairs.T)] for _, pairs, _ in samples]).T
    challenger, champion = (performance.of_scores(each, model.needs_averages) for each in (own, other))
    of_decisions = _of_decisions(np.vstack([label, scores >= model.columns.cutoff]), rows, challenger)

    def variance(metric: str, _: str | None) -> float:
        if metric == "roc_auc":
            (a, b), (c, d) = own, other
            return ranking.auc_difference_variance((a, b), (c, d)) if a and b and c and d else math.nan
        if metric in paired.OF_SCORES:
            return paired.OF_SCORES[metric](label, scores, rows)
        return of_decisions(metric, None)

    return PairedComparison(challenger, champion, variance, is_sampled=len(label) < challenger.rows)
