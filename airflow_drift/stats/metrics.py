"""Model metrics from counts and sums."""

import math
from typing import NamedTuple, Self

import numpy as np

from airflow_drift.stats.distributions import Counts, Floats
from airflow_drift.stats.estimate import Estimate, normal_interval, normal_p_value
from airflow_drift.stats.predictions import Errors, Moments, Scores
from airflow_drift.stats.rates import Rate

ONE_CLASS = "one_class"
MOST_OFF_SCALE = 0.05
_ROUNDING = 0.001
"""One step of a half-precision number at 1."""
_WHY_UNDEFINED = {
    "precision": "none_predicted_positive",
    "recall": "no_positive_labels",
    "specificity": "no_negative_labels",
    "f1": "no_positives",
}


class Tally(NamedTuple):
    """Rows by class, along the last axis. Any axes before it hold draws, which are worked out all at once.

    A metric that is undefined is NaN.
    """

    hits: Floats
    actual: Floats
    called: Floats

    @classmethod
    def of(cls, confusion: Counts | Floats) -> Self:
        """`confusion` is actual by predicted."""
        cells = np.asarray(confusion, dtype=np.float64)
        return cls(cells.diagonal(0, -2, -1), cells.sum(-1), cells.sum(-2))

    @np.errstate(all="ignore")
    def by_class(self) -> dict[str, Floats]:
        hits, actual, called = self
        return {"precision": hits / called, "recall": hits / actual, "f1": 2 * hits / (actual + called)}

    @np.errstate(all="ignore")
    def overall(self) -> dict[str, Floats]:
        rows = self.actual.sum(-1, keepdims=True)
        hits, actual, called = (each / rows for each in self)
        labels, answers = np.count_nonzero(actual, axis=-1), np.count_nonzero(called, axis=-1)
        spread = np.sqrt((1 - (actual**2).sum(-1)) * (1 - (called**2).sum(-1)))
        mcc = (hits.sum(-1) - (actual * called).sum(-1)) / spread
        return {
            "accuracy": self.hits.sum(-1) / rows[..., 0],
            "balanced_accuracy": np.where(
                labels > 1, np.nansum(self.hits / self.actual, -1) / labels, np.nan
            ),
            "mcc": np.where(np.minimum(labels, answers) > 1, mcc, np.nan),
        }

    @np.errstate(all="ignore")
    def averages(self) -> dict[str, Floats]:
        """As scikit-learn's: over the classes that are a label or a prediction, with 0 for undefined."""
        weights = {"macro": np.sign(self.actual + self.called), "weighted": self.actual}
        return {
            f"{mean}_{name}": np.nansum(values * weight, -1) / weight.sum(-1)
            for name, values in self.by_class().items()
            for mean, weight in weights.items()
        }

    def binary(self) -> dict[str, Floats]:
        """For two classes, the negative first."""
        by_class, misses = self.by_class(), self.actual - self.hits
        return {
            "tp": self.hits[..., 1],
            "fp": misses[..., 0],
            "fn": misses[..., 1],
            "tn": self.hits[..., 0],
            **self.overall(),
            **{name: values[..., 1] for name, values in by_class.items()},
            "specificity": by_class["recall"][..., 0],
        }


def stated(name: str, value: float | Floats, interval: tuple[float, float] | None = None) -> Estimate:
    if math.isnan(value):
        return Estimate(None, reason=_WHY_UNDEFINED.get(name, ONE_CLASS))
    return Estimate(float(value), interval)


def binary_metrics(tally: Tally) -> dict[str, Estimate]:
    intervals = _overall_intervals(tally) | _class_intervals(tally, 1)
    intervals["specificity"] = _class_intervals(tally, 0)["recall"]
    return {name: stated(name, value, intervals.get(name)) for name, value in tally.binary().items()}


def multiclass_metrics(tally: Tally) -> dict[str, Estimate]:
    intervals, values = _overall_intervals(tally), tally.overall() | tally.averages()
    return {name: stated(name, value, intervals.get(name)) for name, value in values.items()}


def class_metrics(tally: Tally) -> list[dict[str, Estimate]]:
    values = tally.by_class()
    intervals = (_class_intervals(tally, index) for index in range(len(tally.hits)))
    return [
        {name: stated(name, values[name][index], known.get(name)) for name in values}
        for index, known in enumerate(intervals)
    ]


