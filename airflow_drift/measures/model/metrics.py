"""A model's metrics, and the limits that the policy's `model` section sets on them."""

from collections.abc import Iterator
from dataclasses import replace

from airflow_drift.core import formatting
from airflow_drift.core.findings import Direction, Finding, Status
from airflow_drift.core.registry import Measure, performance_measure
from airflow_drift.gate.limits import LEVELS, Limit
from airflow_drift.measures.model.evaluation import Scored
from airflow_drift.measures.recording import measured
from airflow_drift.policy import Policy
from airflow_drift.policy.model import Bound, MetricLimits


def within(finding: Finding, bound: Bound | None, direction: Direction) -> Iterator[Limit]:
    """A value equal to a minimum or maximum is within it. An undefined one never is."""
    size, sign = finding.size, 1 if direction == "above" else -1
    for level in LEVELS:
        if (at := getattr(bound, level, None)) is not None:
            outcome: Status = level if size is None or round(sign * (size - at), 12) > 0 else "pass"
            if size is None and finding.segment_column is not None:
                outcome = "warn"  # A segment may rightly have one class only.
            yield Limit(level, "policy", at, size, outcome, direction)


def metric(
    name: str, about: str, lower_is_better: bool = False, largest: float | None = None
) -> list[Measure]:
    """A metric that `Performance` holds, and its drop from train to test."""

    def written(finding: Finding, policy: Policy) -> MetricLimits:
        is_of_a_class = finding.feature is not None and name in _OF_CLASSES
        by_metric = (
            policy.model.classes.get(finding.feature or "", {}) if is_of_a_class else policy.model.metrics
        )
        return by_metric.get(name, _NO_LIMITS)

    def limits(_: Measure, finding: Finding, policy: Policy) -> list[Limit]:
        given = written(finding, policy)
        return [*within(finding, given.min, "below"), *within(finding, given.max, "above")]

    def with_drop(finding: Finding, policy: Policy) -> list[Finding]:
        return [finding, _drop(finding, lower_is_better)] if written(finding, policy).max_drop else [finding]

    return [
        performance_measure(
            name=name,
            about=about,
            direction="above" if lower_is_better else "below",
            largest=largest,
            limited_in="model",
            limits=limits,
            restate=with_drop,
        )(lambda scored: _findings(name, scored)),
        Measure(
            name=f"{name}_drop",
            scope="performance",
            limited_in=None,
            limits=lambda _, finding, policy: within(finding, written(finding, policy).max_drop, "above"),
            restate=lambda *_: [],  # A stored one follows from the metric again, under this policy.
        ),
    ]


def _findings(metric: str, scored: Scored) -> Iterator[Finding]:
    train, test = scored.train, scored.test
    for name, found in [(None, test.metrics), *test.by_class.items()]:
        if estimate := found.get(metric):
            on_train = (
                (train.metrics if name is None else train.by_class[name])[metric].value if train else None
            )
            stated = (
                f"undefined ({estimate.reason})"
                if estimate.value is None
                else formatting.number(estimate.value)
            )
            yield measured(
                metric,
                estimate,
                feature=name,
                size=estimate.value,
                n_train=train.rows if train else None,
                n_test=test.rows,
                train_value=on_train,
                test_value=estimate.value,
                message=f"{metric} is {stated} on test"
                + ("" if on_train is None else f", {formatting.number(on_train)} on train"),
            )


def _drop(finding: Finding, lower_is_better: bool) -> Finding:
    """How much worse test is than train."""
    before, after = finding.train_value, finding.test_value
    drop, reason = None, finding.reason or "no_train_value"
    message = f"the drop in {finding.measure} is undefined ({reason})"
    if before is not None and after is not None:
        drop, reason = (after - before if lower_is_better else before - after), ""
        message = f"{finding.measure} {formatting.change(before, after)} from train to test"
    return replace(
        finding,
        measure=f"{finding.measure}_drop",
        value=drop,
        size=drop,
        ci_low=None,
        ci_high=None,
        p_value=None,
        error_bound=finding.error_bound and 2 * finding.error_bound,
        reason=reason or None,
        message=message,
    )


_NO_LIMITS = MetricLimits()
_OF_CLASSES = {
    "precision": "The share of the rows called positive that are.",
    "recall": "The share of the positive rows that are found.",
    "f1": "The harmonic mean of precision and recall.",
}
_SHARES = {
    "roc_auc": "How often a positive row scores over a negative one.",
    "average_precision": "The mean precision at each positive row's score.",
    "accuracy": "The share of the rows that are called rightly.",
    "balanced_accuracy": "The mean of the classes' recalls.",
    "mcc": "Matthews' correlation between labels and predictions.",
    "specificity": "The share of the negative rows that are called so.",
    "r2": "The share of the label's variance that is explained.",
    **_OF_CLASSES,
    **{
        f"{mean}_{name}": f"The {mean} mean of `{name}` over classes."
        for name in _OF_CLASSES
        for mean in ("macro", "weighted")
    },
}
METRICS = [
    *(measure for name, about in _SHARES.items() for measure in metric(name, about, largest=1)),
    *metric("tp", "Positive rows that are called so."),
    *metric("fp", "Negative rows that are called positive.", lower_is_better=True),
    *metric("fn", "Positive rows that are called negative.", lower_is_better=True),
    *metric("tn", "Negative rows that are called so."),
    *metric("log_loss", "The mean negative log of the true class's probability.", lower_is_better=True),
    *metric("brier", "The mean squared error of the probabilities.", lower_is_better=True, largest=1),
    *metric("mae", "The mean absolute error.", lower_is_better=True),
    *metric("rmse", "The root of the mean squared error.", lower_is_better=True),
]
