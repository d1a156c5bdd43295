"""How many predictions there are to judge, and how many had to be left out."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.model.evaluation import Evaluation
from airflow_drift.measures.model.limits import in_range, within, written
from airflow_drift.measures.model.metrics import metric
from airflow_drift.measures.numbers import outliers
from airflow_drift.measures.recording import measured
from airflow_drift.measures.table import rows as sizes
from airflow_drift.policy import Policy
from airflow_drift.policy.limits import Limit, standard_limits
from airflow_drift.policy.model import Bound
from airflow_drift.profiles.requests import CountsOf, ScoresOf
from airflow_drift.profiles.tables import Side
from airflow_drift.stats.distributions import Counts
from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.ordered import finite, quantiles
from airflow_drift.stats.rates import Rate, rate_change

_MOST_MISSING = {"warn": 0.01, "block": 0.5}
_FIFTHS = ("lowest", "second lowest", "middle", "second highest", "highest")


def _rows(model: Evaluation) -> Finding:
    rows = {side: model.whole[side].rows if side in model.whole else 0 for side in model.profiles}
    return sizes.rows_finding(rows.get("train"), rows["test"])


def _limits_on_missing(measure: Measure, finding: Finding, policy: Policy) -> Iterator[Limit]:
    """Each level comes from the `model` section, or else `thresholds`, or else the default."""
    limits = written(measure.name, finding, policy)
    levels: dict[str, Any] = {}
    for given in filter(None, (policy.thresholds.get(measure.name), limits.max)):
        levels |= given.model_dump(exclude_none=True)
    most = Bound(**{level: at for level, at in (_MOST_MISSING | levels).items() if at != "off"})
    yield from within(finding, limits.min, "below")
    for limit in within(finding, most, "above"):
        yield limit if limit.level in levels else replace(limit, origin="default")


def _all_missing(model: Evaluation) -> list[Finding]:
    columns = model.columns
    names = (not columns.estimate and columns.label, columns.output, model.has_champion and columns.champion)
    return [_missing(model, name) for name in dict.fromkeys(names) if name]


def _left_out(model: Evaluation, name: str) -> dict[Side, Rate]:
    rates: dict[Side, Rate] = {}
    for side, profile in model.profiles.items():
        if (column := profile.columns.get(name)) and column.rows:
            holds_classes = model.outputs == "classes" or (
                model.outputs == "scores" and name == model.columns.label
            )
            unusable = column.levels.counts.get("", 0) if holds_classes and column.levels else column.blank
            if model.outputs in ("numbers", "ranks") and column.numbers:
                unusable += column.numbers.bins.total - finite(column.numbers.bins).total
            rates[side] = Rate(column.missing + unusable, column.rows)
    return rates


def _missing(model: Evaluation, name: str) -> Finding:
    rates = _left_out(model, name)
    if "test" not in rates:
        return Finding(measure="missing", feature=name, reason="no_rows", message="no rows")
    train, test = rates.get("train"), rates["test"]
    return measured(
        "missing",
        Estimate(test.share, test.interval),
        feature=name,
        n_train=train.total if train else None,
        n_test=test.total,
        train_value=train.share if train else None,
        test_value=test.share,
        message="left out as NULL or unusable: "
        + ", ".join(f"{r.hits:,} of {r.total:,} {side} rows" for side, r in rates.items()),
        advice="The metrics say nothing about those rows. Find out why they have no value."
        if test.hits
        else None,
    )


def _skipped_rows(model: Evaluation) -> Finding | None:
    if not model.has_champion:
        return None
    own, other = (
        _left_out(model, name or "")["test"] for name in (model.columns.output, model.columns.champion)
    )
    return measured(
        "skipped_rows",
        rate_change(other, own),
        size=max(own.share - other.share, 0),
        n_test=own.total,
        train_value=other.share,
        test_value=own.share,
        message=f"the challenger has no prediction for {formatting.percent(own.share)} of the rows, "
        f"and the champion for {formatting.percent(other.share)}",
        advice="Only rows that both predict are compared. Find out why the challenger skips the others."
        if own.hits > other.hits
        else None,
    )


def _lost_by_class(model: Evaluation, confusion: Counts) -> list[tuple[str, Rate]]:
    labelled = [0] * len(confusion)
    for (name,), rows in model.summary(CountsOf("test", [model.columns.label])).items():
        if name:
            labelled[model.class_index[name]] += rows
    names = {model.class_index[name]: shown for name, shown in model.classes.items()}
    return [
        (f"class {names.get(at)!r}", Rate(rows - used, rows))
        for at, (rows, used) in enumerate(zip(labelled, confusion.sum(axis=1).tolist(), strict=True))
    ]


def _lost_by_amount(model: Evaluation) -> list[tuple[str, Rate]]:
    """Fifths of the labels stand for classes."""
    label, output = model.columns.label, model.columns.output
    if not _left_out(model, output)["test"].hits:
        return []
    labelled, used = (model.summary(ScoresOf("test", label, (), 0, pair))[()].bins for pair in (None, output))
    edges = quantiles(labelled, [0.2, 0.4, 0.6, 0.8])
    sizes = (np.bincount(np.searchsorted(edges, b.low), b.counts, len(_FIFTHS)) for b in (labelled, used))
    return [
        (f"the {name} labels", Rate(max(int(rows - kept), 0), int(rows)))
        for name, rows, kept in zip(_FIFTHS, *sizes, strict=True)
    ]


def _missing_by_class(model: Evaluation) -> Finding | None:
    test = model.whole.get("test")
    if test is None or (test.confusion is None and model.outputs != "numbers"):
        return None
    lost = _lost_by_amount(model) if test.confusion is None else _lost_by_class(model, test.confusion)
    everyone = Rate(sum(own.hits for _, own in lost), sum(own.total for _, own in lost))
    found = []
    for name, own in lost:
        if own.hits and own.total < everyone.total:
            rest = Rate(everyone.hits - own.hits, everyone.total - own.total)
            found.append((rate_change(rest, own), rest, own, name))
    if not found:
        return Finding(
            measure="missing_by_class", value=0, size=0, test_value=0, message="no class lacks predictions"
        )
    gap, rest, own, name = max(found, key=lambda each: (each[0].interval or (0,))[0])
    return measured(
        "missing_by_class",
        gap,
        size=max(gap.value or 0, 0),
        p_value=min((gap.p_value or 0) * len(lost), 1),
        n_test=everyone.total,
        test_value=gap.value,
        message=f"{model.columns.output!r} is missing for {formatting.percent(own.share)} of {name} "
        f"and {formatting.percent(rest.share)} of the other rows",
        advice="The metrics leave those rows out, so they mislead. Find out why they have no prediction.",
    )


def _limits_on_gap(measure: Measure, finding: Finding, policy: Policy) -> Iterator[Limit]:
    given = written(measure.name, finding, policy)
    yield from in_range(finding, given)
    if not given.max:
        yield from standard_limits(measure, finding, policy)


def _infinite_predictions(model: Evaluation) -> Iterator[Finding]:
    """One infinite prediction makes a regression's error infinite. An infinite score can still be ranked."""
    numbers = model.profiles["test"].columns[model.columns.output].numbers
    if model.outputs != "classes" and numbers and (rows := numbers.bins.total - finite(numbers.bins).total):
        yield measured(
            "infinite",
            Estimate(rows / numbers.bins.total),
            feature=model.columns.output,
            test_value=rows / numbers.bins.total,
            at_least="block" if model.outputs == "numbers" else "warn",
            message=f"infinite in {formatting.plural(rows, 'test row')}",
            advice="Look for an overflow or a division by zero in the model.",
        )


_share_left_out = partial(metric, lower_is_better=True, largest=1, scope="predictions")
MEASURES = [
    replace(sizes.rows, scope="predictions", compute=_rows),
    _share_left_out(
        "missing",
        "The share of rows left out as NULL.",
        compute=_all_missing,
        limits=_limits_on_missing,
        rank=2,
    ),
    _share_left_out(
        "missing_by_class",
        "How much more often one class, or fifth of the amounts, lacks a prediction than the others do.",
        compute=_missing_by_class,
        limits=_limits_on_gap,
        warn=0.05,
        block=0.2,
        rank=3,
    ),
    _share_left_out(
        "skipped_rows",
        "How much more often the challenger lacks a prediction than the champion does.",
        compute=_skipped_rows,
        limits=_limits_on_gap,
        warn=0.01,
        block=0.05,
        rank=3,
    ),
    replace(outliers.infinite, scope="predictions", compute=_infinite_predictions),
]
