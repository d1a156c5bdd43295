"""A sketch of a table's distinct rows. It shows when the same rows are loaded again, and reveals none.

It is a count sketch: a row's hash picks a bucket, and adds 1 or -1 to it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.stats.distributions import Counts

MOST_BUCKETS = 4096
FEWEST_ROWS = 128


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
    """Of so close a similarity between tables that have no row in common."""


def fingerprint(family: str, columns: Sequence[object], tallies: Counts) -> Fingerprint | None:
    """From the distinct hashes, counted modulo twice `MOST_BUCKETS`. None if too few to hide each other."""
    distinct = int(tallies.sum())
    if distinct < FEWEST_ROWS:
        return None
    sums = tallies[:MOST_BUCKETS] - tallies[MOST_BUCKETS:]
    return Fingerprint(family, tuple(sorted(map(str, columns))), distinct, sums)


def blurred(trace: Fingerprint) -> Fingerprint:
    """As it may be kept: with so few buckets that each sums ten rows or more, on average."""
    buckets = 2 ** ((trace.distinct // MIN_NAMED_ROWS).bit_length() - 1)
    return replace(trace, sums=_fold(trace.sums, min(buckets, len(trace.sums))))


def recurrence(earlier: Fingerprint | None, today: Fingerprint | None) -> Recurrence | None:
    """None unless both were made alike. The very same rows give exactly 1, however few they are."""
    if not (earlier and today and _are_alike(earlier, today)):
        return None
    cosine, error, p_value = _cosine(earlier.sums, today.sums)
    scale = math.sqrt(earlier.distinct / today.distinct)
    return Recurrence(min(max(cosine * scale, 0), 1, scale**2), scale * error, p_value)


def recurrence_in_several(
    earlier: Sequence[Fingerprint | None], today: Fingerprint | None
) -> Recurrence | None:
    """In any of these. They may share rows, so it gives the least share that their sum allows."""
    alike = [each for each in earlier if each and today and _are_alike(each, today)]
    if not today or len(alike) < len(earlier):
        return None
    buckets = min(len(each.sums) for each in alike)
    sums = np.sum([_fold(each.sums, buckets) for each in alike], axis=0)
    cosine, error, p_value = _cosine(sums, today.sums)
    return Recurrence(min(max(cosine, 0), 1) ** 2, 2 * abs(cosine) * error, p_value)


def _are_alike(one: Fingerprint, other: Fingerprint) -> bool:
    return (one.family, one.columns) == (other.family, other.columns)


def _cosine(one: Counts, other: Counts) -> tuple[float, float, float]:
    """The cosine, with its standard error and p-value.

    It estimates the shared rows over the geometric mean of the sizes.
    """
    buckets = min(len(one), len(other))
    a, b = (_fold(each, buckets).astype(float) for each in (one, other))
    cosine = float(a @ b) / (math.sqrt((a @ a) * (b @ b)) or 1)
    unexplained = max(1 - cosine**2, 0)
    tail = float(scipy.special.betainc((buckets - 1) / 2, 0.5, unexplained)) / 2
    return cosine, unexplained / math.sqrt(buckets - 1), tail if cosine > 0 else 1 - tail


def _fold(sums: Counts, buckets: int) -> Counts:
    return np.asarray(sums.reshape(-1, buckets).sum(axis=0))
