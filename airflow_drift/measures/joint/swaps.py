"""Two columns that each hold in test what the other held in train. Profiles show it, so a baseline can."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from airflow_drift.core.descriptions import FACT, table_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.subjects import MAX_PAIRWISE_FEATURES, ColumnPair, TablePair
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.ordered import quantiles

SWAP_ADVICE = "Check the order of the columns in the query, insert or file header."
_SHARES = np.linspace(0.05, 0.95, 19)
_MOVED = 0.1


@table_measure(block=1, largest=1, limited_in=None, role="explains", rank=2, display=FACT)
def swapped(tables: TablePair) -> Iterator[Finding]:
    """Two columns that each look far more like the other did in train than like themselves."""
    own = {name: _distance(column, column) for name, column in tables.compared.items()}
    moved = sorted((name for name in own if own[name] >= _MOVED), key=lambda name: (-own[name], name))
    pairs = []
    for first, second in combinations(sorted(moved[:MAX_PAIRWISE_FEATURES]), 2):
        one, other = tables.columns[first], tables.columns[second]
        if (there := _distance(one, other)) < own[first] / 2 and (back := _distance(other, one)) < own[
            second
        ] / 2:
            pairs.append(((there + back) / (own[first] + own[second]), first, second))
    taken = set[str]()
    for left, first, second in sorted(pairs):
        if left < 1 / 3 and taken.isdisjoint((first, second)):
            taken |= {first, second}
            for name, partner in ((first, second), (second, first)):
                yield Finding(
                    measure="swapped",
                    feature=name,
                    other_feature=partner,
                    value=1,
                    size=1,
                    message=f"looks swapped with {partner}",
                    advice=SWAP_ADVICE,
                )


def may_be_swapped(one: ColumnPair, other: ColumnPair) -> bool:
    """Whether their values fit each other's places about as well as their own."""
    if one.why_not_compared or other.why_not_compared:
        return False
    return (
        _distance(one, other) + _distance(other, one) < _distance(one, one) + _distance(other, other) + _MOVED
    )


def _distance(was: ColumnPair, now: ColumnPair) -> float:
    """From one column in train to another in test. Unlike KS, it grows on once the two no longer overlap."""
    if was.kind.compared_as != now.kind.compared_as:
        return np.inf
    if was.kind.compared_as == "categorical":
        train, test = was.levels[0], now.levels[1]
        shared = train.counts.keys() & test.counts.keys()
        return 1 - sum(
            min(train.counts[each] / train.total, test.counts[each] / test.total) for each in sorted(shared)
        )
    before, after = was.shared(_quantiles)[0], now.shared(_quantiles)[1]
    middle, spread = before[len(before) // 2], (before[-1] - before[0]) / 2 or 1
    with np.errstate(over="ignore", invalid="ignore"):
        return float(
            np.abs(np.arcsinh((before - middle) / spread) - np.arcsinh((after - middle) / spread)).mean()
        )


def _quantiles(column: ColumnPair) -> list[Floats]:
    return [np.clip(quantiles(side.bins, _SHARES) + side.origin, -1e300, 1e300) for side in column.numbers]