def _class_intervals(tally: Tally, index: int) -> dict[str, tuple[float, float] | None]:
    hits, actual, called = (int(each[index]) for each in tally)
    totals = {"precision": called, "recall": actual}
    return {name: Rate(hits, total).interval if total else None for name, total in totals.items()}


def _overall_intervals(tally: Tally) -> dict[str, tuple[float, float] | None]:
    recalls = [Rate(int(hits), int(rows)) for hits, rows, _ in zip(*tally, strict=True) if rows]
    # Each class's Wilson interval, combined as Newcombe combines two.
    mean = math.fsum(recall.share for recall in recalls) / len(recalls)
    down, up = (math.hypot(*(r.interval[end] - r.share for r in recalls)) / len(recalls) for end in (0, 1))
    return {
        "accuracy": Rate(int(tally.hits.sum()), int(tally.actual.sum())).interval,
        "balanced_accuracy": (mean - down, mean + up),
    }


def share_off_scale(*classes: Scores | None) -> float:
    """Of the scores that are under 0 or over 1 by more than rounding."""
    all_bins = [scores.bins for scores in classes if scores]
    off = sum(int(b.counts[(b.high < -_ROUNDING) | (b.low > 1 + _ROUNDING)].sum()) for b in all_bins)
    return off / max(sum(bins.total for bins in all_bins), 1)


def are_probabilities(*classes: Scores | None) -> bool:
    """A few outliers count as 0 or 1, so that they cannot turn the checks of calibration off."""
    return share_off_scale(*classes) <= MOST_OFF_SCALE


def calibration_bins(negative: Scores | None, positive: Scores | None) -> Floats:
    """By tenths of the scale, in three rows: the rows, the sum of their scores, and the positive rows."""
    tenths = [np.zeros((2, 10)) if scores is None else scores.tenths for scores in (negative, positive)]
    return np.vstack([tenths[0] + tenths[1], tenths[1][0]])


def probability_metrics(negative: Scores | None, positive: Scores | None) -> dict[str, Estimate]:
    if not are_probabilities(negative, positive):
        undefined = Estimate(None, reason="scores_are_not_probabilities")
        return dict.fromkeys(("log_loss", "brier", "calibration_error"), undefined)
    present = [scores for scores in (negative, positive) if scores]
    rows = sum(scores.bins.total for scores in present)
    likelihood = (negative.sum_log_complement if negative else 0) + (positive.sum_log if positive else 0)
    squares = sum(scores.sum_squares for scores in present) + (
        positive.bins.total - 2 * positive.sum if positive else 0
    )
    _, promised, kept = calibration_bins(negative, positive)
    return {
        "log_loss": Estimate(-likelihood / rows),
        "brier": Estimate(max(squares, 0) / rows),
        "calibration_error": Estimate(float(np.abs(kept - promised).sum()) / rows),
    }


def regression_metrics(errors: Errors) -> dict[str, Estimate]:
    signed, absolute, squared, relative = (mean_estimate(loss, errors.rows) for loss in errors.losses)
    rmse = r2 = squared
    if squared.value is not None and squared.interval is not None:
        low, high, spread = max(squared.interval[0], 0), squared.interval[1], errors.label.variance
        rmse = Estimate(math.sqrt(squared.value), (math.sqrt(low), math.sqrt(high)))
        r2 = (
            Estimate(1 - squared.value / spread, (1 - high / spread, 1 - low / spread))
            if spread
            else Estimate(None, reason="constant_labels")
        )
    return {
        "mae": absolute,
        "rmse": rmse,
        "r2": r2,
        "bias": _as_share(signed, errors.label_size.mean),
        "wape": _as_share(absolute, errors.label_size.mean),
        "mape": relative,
        "loss": squared,
    }


def _as_share(mean: Estimate, whole: float) -> Estimate:
    if mean.value is None or mean.interval is None or not whole:
        return Estimate(None, reason=mean.reason or "labels_are_zero")
    return Estimate(mean.value / whole, (mean.interval[0] / whole, mean.interval[1] / whole))


def mean_estimate(moments: Moments, rows: int) -> Estimate:
    if not math.isfinite(moments.mean):
        return Estimate(None, reason="overflow")
    variance = moments.variance / max(rows - 1, 1)
    return Estimate(
        moments.mean, normal_interval(moments.mean, variance), normal_p_value(moments.mean, variance)
    )
