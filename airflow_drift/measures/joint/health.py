"""The health of the training set: redundant features, too few rows, and features that leak the target."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Display, table_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.joint.correlation import MIN_PAIR_ROWS, strongest_pairs
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import TablePair
from airflow_drift.stats import dependence
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.estimate import Estimate, normal_interval

_STRONG_CORRELATION = 0.7
_REDUNDANT_CORRELATION = 0.9
_HIGH_VIF = 10
_FEW_ROWS_PER_FEATURE = 10
_MAX_TARGET_CLASSES = 50
_OF_NUMBERS: dict[str, Any] = {
    "limited_in": "features",
    "kinds": ["numeric", "boolean"],
    "display": Display(is_health=True),
}


@table_measure(**_OF_NUMBERS, largest=1, role="informs")
def collinearity(tables: TablePair) -> Iterator[Finding]:
    """Pearson's r in train: each feature's closest partner, and up to three strongly correlated ones."""
    if len(names := tables.inputs) < 2:
        return
    sample, note = tables.sample.columns("train", names), tables.sample.note
    found = dependence.pearson(sample)
    r = np.where(found.rows >= MIN_PAIR_ROWS, found.value, np.nan)
    sizes = np.nan_to_num(np.abs(r), nan=-np.inf)
    np.fill_diagonal(sizes, -np.inf)
    strong = {pair for pair in strongest_pairs(sizes, 3) if sizes[pair] >= _STRONG_CORRELATION}
    for i, j in sorted(strongest_pairs(sizes, 1) | strong):
        message, advice = f"correlates with {names[j]} in train (r = {r[i, j]:.3f}){note}", None
        if sizes[i, j] >= _REDUNDANT_CORRELATION:
            advice = f"They say nearly the same: drop {names[j]} or {names[i]}, or use ridge or PCA."
        partial = np.nan_to_num(np.abs(dependence.partial_correlations(r, i, j)), nan=np.inf)
        if (i, j) in strong and partial.min() < 0.1:
            third = names[int(partial.argmin())]
            message += f"; with {third} held fixed almost none is left (partial r = {partial.min():.2f})"
            advice = f"Both move with {third}: consider keeping it, and dropping {names[i]} or {names[j]}."
        low, high = normal_interval(r[i, j], found.variance[i, j])
        yield measured(
            "collinearity",
            Estimate(r[i, j], (max(low, -1), min(high, 1))),
            feature=names[i],
            other_feature=names[j],
            n_train=int(found.rows[i, j]),
            train_value=r[i, j],
            message=message,
            advice=advice,
        )


@table_measure(**_OF_NUMBERS, role="informs")
def vif(tables: TablePair) -> Iterator[Finding]:
    """How well the other numeric features explain each one in train, as 1 / (1 - R squared)."""
    if joint := tables.shared(_on_complete_rows):
        kept, correlations, rows = joint
        yield from _vif_findings(kept, correlations, rows, tables.sample.note)
        for name in sorted(set(tables.inputs) - set(kept)):
            message = "constant in train, or too often missing to regress"
            yield Finding(measure="vif", feature=name, reason="too_few_values", message=message)


@table_measure(limited_in=None, role="informs")
def principal_components(tables: TablePair) -> Iterator[Finding]:
    """How many hold 95% of the variance of train's numeric features."""
    if joint := tables.shared(_on_complete_rows):
        kept, correlations, rows = joint
        needed, note = dependence.components_holding(correlations, 0.95), tables.sample.note
        message = (
            f"{needed} principal components hold 95% of the variance of {len(kept)} numeric features{note}"
        )
        yield Finding(measure="principal_components", value=needed, n_train=rows, message=message)


@table_measure(direction="below", display=Display(is_health=True), role="informs")
def rows_per_feature(tables: TablePair) -> Finding | None:
    """Train rows over compared features. Its limits are lower ones."""
    if not (tables.has_train_rows and tables.features):
        return None
    rows, features = tables.train.rows, len(tables.features)
    ratio, components = rows / features, [each.message for each in principal_components.findings(tables)]
    return measured(
        "rows_per_feature",
        Estimate(ratio),
        n_train=rows,
        train_value=ratio,
        message="; ".join([f"{rows:,} train rows for {formatting.plural(features, 'feature')}", *components]),
        advice="So few rows invite overfitting: get more, select features with L1, or use PCA."
        if ratio < _FEW_ROWS_PER_FEATURE
        else None,
    )


