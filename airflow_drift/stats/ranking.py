"""How well scores rank positive rows above negative ones."""

import numpy as np

from airflow_drift.stats.distributions import Bins, Floats
from airflow_drift.stats.dominance import place
from airflow_drift.stats.estimate import Estimate, normal_interval, normal_p_value
from airflow_drift.stats.ordered import count_at_most, quantiles
from airflow_drift.stats.predictions import Scores


def roc_auc(negative: Bins, positive: Bins) -> Estimate:
    """With DeLong's interval, and his test against 0.5."""
    above, below = place(positive, negative)
    auc = (1 + above.mean) / 2
    variance = (above.variance / positive.total + below.variance / negative.total) / 4
    low, high = normal_interval(auc, variance)
    return Estimate(
        auc, (max(low, 0), min(high, 1)), normal_p_value(auc - 0.5, variance), above.unresolved / 2
    )


def auc_difference_variance(first: tuple[Scores, Scores], second: tuple[Scores, Scores]) -> float:
    """Of the first model's AUC minus the second's on the same rows, by the paired DeLong method.

    Each is (negative, positive). It comes from the first's `pairs`.
    """
    variance = 0.0
    for own, other in ((0, 1), (1, 0)):
        pairs = first[own].pairs
        assert pairs is not None
        gaps = _share_below(pairs[:, 0], first[other].bins) - _share_below(pairs[:, 1], second[other].bins)
        variance += float(gaps.var(ddof=len(gaps) > 1)) / first[own].bins.total
    return variance


def _share_below(scores: Floats, among: Bins) -> Floats:
    """Ties count a half."""
    return (count_at_most(among, scores) + count_at_most(among, np.nextafter(scores, -np.inf))) / (
        2 * among.total
    )


def average_precision(negative: Bins, positive: Bins) -> Estimate:
    """The mean, over positive rows, of the precision at that row's score."""
    at_or_over = positive.total - positive.cumulative[:-1]
    first_in_bin = np.where(positive.low == positive.high, at_or_over, at_or_over - positive.counts + 1)
    most_false = negative.total - negative.cumulative[np.searchsorted(negative.high, positive.low, "left")]
    fewest_false = negative.total - negative.cumulative[np.searchsorted(negative.low, positive.high, "left")]
    true, false = (at_or_over + first_in_bin) / 2, (most_false + fewest_false) / 2
    lowest, likely, highest = (
        float(np.average(hits / (hits + misses), weights=positive.counts))
        for hits, misses in ((first_in_bin, most_false), (true, false), (at_or_over, fewest_false))
    )
    return Estimate(likely, error_bound=max(highest - likely, likely - lowest))


def roc_curve(negative: Bins, positive: Bins, least_rows: int, steps: int = 100) -> dict[str, list[float]]:
    """False and true positive rates, at thresholds spread over both classes' scores, `least_rows` apart."""
    shares = np.linspace(0, 1, steps + 1)
    thresholds = np.unique(np.concatenate([quantiles(bins, shares) for bins in (negative, positive)]))[::-1]
    over = np.array(
        [[*(bins.total - count_at_most(bins, thresholds)), bins.total] for bins in (negative, positive)]
    )
    kept = over[:, [*run_starts(np.diff(over.sum(axis=0)), least_rows), -1]]
    return dict(zip(("fpr", "tpr"), (kept / over[:, -1:]).tolist(), strict=True))


def run_starts(rows: Floats, least: int) -> list[int]:
    """Where to cut a series of counts, so that each run has `least` rows if they all have together."""
    starts, gathered = [0], 0.0
    for after, count in enumerate(rows.tolist(), 1):
        if (gathered := gathered + count) >= least:
            starts.append(after)
            gathered = 0
    return starts[:-1] or [0]  # What is left over joins the last run.
