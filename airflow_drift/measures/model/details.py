"""What a model run keeps for its charts. No point of them stands for fewer than `MIN_NAMED_ROWS` rows."""

from typing import Any

import numpy as np

from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.measures.model.evaluation import Evaluation
from airflow_drift.measures.model.performance import ClassScores, Performance
from airflow_drift.stats import metrics, ranking

ASSUMPTION = (
    "These are estimates, made without the test side's labels. They assume that a score means what it meant "
    "on the train side, whose rows the model should not have learnt from. They see a change in the "
    "population, but not a change in how inputs bear on the outcome, nor a broken input."
)


def details_of(model: Evaluation) -> dict[str, Any]:
    of_classes = "multiclass" if model.positive is None else "binary"
    details: dict[str, Any] = {
        "problem": {"numbers": "regression", "ranks": "ranking"}.get(model.outputs, of_classes),
        "positive": model.positive,
        "cutoff": model.columns.cutoff if model.outputs == "scores" else None,
    }
    if model.columns.estimate:
        details["assumption"] = ASSUMPTION
    for side, found in model.whole.items():
        for name, chart in _charts(model, found).items():
            details.setdefault(name, {})[side] = chart
    return details


def _charts(model: Evaluation, found: Performance) -> dict[str, Any]:
    charts: dict[str, Any] = {}
    if found.confusion is not None:
        charts["confusion"] = {"classes": _class_names(model), "counts": found.confusion.tolist()}
    if found.scores and found.rows >= MIN_NAMED_ROWS:
        negative, positive = found.scores
        if negative and positive:
            charts["roc"] = ranking.roc_curve(negative.bins, positive.bins, MIN_NAMED_ROWS)
        if metrics.are_probabilities(negative, positive):
            charts["calibration"] = _calibration(found.scores)
    return charts


def _class_names(model: Evaluation) -> list[str]:
    if model.positive is None:
        return list(model.classes.values())
    named = (name for name, shown in model.classes.items() if model.positive != name == shown)
    return [next(named, f"not {model.positive}"), model.positive]


def _calibration(scores: ClassScores) -> dict[str, list[float]]:
    """Each bin's rows, mean score and share of positives. Small bins join their neighbours."""
    bins = metrics.calibration_bins(*scores)
    rows, promised, kept = np.add.reduceat(bins, ranking.run_starts(bins[0], MIN_NAMED_ROWS), axis=1)
    # Unrounded, the sums would give away a row that joined its neighbours, by way of `calibration_error`.
    means = (promised / rows).round(3)
    return {"rows": rows.astype(int).tolist(), "score": means.tolist(), "positive": (kept / rows).tolist()}
