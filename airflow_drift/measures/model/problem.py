"""What sort of predictions a table holds, and which class is the positive one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.core.options import ModelColumns
from airflow_drift.errors import UsageError
from airflow_drift.measures.kinds.contents import has_values, non_numbers
from airflow_drift.measures.model.performance import rows_by_class
from airflow_drift.policy.model import ModelRules
from airflow_drift.profiles.tables import ColumnProfile, TableProfile, level_name
from airflow_drift.stats.predictions import Group

Outputs: TypeAlias = Literal["scores", "classes", "numbers", "ranks"]
"""Ranks are scores that order rows whose labels are grades. Only the user's own metrics judge them."""

MAX_CLASSES = 1000
_FEW_CLASSES = 20
_OF_TWO_CLASSES = {"precision", "recall", "f1", "specificity", "tp", "fp", "fn", "tn"}
_EVIDENT = {
    "1": ("0", "-1"),
    "1.0": ("0.0", "-1.0"),
    "true": ("false",),
    "t": ("f",),
    "yes": ("no",),
    "y": ("n",),
}
"""Positive labels that need no naming, with their opposites."""


def outputs_of(columns: ModelColumns, sides: list[TableProfile], has_own_metrics: bool) -> Outputs:
    labels = [side.columns[columns.label] for side in sides if columns.label in side.columns]
    outputs = [side.columns[columns.output] for side in sides]
    if unread := next((column for column in labels + outputs if column.type == "other"), None):
        raise UsageError(
            f"Labels and predictions cannot be {unread.type_name}. Cast them to text or numbers in a query."
        )
    kind = _of_score(columns, labels, has_own_metrics) if columns.score else _infer(columns, labels, outputs)
    numeric = {"scores": [columns.output, columns.champion], "classes": []}.get(
        kind, [columns.label, columns.output, columns.champion]
    )
    for side in sides:
        for name in filter(None, numeric):
            if name in side.columns and (rows := non_numbers(side.columns[name])):
                raise UsageError(
                    f"Column {name!r} must hold numbers, but {formatting.plural(rows, 'value')} of it "
                    "cannot be read as one. Cast it in a query; if it holds classes, name it as `prediction`."
                )
    if kind in ("scores", "classes") and any(
        c.distinct > MAX_CLASSES for c in (labels if kind == "scores" else labels + outputs)
    ):
        raise UsageError(
            f"There are over {MAX_CLASSES:,} classes, the limit. Check that `label` is the right column; "
            "for a regression, name `prediction` and set `problem` to regression."
        )
    return kind


def _of_score(columns: ModelColumns, labels: list[ColumnProfile], has_own_metrics: bool) -> Outputs:
    if columns.problem == "ranking" and not has_own_metrics:
        raise UsageError(
            "A ranking has no built-in metric. Name a @metric of your own in the policy's `measures`."
        )
    are_grades = not any(map(non_numbers, labels)) and any(
        c.numbers and len(c.numbers.bins.counts) > 2 for c in labels
    )
    is_evident = has_own_metrics and are_grades and not columns.estimate
    return "ranks" if columns.problem == "ranking" or (is_evident and not columns.problem) else "scores"


def _infer(columns: ModelColumns, labels: list[ColumnProfile], outputs: list[ColumnProfile]) -> Outputs:
    if columns.problem:
        return "numbers" if columns.problem == "regression" else "classes"
    if any(map(non_numbers, labels)) or not any(map(has_values, labels)):
        return "classes"
    classes = max(label.distinct for label in labels)
    if all(map(_is_whole, labels + outputs)) or _are_codes(labels, outputs):
        if classes <= _FEW_CLASSES:
            return "classes"
        raise UsageError(
            f"Labels and predictions are whole numbers or codes with over {_FEW_CLASSES} values, "
            "which may be classes or amounts. Set `problem` to classification or regression."
        )
    if classes <= 2 and all(map(_is_whole, labels)):
        raise UsageError(
            f"{columns.label!r} has at most two values but {columns.output!r} has fractions. "
            "Name it as `score`, or set `problem` to regression."
        )
    return "numbers"


def _are_codes(labels: list[ColumnProfile], outputs: list[ColumnProfile]) -> bool:
    """Whether both are text, and predictions are spelt as the few labels are, such as "1.10"."""
    if any(column.type != "text" for column in labels + outputs):
        return False
    actual, called = (
        sum((Counter(column.levels.counts) for column in columns if column.levels), Counter[str]())
        for columns in (labels, outputs)
    )
    matching = sum(rows for name, rows in called.items() if name in actual)
    is_few = len(actual) <= max(_FEW_CLASSES, min(actual.total() / 5, MAX_CLASSES))
    return is_few and (matching >= 0.9 * called.total() or len({*actual, *called}) <= len(actual) + 1)


def _is_whole(column: ColumnProfile) -> bool:
    return column.numbers is None or bool(
        np.all(np.floor(column.numbers.bins.low) == column.numbers.bins.low)
    )


def limits_averages(rules: ModelRules) -> bool:
    return any(name.startswith(("macro_", "weighted_")) for name in rules.metrics)


def classes_of(
    counts: Sequence[Mapping[Group, int]], columns: ModelColumns, rules: ModelRules
) -> tuple[dict[str, str], str | None]:
    """Each class with the name that it may be shown by, and the positive one if there are two.

    `counts` are each side's, by the label and any predicted class.
    """
    rows = rows_by_class(counts)
    labels, called = ({group[index] for side in counts for group in side} - {None, ""} for index in (0, -1))
    if min(len(labels), len(called)) > 1 and not labels & called:
        raise UsageError(
            f"{columns.label!r} and {columns.output!r} have no class in common. "
            "Spell the classes alike in both."
        )
    # A policy that is written for many classes says that a batch with two of them lacks the others.
    is_for_many = (rules.classes or limits_averages(rules)) and not _OF_TWO_CLASSES & rules.metrics.keys()
    is_binary = columns.score or columns.positive is not None or (len(rows) <= 2 and not is_for_many)
    shown = {
        name: name if rows[name] >= MIN_NAMED_ROWS or name in rules.classes else f"(rare class {index})"
        for index, name in enumerate(sorted(rows), 1)
    }
    return shown, _positive_class(rows, columns.positive) if is_binary else None


def _positive_class(sizes: Counter[str], given: str | float | None) -> str:
    """Of at most two classes. It is never guessed."""
    shown = formatting.listing([formatting.level(name, rows) for name, rows in sorted(sizes.items())])
    if len(sizes) > 2:
        raise UsageError(
            f"A `score` or a `positive` class needs two classes, but there are {len(sizes):,}: "
            f"{shown}. For more, name the predicted class as `prediction`."
        )
    if given is not None:
        name = level_name(given)
        spellings = (name, {"true": "1", "false": "0"}.get(name.lower(), name))
        if (known := next((each for each in spellings if each in sizes), None)) or len(sizes) < 2:
            return known or name
        raise UsageError(f"`positive` is {name!r}, but the classes are {shown}. Name one of them.")
    folded = {name.lower(): name for name in sizes}
    for positive, opposites in _EVIDENT.items():
        others = folded.keys() - {positive}
        if len(folded) == len(sizes) and len(others) <= 1 and others <= set(opposites):
            return folded.get(positive, positive)
    raise UsageError(
        f"It is not evident which of the classes {shown} is the positive one. Name it as `positive`."
    )
