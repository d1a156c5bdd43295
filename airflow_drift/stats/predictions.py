"""What an engine says about predictions: counts and sums, from which every model metric follows."""

from dataclasses import dataclass
from typing import TypeAlias

from airflow_drift.stats.distributions import Bins, Floats

Group: TypeAlias = tuple[str | None, ...]
"""The `level_name` of each grouping column's value; None where it is NULL or NaN."""

PROBABILITY_FLOOR = 2.0**-52
"""Scores are clipped to this far from 0 and 1 before their logarithm is taken, as scikit-learn does."""


@dataclass(frozen=True, eq=False)
class Scores:
    """The scores of one group of rows."""

    bins: Bins
    """Under the same rules as a profile's, and with no origin."""
    at_or_over_cutoff: int
    """Counted on the rows, so exact. A single-precision score meets a cutoff rounded alike."""
    sum_log: float
    """Of ln(p), where p is the score clipped by `PROBABILITY_FLOOR`."""
    sum_log_complement: float
    """Of ln(1 - p)."""
    sum: float
    """Of p."""
    sum_squares: float
    """Of p squared."""
    pairs: Floats | None = None
    """If paired: rows of (score, other score), sampled within the group as `SampleOf` does."""


@dataclass(frozen=True)
class Moments:
    mean: float
    variance: float
    """With ddof=0."""


@dataclass(frozen=True)
class Errors:
    """The errors, prediction minus label, of one group of rows."""

    rows: int
    label: Moments
    absolute: Moments
    squared: Moments
    squared_vs_champion: Moments | None = None
    """Of each row's squared error minus the champion's."""
