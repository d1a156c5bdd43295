"""How well a prediction follows the truth in held-out train rows, in each of their periods, and in test."""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np

from airflow_drift.stats.dependence import midranks
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.estimate import Estimate, normal_interval, normal_p_value
from airflow_drift.stats.joint.rows import Rows
from airflow_drift.stats.novelty import FEWEST_PERIODS, Judgement, Rule, Series, Standing, judge_series

_FADING = Rule(0.2, is_fault=True)


@dataclass(frozen=True, eq=False)
class Link:
    """How well something is predicted, in train, in test and in each of train's periods. 0 is not at all."""

    train: float
    test: float
    train_variance: float
    test_variance: float
    periods: Floats
    """Oldest first."""

    @property
    def drop(self) -> float:
        return self.train - self.test

    @property
    def lost(self) -> float:
        """The share of train's strength that test has lost: 1 if none is left, and 2 if it is reversed."""
        return self.drop / self.train if self.train > 0 else 0.0

    @property
    def is_reversed(self) -> bool:
        return self.test < -max(self.train / 2, 3 * sqrt(self.test_variance))

    @property
    def variance(self) -> float:
        return self.train_variance + self.test_variance + 1e-6

    @property
    def z(self) -> float:
        """The drop in standard errors."""
        return self.drop / sqrt(self.variance)

    def is_at_least(self, strength: float, errors: float = 4) -> bool:
        """Whether train's strength reaches this, and is `errors` standard errors above 0."""
        return self.train >= max(strength, errors * sqrt(self.train_variance))

    def loss(self, tried: int = 1) -> Estimate:
        """The share lost, as the worst of so many that were `tried`."""
        low, high = normal_interval(self.drop, self.variance)
        p_value = min(normal_p_value(self.drop, self.variance) * tried, 1)
        return Estimate(self.lost, (low / self.train, high / self.train), p_value)

    @cached_property
    def judgement(self) -> Judgement | None:
        """Of test's strength against that of train's periods, if they are enough."""
        if len(self.periods) < FEWEST_PERIODS:
            return None
        values = np.append(self.periods, self.test)
        rows, standings = (
            np.full(len(values), 2 / max(self.test_variance, 1e-4)),
            np.full(len(values), Standing.UNJUDGED),
        )
        return judge_series(
            Series(-np.subtract.outer(values, values), rows, np.arange(len(values)), standings), _FADING
        )

    @property
    def good_periods(self) -> Floats:
        return self.periods[self.judgement.is_good[:-1]] if self.judgement else self.periods

    @property
    def novelty(self) -> float | None:
        return self.judgement.step / self.judgement.limit if self.judgement else None


def runs_in_stretches(rows: Rows, column: int) -> bool:
    """Whether rows that are neighbours in time have like values, on both sides, as with the weather.

    A few stretches can follow or defy the other columns by chance, and a shuffle would have left none.
    """
    values = rows.values[column]
    for side in (~rows.is_test, rows.is_test):
        known = np.flatnonzero(side & ~np.isnan(rows.times) & ~np.isnan(values))
        series = values[known[np.argsort(rows.times[known], kind="stable")]]
        if len(series) < 50:
            return False
        if rows.is_levels[column]:
            shares = np.unique(series, return_counts=True)[1] / len(series)
            step, by_chance = np.mean(series[1:] != series[:-1]), 1 - shares @ shares
        else:
            ranks = midranks(series)
            step, by_chance = np.mean(np.diff(ranks) ** 2), 2 * ranks.var()
        if step >= by_chance * (1 - max(0.2, 4 / sqrt(len(series)))):
            return False
    return True


def link_of(gains: Floats, most: Floats, rows: Rows) -> Link:
    """The strength is the sum of each row's `gains` over the sum of the `most` that it could gain."""

    def ratio(side: slice) -> tuple[float, float, float]:
        if (total := float(most[side].sum())) <= 1e-9:
            return 0, 1, 1e-9
        value = float(gains[side].sum()) / total
        errors = gains[side] - value * most[side]
        if not rows.are_independent:
            errors = np.asarray(np.bincount(rows.cluster[side], errors), dtype=float)
        return value, float(errors @ errors) / total**2, total

    (train, train_variance, train_total), (test, test_variance, test_total) = map(ratio, rows.sides)
    # A few rare rows can look very sure of themselves: a test side as small is as noisy as train would be.
    test_variance = max(test_variance, train_variance * train_total / test_total)
    of_periods = slice(0 if rows.part[0] else 1, -1)
    totals = rows.sums_by_part(most)[of_periods]
    is_telling = totals > totals.sum() / max(rows.part[-1] - 1, 1) / 5
    periods = rows.sums_by_part(gains)[of_periods][is_telling] / totals[is_telling]
    return Link(train, test, train_variance, test_variance, periods)
