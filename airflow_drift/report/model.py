"""What is particular to a model run's report: its curves, confusion matrices and table of metrics."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.findings import RUN_ERROR, Finding, Run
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


def model_charts(run: Run) -> list[Chart]:
    def sides(name: str, *axes: str) -> dict[str, list[list[float]]]:
        return {
            side: np.column_stack([curve[axis] for axis in axes]).round(4).tolist()
            for side, curve in run.details.get(name, {}).items()
        }

    charts: list[Chart] = [
        {"type": "roc", "sides": sides("roc", "fpr", "tpr")},
        {
            "type": "calibration",
            "title": "Calibration",
            "sides": sides("calibration", "score", "positive", "rows"),
        },
    ]
    return [chart for chart in charts if chart["sides"]]


def metric_tables(findings: Iterable[Finding]) -> Iterator[list[list[str]]]:
    """As text: the metrics, then the comparisons with the champion."""
    metrics = [["metric", "train", "test", "95% interval", "status", "note"]]
    versus = [
        ["against the champion", "champion", "challenger", "difference", "95% interval", "status", "note"]
    ]
    for each in findings:
        of_class = "" if each.feature is None else f" ({each.feature})"
        before, after, value = (
            "" if v is None else formatting.number(v) for v in (each.train_value, each.test_value, each.value)
        )
        interval = "" if None in (each.ci_low, each.ci_high) else f"{each.ci_low:.3f} to {each.ci_high:.3f}"
        status = [each.status, each.reason or ""]
        if (name := each.measure.removesuffix("_vs_champion")) != each.measure:
            versus.append([name + of_class, before, before and after, value or "NULL", interval, *status])
        elif each.measure != RUN_ERROR:
            if before and after and (name == "fit" or name.endswith("_drop")):
                interval = f"gap {value} ({interval})" if interval else f"gap {value}"
            metrics.append([name + of_class, before, after or "NULL", interval, *status])
    return (table for table in (metrics, versus) if len(table) > 1)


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
