"""How often the 95% intervals hold the true value."""

import numpy as np

from airflow_drift.stats.binning import exact_bins
from airflow_drift.stats.distributions import Numbers
from airflow_drift.stats.dominance import cliffs_delta
from airflow_drift.stats.location import cohens_d
from benchmarks.decisions.scenarios import FAMILIES

_TRUTH_ROWS = 2_000_000


def numbers_of(values):
    return Numbers(exact_bins(np.sort(values)), values.mean(), values.var())


def coverage(measure, family, size, shift, runs):
    """Test is train's distribution plus `shift`. The true value is taken from a very large draw."""
    rng, draw = np.random.default_rng(0), FAMILIES[family]

    def estimate(rows):
        train, test = numbers_of(draw(rng, rows[0])), numbers_of(draw(rng, rows[1]) + shift)
        return cohens_d(train, test) if measure == "cohens_d" else cliffs_delta(train.bins, test.bins)

    truth = estimate((_TRUTH_ROWS, _TRUTH_ROWS)).value if shift else 0
    intervals = np.array([estimate(size).interval for _ in range(runs)])
    return np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1]))


def print_coverage(runs=4000):
    sizes = ((30, 30), (200, 200), (2000, 200))
    print("| Measure | Data | " + " | ".join(f"{m:,} and {n:,} rows" for m, n in sizes) + " |")
    print("|---|---|" + "---|" * len(sizes))
    for measure, families in (("cohens_d", ("normal", "lognormal")), ("cliffs_delta", FAMILIES)):
        for family in families:
            step = 0.15 if family == "uniform" else 1
            found = [[coverage(measure, family, size, shift, runs) for shift in (0, step)] for size in sizes]
            print(f"| `{measure}` | {family} | " + " | ".join(f"{a:.1%}, {b:.1%}" for a, b in found) + " |")
