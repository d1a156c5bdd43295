"""Whether the model does better than one that knows nothing."""

from collections.abc import Iterator
from dataclasses import replace

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import FACT, Measure, performance_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.model.evaluation import Scored
from airflow_drift.measures.model.performance import Performance
from airflow_drift.measures.recording import measured
from airflow_drift.policy import Policy
from airflow_drift.policy.limits import Limit

_NO_SKILL_ADVICE = (
    "Check that labels and predictions belong to the same rows, the positive class, and the features."
)


def _limits(_: Measure, finding: Finding, policy: Policy) -> Iterator[Limit]:
    if policy.model.baseline and (finding.segment_column is None or finding.at_least):
        yield Limit("block", "default", finding.net_size, finding.size, finding.at_least or "pass", "below")


@performance_measure(name="baseline", limits=_limits, rank=10, display=FACT)
def has_skill(scored: Scored) -> Finding | None:
    """Against a model that knows nothing. Its `size` is the skill that can be relied on."""
    test, in_segment = scored.test, scored.in_segment
    if test.skill is None:
        return None
    skill, name = test.metrics[test.skill], f"{'estimated ' * test.is_estimated}{test.skill}"
    finding = measured(
        "baseline", skill, n_test=test.rows, test_value=skill.value, p_value=None, net_size=test.chance
    )
    if skill.value is None or skill.interval is None:
        message = f"skill cannot be shown: {name} is undefined ({skill.reason})"
        advice = "Evaluate on rows whose labels vary."
        return replace(finding, at_least=None if in_segment else "block", message=message, advice=advice)
    low, high = skill.interval
    reliable = low if test.is_graded else skill.value
    rival = (
        "always answering the mean"
        if test.skill == "r2"
        else f"chance ({formatting.number(test.chance, digits=3)})"
    )
    stated = f"{name} {skill.value:.3g} ({low:.3g} to {high:.3g})"
    finding = replace(finding, size=reliable, message=f"{stated} against {rival}")
    if in_segment:
        # Skill may rightly come from telling segments apart, and a small one proves nothing.
        is_clear = test.skill != "r2" and skill.value + 2 * (high - skill.value) < test.chance + 0.05
        return replace(finding, at_least="warn", reason="no_skill") if is_clear else finding
    if round(reliable - test.chance, 12) <= 0:
        message = f"no skill: {stated} is not {'clearly ' if test.is_graded else ''}better than {rival}"
        return replace(finding, at_least="block", reason="no_skill", message=message, advice=_NO_SKILL_ADVICE)
    return _with_accuracy_warning(finding, test)


def _with_accuracy_warning(finding: Finding, test: Performance) -> Finding:
    if test.confusion is None:
        return finding
    right, majority = int(test.confusion.trace()), int(test.confusion.sum(axis=1).max())
    if right > majority:
        return finding
    return replace(
        finding,
        at_least="warn",
        reason="accuracy_misleads",
        message=f"accuracy misleads here: {right / test.rows:.3g} is no better than always answering "
        f"the majority class ({majority / test.rows:.3g})",
        advice="Judge it by recall and precision, and tune the cutoff or the class weights.",
    )
