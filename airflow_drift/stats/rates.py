"""Shares of rows, and differences between two of them."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from airflow_drift.stats.estimate import Z_95, Estimate, normal_interval, normal_p_value


class Rate(NamedTuple):
    hits: int
    total: int

    @property
    def share(self) -> float:
        return self.hits / self.total

    def in_clumps_of(self, rows: int) -> "Rate":
        """The rate with its counts scaled down, for rows that come in groups of this size."""
        return Rate(self.hits // rows, -(-self.total // rows))

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's."""
        scale = self.total + Z_95**2
        centre = (self.hits + Z_95**2 / 2) / scale
        margin = Z_95 * math.sqrt(self.hits * (1 - self.share) + Z_95**2 / 4) / scale
        return (centre - margin if self.hits else 0.0), (centre + margin if self.share < 1 else 1.0)


def rate_change(train: Rate, test: Rate) -> Estimate:
    """Test's share minus train's, with Newcombe's interval."""
    change = test.share - train.share
    (train_low, train_high), (test_low, test_high) = train.interval, test.interval
    low = change - math.hypot(test.share - test_low, train_high - train.share)
    high = change + math.hypot(test_high - test.share, train.share - train_low)
    return Estimate(change, (low, high), rates_p_value(train, test))


def rates_p_value(train: Rate, test: Rate) -> float:
    """Twice the smaller tail of Fisher's exact test; its normal limit where every cell is large."""
    hits, total = train.hits + test.hits, train.total + test.total
    if hits in (0, total):
        return 1.0
    if min(hits, total - hits) * min(train.total, test.total) > 200 * total:
        variance = hits / total * (1 - hits / total) * (1 / train.total + 1 / test.total)
        return normal_p_value(test.share - train.share, variance)
    possible = np.arange(max(0, hits - train.total), min(hits, test.total) + 1)
    cells = (possible, test.total - possible, hits - possible, train.total - hits + possible)
    chances = np.asarray(scipy.special.softmax(-scipy.special.gammaln(np.array(cells) + 1).sum(axis=0)))
    return min(
        1.0, 2 * float(min(chances[possible <= test.hits].sum(), chances[possible >= test.hits].sum()))
    )


def cohens_h(train: Rate, test: Rate) -> float:
    """A change of rate on a scale where rare events count: 0 to 6% is as large as 50 to 74%."""
    return 2 * (math.asin(math.sqrt(test.share)) - math.asin(math.sqrt(train.share)))


def odds_ratio(train: Rate, test: Rate) -> tuple[Estimate, float]:
    """Train's odds over test's, with Woolf's interval; and its size either way, which is always finite.

    With an empty cell the ratio is undefined, and the size comes from adding a half to every cell.
    """
    cells = np.array([train.hits, train.total - train.hits, test.hits, test.total - test.hits], dtype=float)
    defined = bool(cells.all())
    cells += 0.0 if defined else 0.5
    ratio = float(cells[0] * cells[3] / (cells[1] * cells[2]))
    size, p_value = max(ratio, 1 / ratio), rates_p_value(train, test)
    if not defined:
        return Estimate(None, p_value=p_value, reason="empty_cell"), size
    low, high = normal_interval(math.log(ratio), float((1 / cells).sum()))
    return Estimate(ratio, (math.exp(low), math.exp(high)), p_value), size
