"""A trace of a table's distinct rows that shows when they come again, and from which none can be recognised.

It is a count sketch: a row's hash picks a bucket, and adds 1 or -1 to it. Each bucket sums dozens of rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from airflow_drift.stats.distributions import Counts

MOST_BUCKETS = 4096
_FEWEST_BUCKETS = 4
_ROWS_A_BUCKET = 32


@dataclass(frozen=True, eq=False)
class Fingerprint:
    family: str
    """Which hash made it. Each engine has its own, and so has each database that is pushed down to."""
    columns: tuple[str, ...]
    distinct: int
    sums: Counts


@dataclass(frozen=True)
class Recurrence:
    """The share of today's distinct rows that an earlier table had."""

    share: float
    standard_error: float
    p_value: float
    """Of so close a likeness between tables that have no row in common."""


def fingerprint(family: str, columns: Sequence[object], tallies: Counts) -> Fingerprint | None:
    """From the distinct hashes, counted modulo twice `MOST_BUCKETS`. None if too few to hide each other."""
    distinct = int(tallies.sum())
    if distinct < _FEWEST_BUCKETS * _ROWS_A_BUCKET:
        return None
    buckets = min(2 ** ((distinct // _ROWS_A_BUCKET).bit_length() - 1), MOST_BUCKETS)
    sums = _fold(tallies[:MOST_BUCKETS] - tallies[MOST_BUCKETS:], buckets)
    return Fingerprint(family, tuple(sorted(map(str, columns))), distinct, sums)


def recurrence(earlier: Fingerprint | None, today: Fingerprint | None) -> Recurrence | None:
    """None unless both were made alike. The very same rows give exactly 1, however few they are."""
    if not earlier or not today or (earlier.family, earlier.columns) != (today.family, today.columns):
        return None
    buckets = min(len(earlier.sums), len(today.sums))
    a, b = (_fold(each.sums, buckets).astype(float) for each in (earlier, today))
    # The cosine estimates the shared rows over the geometric mean of the sizes.
    cosine = float(a @ b) / (math.sqrt((a @ a) * (b @ b)) or 1)
    scale, unexplained = math.sqrt(earlier.distinct / today.distinct), max(1 - cosine**2, 0)
    tail = float(scipy.special.betainc((buckets - 1) / 2, 0.5, unexplained)) / 2
    return Recurrence(
        min(max(cosine * scale, 0), 1, scale**2),
        scale * unexplained / math.sqrt(buckets - 1),
        tail if cosine > 0 else 1 - tail,
    )


def _fold(sums: Counts, buckets: int) -> Counts:
    return np.asarray(sums.reshape(-1, buckets).sum(axis=0))
