"""Differences between two distributions over levels."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from airflow_drift.stats.distributions import Floats, Levels, RareLevels
from airflow_drift.stats.estimate import Z_95, Estimate
from airflow_drift.stats.membership import hashes_of
from airflow_drift.stats.rates import Rate, rate_change, rates_p_value

_BEYOND_CHANCE = 10
"""A level that is expected in almost no rows does not reach this many by chance."""


@dataclass(frozen=True, eq=False)
class Contingency:
    """Both sides' counts of each of `names` and then, if there are any, of all other levels together."""

    names: list[str]
    train: Floats
    test: Floats
    error_bound: float = 0.0
    """How far not knowing the unnamed levels can have moved the total variation."""

    @property
    def is_exact(self) -> bool:
        return len(self.names) == len(self.train) and not self.error_bound


def cross(train: Levels, test: Levels) -> Contingency:
    names = sorted(train.counts.keys() | test.counts.keys())
    for side, other in ((train, test), (test, train)):
        if side.unnamed_rows:
            names = [name for name in names if _is_above_the_cut(name, side, other)]
    counts = [np.array([side.counts.get(name, 0) for name in names], dtype=float) for side in (train, test)]
    rest = [side.total - named.sum() for side, named in zip((train, test), counts, strict=True)]
    if not any(rest):
        return Contingency(names, counts[0], counts[1])
    taken_as_absent = sum(
        min(side.unnamed_ceiling * int((named == 0).sum()), side.unnamed_rows) / side.total
        for side, named in zip((train, test), counts, strict=True)
    )
    bound = min(rest[0] / train.total, rest[1] / test.total) + taken_as_absent
    bound += 2 * (train.uncounted / train.total + test.uncounted / test.total)
    return Contingency(names, np.append(counts[0], rest[0]), np.append(counts[1], rest[1]), min(bound, 1.0))


def _is_above_the_cut(name: str, side: Levels, other: Levels) -> bool:
    """Where a side names only its frequent levels, those near its cut were named by luck or may be hidden.

    Both sides together must show a level to be well above it. So may the other alone, however small it is.
    """
    cut, rows = 2 * side.unnamed_ceiling + 4, other.counts.get(name, 0)
    if side.counts.get(name, 0) + rows > cut * (side.total + other.total) / side.total:
        return True
    ratio = other.total / side.total
    at_most = side.unnamed_ceiling * ratio
    return rows > max(at_most + 4 * math.sqrt(at_most * (1 + ratio)) + 5, _BEYOND_CHANCE)


def total_variation(table: Contingency) -> tuple[Estimate, float]:
    """The share of rows that would have to change level; and the same net of sampling noise."""
    m, n = float(table.train.sum()), float(table.test.sum())
    train, test = table.train / m, table.test / n
    distance = float(np.abs(train - test).sum() / 2)
    noise = _expected_distance(table.train + table.test, m, n)
    lost, kept = float(train[train > test].sum()), float(test[train > test].sum())
    margin = Z_95 * math.sqrt(max(lost * (1 - lost), 0) / m + max(kept * (1 - kept), 0) / n)
    interval = max(distance - noise - margin, 0), min(distance + margin, 1)
    net = max(distance - noise, 0) / (1 - noise) if noise < 0.999 else 0.0
    return Estimate(distance, interval, _p_value(table), table.error_bound), net


def _expected_distance(pooled: Floats, m: float, n: float) -> float:
    """The total variation that sampling noise alone gives, by de Moivre's mean deviation of a binomial."""
    share = m / (m + n)
    above = np.floor(pooled * share) + 1
    log_ways = (
        scipy.special.gammaln(pooled + 1)
        - scipy.special.gammaln(above + 1)
        - scipy.special.gammaln(pooled - above + 1)
    )
    deviation = (
        2 * above * np.exp(log_ways + above * math.log(share) + (pooled - above + 1) * math.log1p(-share))
    )
    without_replacement = np.sqrt((m + n - pooled) / (m + n - 1))
    return float(np.sum(deviation * without_replacement) * (1 / m + 1 / n) / 2)


def _chi_squared(table: Contingency) -> float:
    m, n = table.train.sum(), table.test.sum()
    return float(np.sum((table.train / m - table.test / n) ** 2 / (table.train + table.test)) * m * n)


