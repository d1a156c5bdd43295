"""The limits that the policy's `model` section sets on a metric."""

from collections.abc import Iterator

from airflow_drift.core.findings import Direction, Finding, Status
from airflow_drift.policy import Policy
from airflow_drift.policy.limits import LEVELS, Limit
from airflow_drift.policy.model import Bound, MetricLimits

OF_CLASSES = ("precision", "recall", "f1")
"""The metrics that each class has, where there are over two."""
_NO_LIMITS = MetricLimits()


def written(metric: str, finding: Finding, policy: Policy) -> MetricLimits:
    is_of_a_class = finding.feature is not None and metric in OF_CLASSES
    by_metric = policy.model.classes.get(finding.feature or "", {}) if is_of_a_class else policy.model.metrics
    return by_metric.get(metric, _NO_LIMITS)


def in_range(finding: Finding, limits: MetricLimits) -> list[Limit]:
    return [*within(finding, limits.min, "below"), *within(finding, limits.max, "above")]


def within(finding: Finding, bound: Bound | None, direction: Direction) -> Iterator[Limit]:
    """A value equal to a minimum or maximum is within it. An undefined one never is."""
    size, sign = finding.size, 1 if direction == "above" else -1
    for level in LEVELS:
        if (at := getattr(bound, level, None)) is not None:
            outcome: Status = level if size is None or round(sign * (size - at), 12) > 0 else "pass"
            if size is None and finding.segment_column is not None:
                outcome = "warn"  # A segment may rightly have one class only.
            yield Limit(level, "policy", at, size, outcome, direction)