def _on_complete_rows(tables: TablePair) -> tuple[list[str], Floats, int] | None:
    """The features that vary, their correlations, and the rows that have them all.

    The sparsest go while too few rows are left.
    """
    if len(tables.inputs) < 2:
        return None
    sample = tables.sample.columns("train", tables.inputs).T
    present = np.isfinite(sample)
    kept = [int(index) for index in np.argsort(-np.count_nonzero(present, axis=1), kind="stable")]
    complete = list(map(np.count_nonzero, accumulate(present[kept], np.logical_and)))
    while kept and complete[len(kept) - 1] < max(min(sample.shape[1] / 2, 10 * len(kept)), 3):
        kept.pop()
    columns = sample.compress(present[kept].all(axis=0), axis=1)
    kept = [index for index in sorted(kept) if columns[index].min() < columns[index].max()]
    z = dependence.standardise(columns[kept].T)
    return ([tables.inputs[index] for index in kept], z.T @ z / len(z), len(z)) if len(kept) >= 2 else None


def _vif_findings(names: list[str], correlations: Floats, rows: int, note: str) -> Iterator[Finding]:
    factors = dependence.variance_inflation(correlations)
    dependent = [name for name, factor in zip(names, factors, strict=True) if np.isinf(factor)]
    for name, factor in zip(names, factors, strict=True):
        advice = f"Drop {name}, or use L1, ridge or PCA: a linear model's coefficients are unstable with it."
        if rows <= len(names):
            estimate, message = (
                Estimate(None, reason="too_few_values"),
                "more numeric features than complete rows",
            )
        elif np.isinf(factor):
            others = formatting.listing([other for other in dependent if other != name])
            estimate, message = (
                Estimate(None, reason="exact_dependence"),
                f"an exact linear combination of {others}",
            )
        else:
            estimate = Estimate(factor)
            message = (
                f"the other features explain {formatting.percent(max(1 - 1 / factor, 0))} of its variance"
            )
        yield measured(
            "vif",
            estimate,
            feature=name,
            n_train=rows,
            train_value=estimate.value,
            at_least="block" if estimate.value is None else None,
            message=message + note,
            advice=advice if factor >= _HIGH_VIF else None,
        )


@table_measure(warn=0.95, largest=1, limited_in="features", kinds=["numeric", "categorical"], needs="target")
def target_leakage(tables: TablePair) -> Iterator[Finding]:
    """The share of the target's variance in train that one feature alone predicts."""
    if not (tables.target and tables.covered):
        return
    target, note = tables.target.name, tables.sample.note
    kinds = {name: tables.columns[name].kind.compared_as for name in [*tables.covered, target]}
    sample = tables.sample.columns("train", list(kinds))
    sample = sample[~np.isnan(sample[:, -1])]
    if len(sample) < MIN_PAIR_ROWS:
        return
    columns = dict(zip(kinds, sample.T, strict=True))
    labels = columns.pop(target)
    classes, counts = np.unique(labels, return_counts=True)
    if kinds[target] == "numeric":
        encoded = dependence.midranks(labels)[:, None]
    else:
        encoded = (labels[:, None] == classes[np.argsort(-counts)[:_MAX_TARGET_CLASSES]]).astype(float)
    if len(labels) - counts.max() < 10:  # Any feature can single out a handful of rows.
        return
    for name, values in columns.items():
        share = dependence.explained_share(values, encoded, kinds[name] == "numeric") or 0.0
        yield measured(
            "target_leakage",
            Estimate(share),
            feature=name,
            n_train=len(labels),
            train_value=share,
            message=f"alone predicts {formatting.percent(round(share, 3))} "
            f"of the variation in {target}{note}",
            advice=f"Likely leakage: drop {name} unless it is known before {target} is."
            if share >= 0.9
            else None,
        )
