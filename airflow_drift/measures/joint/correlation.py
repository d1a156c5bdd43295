"""Changes in how pairs of numeric features move together."""

import math
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import table_measure
from airflow_drift.core.findings import Finding
from airflow_drift.core.monitor import Monitor
from airflow_drift.core.threads import ThreadGroup
from airflow_drift.measures.groups import grouping
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import TablePair
from airflow_drift.profiles.tables import RankCorrelations, Side
from airflow_drift.stats.dependence import spearman, standard_ranks
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.estimate import Estimate, normal_interval, normal_p_value

MIN_PAIR_ROWS = 30
_ROUNDING = 0.0005
"""Of a stored correlation."""


@table_measure(
    warn=0.2,
    block=0.5,
    largest=2,
    limited_in="features",
    kinds=["numeric"],
    role="joint",
)
def correlation_shift(tables: TablePair) -> Iterator[Finding]:
    """The change in Spearman's correlation.

    Each feature's largest shift and its three surest ones are kept.
    """
    found = tables.shared(correlations)
    before, after = found.get("train") or tables.train.correlations, found.get("test")
    if after and not before and not tables.has_train_rows and len(tables.compared.keys() & after.names) > 1:
        message = "the baseline is from a run that kept no correlations"
        yield Finding(measure="correlation_shift", reason="not_in_baseline", message=message)
    if not (before and after):
        return
    names = [name for name in after.names if name in tables.compared and name in before.names]
    bound = 0 if tables.has_train_rows else math.inf if before.is_merged else _ROUNDING
    before, after, note = _among(before, names), _among(after, names), tables.sample.note
    shift, variance = after.values - before.values, before.variances + after.variances
    if len(names) < 2:
        return
    usable = np.isfinite(shift) & (np.minimum(before.rows, after.rows) >= MIN_PAIR_ROWS)
    np.fill_diagonal(usable, False)
    sizes = np.where(usable, np.abs(shift), -np.inf)
    surest = sizes - 3 * np.sqrt(np.where(usable, variance, 0))
    pairs = strongest_pairs(sizes, 1) | strongest_pairs(surest, 3)
    for i, j in sorted(pairs):
        rows = int(before.rows[i, j]), int(after.rows[i, j])
        factors = _design_effects(tables, [names[i], names[j]], rows)
        spread = before.variances[i, j] * factors[0] + after.variances[i, j] * factors[1]
        # Correct for the pairs that were tested but not reported, since the judge never sees those.
        p_value = min(normal_p_value(shift[i, j], spread) * usable.sum() / 2 / len(pairs), 1)
        yield measured(
            "correlation_shift",
            Estimate(shift[i, j], normal_interval(shift[i, j], spread), p_value, bound),
            feature=names[i],
            other_feature=names[j],
            n_train=rows[0],
            n_test=rows[1],
            effective_rows=round(min(rows[0] / factors[0], rows[1] / factors[1]))
            if max(factors) > 1
            else None,
            train_value=before.values[i, j],
            test_value=after.values[i, j],
            message=f"correlation with {names[j]} "
            f"{formatting.change(round(before.values[i, j], 2), round(after.values[i, j], 2))}{note}",
            advice="Look for a join that misaligns rows, or a changed formula behind one of the two.",
        )


def correlations(tables: TablePair) -> dict[Side, RankCorrelations]:
    """Of each side that has rows and two numeric columns."""
    numeric = [name for name in tables.described if tables.columns[name].kind.compared_as == "numeric"]
    if len(numeric) < 2:
        return {}
    sample = tables.sample

    def of(side: Side) -> RankCorrelations | None:
        names = [name for name in numeric if len(sample.by_side[side].get(name, ()))]
        if len(names) < 2:
            return None
        found = spearman([sample.by_side[side][name] for name in names])
        return RankCorrelations(tuple(names), found.value, found.variance, found.rows)

    jobs = {side: partial(of, side) for side in sample.by_side}
    return {side: each for side, each in ThreadGroup(Monitor()).run(jobs, tables.threads).items() if each}


def _among(matrix: RankCorrelations, names: list[str]) -> RankCorrelations:
    places = [matrix.names.index(name) for name in names]
    own = np.ix_(places, places)
    return RankCorrelations(tuple(names), matrix.values[own], matrix.variances[own], matrix.rows[own])


def _design_effects(tables: TablePair, pair: list[str], rows: tuple[int, int]) -> tuple[float, float]:
    if not (groups := tables.shared(grouping)):
        return 1, 1

    def influence(side: Side) -> list[Floats]:
        """How far each row pulls the correlation."""
        x, y = (tables.shared(_standard_ranks)(side, name) for name in pair)
        return [x * y - np.mean(x * y) * (x * x + y * y) / 2]

    return groups.factors(groups.icc_of(influence), rows)


def _standard_ranks(tables: TablePair) -> Callable[[Side, str], Floats]:
    return cache(lambda side, name: standard_ranks(tables.sample.by_side[side][name]))


def strongest_pairs(scores: Floats, each: int) -> set[tuple[int, int]]:
    """Each row's highest finite scores, as (lower, higher) indexes."""
    best = np.argsort(-scores.round(12), axis=1, kind="stable")[:, :each]
    return {
        (min(i, j), max(i, j))
        for i, row in enumerate(best.tolist())
        for j in row
        if np.isfinite(scores[i, j])
    }
