"""How many predictions there are to judge, and how many had to be left out."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from airflow_drift.core import formatting
from airflow_drift.core.findings import Finding
from airflow_drift.core.registry import Measure
from airflow_drift.gate.limits import Limit
from airflow_drift.measures import rows as sizes
from airflow_drift.measures import strays
from airflow_drift.measures.model.evaluation import Evaluation
from airflow_drift.measures.model.metrics import metric, within
from airflow_drift.measures.recording import measured
from airflow_drift.policy import Policy
from airflow_drift.policy.model import Bound, MetricLimits
from airflow_drift.profiles.tables import Side
from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.ordered import finite
from airflow_drift.stats.rates import Rate

_MOST_MISSING = {"warn": 0.01, "block": 0.5}


def _rows(model: Evaluation) -> Finding:
    rows = {side: model.whole[side].rows if side in model.whole else 0 for side in model.profiles}
    return sizes.rows_finding(rows.get("train"), rows["test"])


def _limits_on_missing(measure: Measure, finding: Finding, policy: Policy) -> Iterator[Limit]:
    """Each level comes from the `model` section, or else `thresholds`, or else the default."""
    limits = policy.model.metrics.get(measure.name, MetricLimits())
    written: dict[str, Any] = {}
    for given in filter(None, (policy.thresholds.get(measure.name), limits.max)):
        written |= given.model_dump(exclude_none=True)
    most = Bound(**{level: at for level, at in (_MOST_MISSING | written).items() if at != "off"})
    yield from within(finding, limits.min, "below")
    for limit in within(finding, most, "above"):
        yield limit if limit.level in written else replace(limit, origin="default")


def _all_missing(model: Evaluation) -> list[Finding]:
    names = filter(None, (model.columns.label, model.columns.output, model.columns.champion))
    return [_missing(model, name) for name in dict.fromkeys(names)]


def _missing(model: Evaluation, name: str) -> Finding:
    rates: dict[Side, Rate] = {}
    for side, profile in model.profiles.items():
        if (column := profile.columns.get(name)) and column.rows:
            holds_classes = model.outputs == "classes" or (
                model.outputs == "scores" and name == model.columns.label
            )
            unusable = column.levels.counts.get("", 0) if holds_classes and column.levels else column.blank
            if model.outputs == "numbers" and column.numbers:
                unusable += column.numbers.bins.total - finite(column.numbers.bins).total
            rates[side] = Rate(column.missing + unusable, column.rows)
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


def _infinite_predictions(model: Evaluation) -> Iterator[Finding]:
    """The errors are taken without them, though a single one makes the true error infinite."""
    numbers = model.profiles["test"].columns[model.columns.output].numbers
    if model.outputs == "numbers" and numbers and (rows := numbers.bins.total - finite(numbers.bins).total):
        yield measured(
            "infinite",
            Estimate(rows / numbers.bins.total),
            feature=model.columns.output,
            at_least="block",
            message=f"infinite in {formatting.plural(rows, 'test row')}",
            advice="Look for an overflow or a division by zero in the model.",
        )


_MISSING, _MISSING_DROP = metric(
    "missing", "The share of rows left out as NULL.", lower_is_better=True, largest=1
)
MEASURES = [
    replace(sizes.rows, scope="predictions", compute=_rows),
    replace(_MISSING, scope="predictions", compute=_all_missing, limits=_limits_on_missing, rank=2),
    _MISSING_DROP,
    replace(strays.infinite, scope="predictions", compute=_infinite_predictions),
]
