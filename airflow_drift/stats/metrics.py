"""Model metrics from counts and sums."""

import math

import numpy as np

from airflow_drift.stats.distributions import Counts
from airflow_drift.stats.estimate import Estimate, normal_interval, normal_p_value
from airflow_drift.stats.predictions import Errors, Moments, Scores
from airflow_drift.stats.rates import Rate

ONE_CLASS = "one_class"


def binary_metrics(confusion: Counts) -> dict[str, Estimate]:
    """`confusion` is actual by predicted, negative first."""
    (tn, fp), (fn, tp) = confusion.tolist()
    return {
        **{name: Estimate(count) for name, count in (("tp", tp), ("fp", fp), ("fn", fn), ("tn", tn))},
        **_overall_metrics(confusion),
        **class_metrics(confusion, 1),
        "specificity": _rate(tn, tn + fp, "no_negative_labels"),
    }


def class_metrics(confusion: Counts, index: int) -> dict[str, Estimate]:
    hits, actual, called = (
        int(confusion[index, index]),
        int(confusion[index].sum()),
        int(confusion[:, index].sum()),
    )
    return {
        "precision": _rate(hits, called, "none_predicted_positive"),
        "recall": _rate(hits, actual, "no_positive_labels"),
        "f1": Estimate(2 * hits / (actual + called))
        if actual + called
        else Estimate(None, reason="no_positives"),
    }


def multiclass_metrics(confusion: Counts) -> dict[str, Estimate]:
    """An average leaves out a class that no row has only where its metric is undefined."""
    support = confusion.sum(axis=1)
    by_class = [class_metrics(confusion, index) for index in range(len(confusion))]
    metrics = _overall_metrics(confusion)
    for name in ("precision", "recall", "f1"):
        values = np.array([of_class[name].value for of_class in by_class], dtype=float)
        counted = (support > 0) | ~np.isnan(values)
        for average, weights in (("macro", None), ("weighted", support[counted])):
            mean = float(np.average(values[counted], weights=weights))
            undefined = Estimate(None, reason="a_class_is_never_predicted")
            metrics[f"{average}_{name}"] = undefined if math.isnan(mean) else Estimate(mean)
    return metrics


def _overall_metrics(confusion: Counts) -> dict[str, Estimate]:
    rows, right = int(confusion.sum()), int(confusion.trace())
    actual, called = confusion.sum(axis=1) / rows, confusion.sum(axis=0) / rows
    varies = min(np.count_nonzero(actual), np.count_nonzero(called)) > 1
    spread = math.sqrt((1 - actual @ actual) * (1 - called @ called)) if varies else 0
    return {
        "accuracy": _rate(right, rows, "no_rows"),
        "balanced_accuracy": _balanced_accuracy(confusion),
        "mcc": Estimate(float(right / rows - actual @ called) / spread)
        if varies
        else Estimate(None, reason=ONE_CLASS),
    }


def _balanced_accuracy(confusion: Counts) -> Estimate:
    recalls = [Rate(int(row[index]), int(row.sum())) for index, row in enumerate(confusion) if row.any()]
    if len(recalls) < 2:
        return Estimate(None, reason=ONE_CLASS)
    # Each class's Wilson interval, combined as Newcombe combines two.
    mean = math.fsum(recall.share for recall in recalls) / len(recalls)
    down, up = (math.hypot(*(r.interval[end] - r.share for r in recalls)) / len(recalls) for end in (0, 1))
    return Estimate(mean, (mean - down, mean + up))


def _rate(hits: int, total: int, reason: str) -> Estimate:
    return Estimate(hits / total, Rate(hits, total).interval) if total else Estimate(None, reason=reason)


def probability_metrics(negative: Scores | None, positive: Scores | None) -> dict[str, Estimate]:
    present = [scores for scores in (negative, positive) if scores]
    if any(scores.bins.low[0] < 0 or scores.bins.high[-1] > 1 for scores in present):
        return dict.fromkeys(("log_loss", "brier"), Estimate(None, reason="scores_are_not_probabilities"))
    rows = sum(scores.bins.total for scores in present)
    likelihood = (negative.sum_log_complement if negative else 0) + (positive.sum_log if positive else 0)
    squares = sum(scores.sum_squares for scores in present) + (
        positive.bins.total - 2 * positive.sum if positive else 0
    )
    return {"log_loss": Estimate(-likelihood / rows), "brier": Estimate(max(squares, 0) / rows)}


def regression_metrics(errors: Errors) -> dict[str, Estimate]:
    squared, spread = mean_estimate(errors.squared, errors.rows), errors.label.variance
    absolute = mean_estimate(errors.absolute, errors.rows)
    if squared.value is None or squared.interval is None:
        return {"mae": absolute, "rmse": squared, "r2": squared}
    low, high = max(squared.interval[0], 0), squared.interval[1]
    return {
        "mae": absolute,
        "rmse": Estimate(math.sqrt(squared.value), (math.sqrt(low), math.sqrt(high))),
        "r2": Estimate(1 - squared.value / spread, (1 - high / spread, 1 - low / spread))
        if spread
        else Estimate(None, reason="constant_labels"),
    }


def mean_estimate(moments: Moments, rows: int) -> Estimate:
    if not math.isfinite(moments.mean):
        return Estimate(None, reason="overflow")
    variance = moments.variance / max(rows - 1, 1)
    return Estimate(
        moments.mean, normal_interval(moments.mean, variance), normal_p_value(moments.mean, variance)
    )
