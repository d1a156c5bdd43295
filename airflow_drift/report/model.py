"""A model run's ROC curves and confusion matrices, cut to a size that can be read."""

from dataclasses import dataclass

import numpy as np

from airflow_drift.core.findings import Run
from airflow_drift.report.distributions import Chart

MAX_CLASSES = 12


@dataclass(frozen=True)
class Confusion:
    """Rows are the actual classes and columns the predicted ones."""

    side: str
    classes: list[str]
    counts: list[list[int]]
    merged: int
    """How many of the smallest classes share a last row and column."""


def roc_chart(run: Run) -> Chart | None:
    sides = {
        side: np.column_stack([curve["fpr"], curve["tpr"]]).round(4).tolist()
        for side, curve in run.details.get("roc", {}).items()
    }
    return {"type": "roc", "sides": sides} if sides else None


def confusion_tables(run: Run) -> list[Confusion]:
    matrices = run.details.get("confusion", {})
    return [_confusion(side, **matrices[side]) for side in ("train", "test") if side in matrices]


def _confusion(side: str, classes: list[str], counts: list[list[int]]) -> Confusion:
    if len(classes) <= MAX_CLASSES:
        return Confusion(side, classes, counts, merged=0)
    matrix = np.array(counts)
    kept = np.sort(np.argsort(-matrix.sum(axis=1), kind="stable")[: MAX_CLASSES - 1])
    place = np.full(len(classes), len(kept))
    place[kept] = np.arange(len(kept))
    small = np.zeros((MAX_CLASSES, MAX_CLASSES), dtype=int)
    np.add.at(small, (place[:, None], place[None, :]), matrix)
    names = [classes[index] for index in kept]
    return Confusion(side, [*names, "others"], small.tolist(), merged=len(classes) - len(kept))