def _p_value(table: Contingency) -> float:
    """Pearson's test, scaled to the mean and variance that it really has when levels are rare."""
    m, n, levels = int(table.train.sum()), int(table.test.sum()), len(table.train)
    if levels < 2:
        return 1.0
    if levels == 2:
        return rates_p_value(Rate(int(table.train[0]), m), Rate(int(table.test[0]), n))
    balance = m * n / (m + n) ** 2
    mean = (levels - 1) * (m + n) / (m + n - 1)
    variance = max(2 * (levels - 1) + float(np.sum((1 / balance - 6) / (table.train + table.test))), 2)
    return float(scipy.special.gammaincc(mean**2 / variance, _chi_squared(table) * mean / variance))


def cramers_v(table: Contingency) -> float:
    return min(math.sqrt(_chi_squared(table) / (table.train.sum() + table.test.sum())), 1.0)


def population_stability(train: Floats, test: Floats) -> float:
    """Over the cells that either side uses; an empty one counts as half a row."""
    used = train + test > 0
    p, q = (np.maximum(side[used], 0.5) / side.sum() for side in (train, test))
    return float(np.sum((p - q) * np.log(p / q)))


def jensen_shannon(train: Floats, test: Floats) -> float:
    """The distance in bits, from 0 to 1."""
    p, q = train / train.sum(), test / test.sum()
    nats = np.sum(scipy.special.rel_entr(p, (p + q) / 2) + scipy.special.rel_entr(q, (p + q) / 2)) / 2
    return min(math.sqrt(max(nats, 0) / math.log(2)), 1.0)


def unseen_rates(train: Levels, test: Levels, table: Contingency) -> tuple[Rate, Rate, Estimate]:
    """The share of rows expected in levels that train lacks, test's share in them, and the difference.

    The expectation is Good-Turing's: the train rows whose level would be unknown without that row.
    """
    frequent = sum(test.counts[name] for name in table.names if name not in train.counts)
    filtered = None if test.unnamed_rows else train.rare
    rates = _filtered_rates(train, filtered, test, table) if filtered else _plain_rates(train, test)
    # A long unnamed tail would hide a frequent new level, which cannot be part of it.
    if train.unnamed_rows and frequent / test.total > max(rates[1].share - rates[0].share, 0):
        expected, found = Rate(train.unnamed_ceiling, train.total), Rate(frequent, test.total)
        return expected, found, rate_change(expected, found)
    return rates


def _plain_rates(train: Levels, test: Levels) -> tuple[Rate, Rate, Estimate]:
    rare = train.unnamed_rows + sum(
        count for count in train.counts.values() if count <= train.unnamed_ceiling + 1
    )
    maybe_known = test.unnamed_ceiling * len(train.counts.keys() - test.counts.keys())
    unknown = sum(count for name, count in test.counts.items() if name not in train.counts)
    unknown += max(test.unnamed_rows - maybe_known, 0)
    clump = train.unnamed_ceiling + 1  # A level is named or not as a whole, so its rows count as one.
    expected, found = Rate(rare, train.total), Rate(unknown, test.total)
    return expected, found, rate_change(expected.in_clumps_of(clump), found.in_clumps_of(clump))


def _filtered_rates(
    train: Levels, rare: RareLevels, test: Levels, table: Contingency
) -> tuple[Rate, Rate, Estimate]:
    """Train's Bloom filter spots a known share of new rare levels, so their rows are scaled up by that."""
    unnamed = {name: count for name, count in test.counts.items() if name not in train.counts}
    frequent = sum(unnamed.pop(name, 0) for name in table.names)  # These cannot have been rare in train.
    counts = np.array(list(unnamed.values()))
    surely_new = float(counts[rare.bloom.misses(hashes_of(unnamed))].sum())
    likely_new = min(surely_new / rare.bloom.miss_rate, float(counts.sum()))
    expected, found = Rate(rare.singletons, rare.rows), Rate(frequent + round(likely_new), test.total)
    # The p-value rests only on the rows that were seen to be new, not on the scaled-up count.
    worth = (
        (frequent + surely_new) / (frequent + likely_new) if frequent + likely_new else rare.bloom.miss_rate
    )
    return expected, found, rate_change(expected, Rate(round(found.hits * worth), round(found.total * worth)))
