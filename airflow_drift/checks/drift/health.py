"""The health of the training set: redundant features, too few rows, and features that leak the target."""

from collections.abc import Iterator

import numpy as np

from airflow_drift.checks.drift.correlation import MIN_PAIR_ROWS, strongest_pairs
from airflow_drift.checks.recording import measured
from airflow_drift.core import formatting
from airflow_drift.core.findings import FeatureKind, Finding
from airflow_drift.stats import dependence
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.estimate import Estimate, normal_interval

_STRONG_CORRELATION = 0.7
_REDUNDANT_CORRELATION = 0.9
_HIGH_VIF = 10
_FEW_ROWS_PER_FEATURE = 10
_MAX_TARGET_CLASSES = 50


def collinearity_findings(names: list[str], sample: Floats, note: str) -> Iterator[Finding]:
    """Each feature's most correlated partner, and up to three strongly correlated ones."""
    if len(names) < 2:
        return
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


def dimension_findings(
    names: list[str], sample: Floats, rows: int, features: int, note: str
) -> Iterator[Finding]:
    """`vif` for each of `names`, and how the table's `rows` compare with the number of its `features`."""
    kept, complete = _complete_rows(sample)
    components = ""
    if len(kept) >= 2:
        z = dependence.standardise(complete)
        correlations = z.T @ z / len(z)
        yield from _vif_findings([names[index] for index in kept], correlations, len(z), note)
        needed = dependence.components_holding(correlations, 0.95)
        components = (
            f"{needed} principal components hold 95% of the variance of {len(kept)} numeric features{note}"
        )
        yield Finding(measure="principal_components", value=needed, n_train=len(z), message=components)
        for index in sorted(set(range(len(names))) - set(kept)):
            message = "constant in train, or too often missing to regress"
            yield Finding(measure="vif", feature=names[index], reason="too_few_values", message=message)
    yield rows_per_feature(rows, features, components)


def rows_per_feature(rows: int, features: int, components: str = "") -> Finding:
    ratio = rows / features
    return measured(
        "rows_per_feature",
        Estimate(ratio),
        n_train=rows,
        train_value=ratio,
        message="; ".join(
            filter(None, [f"{rows:,} train rows for {formatting.plural(features, 'feature')}", components])
        ),
        advice="So few rows invite overfitting: get more, select features with L1, or use PCA."
        if ratio < _FEW_ROWS_PER_FEATURE
        else None,
    )


def _complete_rows(sample: Floats) -> tuple[list[int], Floats]:
    """The columns that vary, and the rows that have them all. The sparsest go while too few rows are left."""
    present = np.isfinite(sample)
    kept = [int(index) for index in np.argsort(-present.sum(axis=0), kind="stable")]
    complete = np.logical_and.accumulate(present[:, kept], axis=1).sum(axis=0)
    while kept and complete[len(kept) - 1] < max(min(len(sample) / 2, 10 * len(kept)), 3):
        kept.pop()
    rows = sample[present[:, kept].all(axis=1)]
    kept = [index for index in sorted(kept) if rows[:, index].min() < rows[:, index].max()]
    return kept, rows[:, kept]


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


def leakage_findings(
    kinds: dict[str, FeatureKind], sample: Floats, target: str, note: str
) -> Iterator[Finding]:
    """How nearly each feature alone determines the target. `sample` has a column for each of `kinds`."""
    sample = sample[~np.isnan(sample[:, list(kinds).index(target)])]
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
