"""Changes in how pairs of numeric features move together."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.findings import Finding
from airflow_drift.core.registry import table_measure
from airflow_drift.measures.past.signatures import CORRELATION
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import TablePair
from airflow_drift.stats.dependence import spearman
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.estimate import Estimate, normal_interval, normal_p_value

MIN_PAIR_ROWS = 30


@table_measure(
    warn=0.2,
    block=0.5,
    largest=2,
    limited_in="features",
    kinds=["numeric"],
    yields_to="any",
    signature=CORRELATION,
)
def correlation_shift(tables: TablePair) -> Iterator[Finding]:
    """The change in Spearman's correlation.

    Each feature's largest shift and its three surest ones are kept.
    """
    if tables.compared and not tables.has_train_rows:
        yield Finding(
            measure="correlation_shift", reason="baseline_has_no_rows", message="a baseline keeps no rows"
        )
    candidates = [*tables.inputs, *(tables.compared.keys() & {tables.policy.target or ""})]
    names = [name for name in candidates if tables.columns[name].kind.compared_as == "numeric"]
    if len(names) < 2:
        return
    sample, note = tables.sample, tables.sample.note
    train, test = sample.columns("train", names), sample.columns("test", names)
    with ThreadPoolExecutor(2) as pool:
        before, after = pool.map(spearman, (train, test))
    shift, variance = after.value - before.value, before.variance + after.variance
    usable = np.isfinite(shift) & (np.minimum(before.rows, after.rows) >= MIN_PAIR_ROWS)
    np.fill_diagonal(usable, False)
    sizes = np.where(usable, np.abs(shift), -np.inf)
    surest = sizes - 3 * np.sqrt(np.where(usable, variance, 0))
    pairs = strongest_pairs(sizes, 1) | strongest_pairs(surest, 3)
    for i, j in sorted(pairs):
        # The pairs that are not kept had their chance too, and Holm's correction cannot count them.
        p_value = min(normal_p_value(shift[i, j], variance[i, j]) * usable.sum() / 2 / len(pairs), 1)
        yield measured(
            "correlation_shift",
            Estimate(shift[i, j], normal_interval(shift[i, j], variance[i, j]), p_value),
            feature=names[i],
            other_feature=names[j],
            n_train=int(before.rows[i, j]),
            n_test=int(after.rows[i, j]),
            train_value=before.value[i, j],
            test_value=after.value[i, j],
            message=f"correlation with {names[j]} "
            f"{formatting.change(round(before.value[i, j], 2), round(after.value[i, j], 2))}{note}",
            advice="Look for a join that misaligns rows, or a changed formula behind one of the two.",
        )


def strongest_pairs(scores: Floats, each: int) -> set[tuple[int, int]]:
    """Each row's highest finite scores, as (lower, higher) indexes."""
    best = np.argsort(-scores.round(12), axis=1, kind="stable")[:, :each]
    return {
        (min(i, j), max(i, j))
        for i, row in enumerate(best.tolist())
        for j in row
        if np.isfinite(scores[i, j])
    }
