"""A classifier's metrics on rows that have scores but no labels yet.

The scale of scores is cut into cells. Labelled rows show how often a row in each cell is positive, and the
unlabelled rows are taken to be positive as often. So the scores need not be probabilities, nor calibrated.
"""

import numpy as np
from scipy import special

from airflow_drift.stats import paired
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.estimate import Estimate, normal_interval
from airflow_drift.stats.metrics import Tally, stated
from airflow_drift.stats.ordered import count_at_most, quantiles
from airflow_drift.stats.predictions import Scores
from airflow_drift.stats.ranking import run_starts

ESTIMATED = ("accuracy", "precision", "recall", "f1", "roc_auc", "specificity", "balanced_accuracy", "mcc")
_CELL_ROWS = 20
"""The fewest labelled rows in a cell."""
_SHARES = special.expit(np.linspace(-7, 7, 141))
"""Where cells may end: closer together in the tails, where rare events are."""


def estimate_metrics(negative: Scores, positive: Scores, unlabelled: Scores) -> dict[str, Estimate]:
    """The intervals allow for chance in the known labels, and in those to come."""
    (negatives, positives, rows), is_called = _cells(negative, positive, unlabelled)
    known = negatives + positives
    # Only a side of the cutoff that no labelled row reached is empty, and it takes after its neighbour.
    nearest = np.flatnonzero(known)[[0, -1]]
    source = np.clip(np.arange(len(known)), *nearest)
    rates, known = positives[source] / known[source], known[source]

    random, shape = np.random.default_rng(0), (2 * paired.DRAWS, len(rows))
    sizes = np.ceil(known).astype(int)
    drawn_rates = random.binomial(sizes, rates, shape) / sizes
    whole = np.maximum(rows.round(), 1).astype(int)
    draws = _metrics(random.binomial(whole, drawn_rates) / whole * rows, rows, is_called)
    estimates = {}
    for name, value in _metrics(rates * rows, rows, is_called).items():
        low, high = normal_interval(float(value), paired.variance_of(draws[name]))
        estimates[name] = stated(name, value, (max(low, -1 if name == "mcc" else 0), min(high, 1)))
    return estimates


def _cells(*sets: Scores) -> tuple[Floats, Floats]:
    """Each set's rows in each cell, lowest first; and 1 for the cells at or over the cutoff."""
    cuts = np.concatenate([quantiles(each.bins, _SHARES) for each in sets])
    edges = np.unique([*cuts, *np.nextafter(cuts, -np.inf), np.inf])  # so a frequent score stands alone
    upto = np.array([[0, *count_at_most(each.bins, edges)] for each in sets])
    under = np.array([[each.bins.total - each.at_or_over_cutoff] for each in sets])
    halves = []
    for clip in (np.minimum, np.maximum):
        counts = np.diff(clip(upto, under))
        halves.append(np.add.reduceat(counts, run_starts(counts[0] + counts[1], _CELL_ROWS), axis=1))
    return np.hstack(halves), np.repeat([0.0, 1.0], [half.shape[1] for half in halves])


@np.errstate(all="ignore")
def _metrics(positives: Floats, rows: Floats, is_called: Floats) -> dict[str, Floats]:
    negatives = rows - positives
    by_call = np.column_stack([1 - is_called, is_called])
    values = Tally.of(np.stack([negatives @ by_call, positives @ by_call], axis=-2)).binary()
    beaten = negatives.cumsum(-1) - negatives / 2
    values["roc_auc"] = (positives * beaten).sum(-1) / (positives.sum(-1) * negatives.sum(-1))
    return {name: values[name] for name in ESTIMATED}
