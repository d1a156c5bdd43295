"""What an engine says about predictions: counts and sums, from which every model metric follows."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from airflow_drift.stats.distributions import Bins, Floats

Group: TypeAlias = tuple[str | None, ...]
"""The `level_name` of each grouping column's value; None where it is NULL or NaN."""

PROBABILITY_FLOOR = 2.0**-52
"""Scores are clipped to this far from 0 and 1 before their logarithm is taken, as scikit-learn does."""
LABEL_FLOOR = 2.0**-52
"""The least that an error is divided by to make it relative, as in scikit-learn."""
TENTHS = np.linspace(0, 1, 11)[1:-1]
"""The edges between the bins of calibration. A score on an edge is in the lower bin."""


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
    tenths: Floats
    """Two rows, with a column for each bin of `TENTHS`: how many scores are in it, and the sum of their p."""
    pairs: Floats | None = None
    """If paired: rows of (score, other score), sampled within the group as `SampleOf` does."""


@dataclass(frozen=True)
class Moments:
    mean: float
    variance: float
    """With ddof=0."""


class Losses(NamedTuple):
    """Of each row's error, which is prediction minus label."""

    signed: Moments
    absolute: Moments
    squared: Moments
    relative: Moments
    """The absolute error over the label's size."""


@dataclass(frozen=True)
class Errors:
    """A regression on one group of rows."""

    rows: int
    label: Moments
    label_size: Moments
    losses: Losses
    champion: Losses | None = None
    gaps: Losses | None = None
    """Of each row's loss minus the champion's."""

    @classmethod
    def of(cls, rows: int, moments: list[Moments]) -> "Errors":
        """From all the moments, in the order of the fields."""
        losses = (Losses(*moments[start : start + 4]) for start in range(2, len(moments), 4))
        return cls(rows, moments[0], moments[1], *losses)
