"""Whether a forecast runs high or low throughout."""

from collections.abc import Iterator
from dataclasses import replace

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Measure
from airflow_drift.core.findings import Finding, Status
from airflow_drift.measures.model.evaluation import Scored
from airflow_drift.measures.model.limits import in_range, written
from airflow_drift.measures.model.metrics import compared_metric, held
from airflow_drift.policy import Policy
from airflow_drift.policy.limits import Limit
from airflow_drift.stats.estimate import Z_95

WARN, BLOCK = 0.05, 0.10
_ERRORS_OF_DOUBT = {False: 3, True: 5}
"""Standard errors, overall and in a segment. Demand is skewed, and a few rows often lack its rare peaks."""


def _measured(scored: Scored) -> Iterator[Finding]:
    """Its `net_size` is the bias that is beyond doubt."""
    for finding in held("bias", scored):
        if finding.value is None or finding.ci_high is None:
            yield finding
            continue
        doubt = _ERRORS_OF_DOUBT[scored.in_segment] * (finding.ci_high - finding.value) / Z_95
        size, way = abs(finding.value), "low" if finding.value < 0 else "high"
        yield replace(
            finding,
            net_size=max(size - doubt, 0),
            message=f"predictions are {formatting.percent(size)} too {way}",
            advice="Look for a changed unit, a transform that was not undone, or an unlearnt trend."
            if size >= WARN
            else None,
        )


def _limits(_: Measure, finding: Finding, policy: Policy) -> Iterator[Limit]:
    given, value = written("bias", finding, policy), finding.value
    size = None if value is None else abs(value)
    yield from in_range(finding if given.min else replace(finding, size=size), given)
    if value is None or given.max or (given.min and value < 0):
        return
    is_sure = (finding.net_size or 0) >= WARN
    outcome: Status = "pass"
    if abs(value) >= BLOCK and is_sure:
        outcome = "block"
    elif (
        abs(value) >= BLOCK
        and not finding.segment_column
        and (finding.ci_low or 0) * (finding.ci_high or 0) > 0
    ):
        outcome = "inconclusive"
    yield Limit("block", "default", BLOCK, size, outcome)
    yield Limit("warn", "default", WARN, size, "warn" if is_sure else "pass")


BIAS = compared_metric(
    "bias",
    "The sum of prediction minus label, over the sum of the labels' sizes: -0.3 is 30% too low.",
    lower_is_better=True,
    size=abs,
    compute=_measured,
    limits=_limits,
    rank=12,
)
