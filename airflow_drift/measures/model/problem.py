"""What sort of predictions a table holds, and which class is the positive one."""

from collections import Counter
from typing import Literal, TypeAlias

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.options import ModelColumns
from airflow_drift.errors import UsageError
from airflow_drift.measures.kinds.contents import has_values, non_numbers
from airflow_drift.profiles.tables import ColumnProfile, TableProfile, level_name

Outputs: TypeAlias = Literal["scores", "classes", "numbers"]

MAX_CLASSES = 1000
_FEW_CLASSES = 20
_EVIDENT = {
    "1": ("0", "-1"),
    "1.0": ("0.0", "-1.0"),
    "true": ("false",),
    "t": ("f",),
    "yes": ("no",),
    "y": ("n",),
}
"""Positive labels that need no naming, with their opposites."""


def outputs_of(columns: ModelColumns, sides: list[TableProfile]) -> Outputs:
    labels = [side.columns[columns.label] for side in sides]
    outputs = [side.columns[columns.output] for side in sides]
    if unread := next((column for column in labels + outputs if column.type == "other"), None):
        raise UsageError(
            f"Labels and predictions cannot be {unread.type_name}. Cast them to text or numbers in a query."
        )
    kind = "scores" if columns.score else _infer(columns, labels, outputs)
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
    if kind != "numbers" and any(
        c.distinct > MAX_CLASSES for c in (labels if kind == "scores" else labels + outputs)
    ):
        raise UsageError(
            f"There are over {MAX_CLASSES:,} classes, the limit. Check that `label` is the right column; "
            "for a regression, name `prediction` and set `problem` to regression."
        )
    return kind


def _infer(columns: ModelColumns, labels: list[ColumnProfile], outputs: list[ColumnProfile]) -> Outputs:
    if columns.problem:
        return "numbers" if columns.problem == "regression" else "classes"
    if any(map(non_numbers, labels)) or not any(map(has_values, labels)):
        return "classes"
    classes = max(label.distinct for label in labels)
    if all(map(_is_whole, labels + outputs)):
        if classes <= _FEW_CLASSES:
            return "classes"
        raise UsageError(
            f"Labels and predictions are whole numbers with over {_FEW_CLASSES} values, which may be "
            "classes or amounts. Set `problem` to classification or regression."
        )
    if classes <= 2 and all(map(_is_whole, labels)):
        raise UsageError(
            f"{columns.label!r} has at most two values but {columns.output!r} has fractions. "
            "Name it as `score`, or set `problem` to regression."
        )
    return "numbers"


def _is_whole(column: ColumnProfile) -> bool:
    return column.numbers is None or bool(
        np.all(np.floor(column.numbers.bins.low) == column.numbers.bins.low)
    )


def positive_class(rows_by_class: Counter[str], given: str | float | None) -> str:
    """Of at most two classes. It is never guessed."""
    shown = formatting.listing([formatting.level(name, rows) for name, rows in sorted(rows_by_class.items())])
    if len(rows_by_class) > 2:
        raise UsageError(
            f"A `score` or a `positive` class needs two classes, but there are {len(rows_by_class):,}: "
            f"{shown}. For more, name the predicted class as `prediction`."
        )
    if given is not None:
        name = level_name(given)
        spellings = (name, {"true": "1", "false": "0"}.get(name.lower(), name))
        if (known := next((each for each in spellings if each in rows_by_class), None)) or len(
            rows_by_class
        ) < 2:
            return known or name
        raise UsageError(f"`positive` is {name!r}, but the classes are {shown}. Name one of them.")
    folded = {name.lower(): name for name in rows_by_class}
    for positive, opposites in _EVIDENT.items():
        others = folded.keys() - {positive}
        if len(folded) == len(rows_by_class) and len(others) <= 1 and others <= set(opposites):
            return folded.get(positive, positive)
    raise UsageError(
        f"It is not evident which of the classes {shown} is the positive one. Name it as `positive`."
    )
