"""What the model leans on: a move that cannot harm it only warns, and the most harmful is told first."""

from collections.abc import Sequence

from airflow_drift.catalogue import describe
from airflow_drift.core.descriptions import Measure
from airflow_drift.core.findings import IMPORTANCE, Finding
from airflow_drift.policy import Policy

_FURTHEST = 3
"""A feature this many times past its limit is simply broken, and no further move does more harm."""


def is_harmless(measure: Measure, finding: Finding, policy: Policy) -> bool:
    """A lost or emptied column breaks the code around the model, whatever the model makes of it."""
    features = {finding.feature, finding.other_feature or finding.feature}
    return all(map(policy.is_ignored_by_model, features)) and not measure.is_breakage(finding)


def harms(findings: Sequence[Finding]) -> dict[str | None, float]:
    """Each feature's importance, times how far its worst finding is past the limit. Empty if none has one.

    The table as a whole and the target count in full, and an unlisted feature as an average one.
    """
    shares = {each.feature: each.value or 0 for each in findings if each.measure == IMPORTANCE}
    if not shares:
        return {}
    average = 1 / len(shares)
    targets = (each.feature for each in findings if describe(each.measure).role == "labels")
    shares |= dict.fromkeys([None, *targets], 1)
    found: dict[str | None, float] = {}
    for finding in findings:
        extent = float(finding.status == "block")
        if finding.gated_value and finding.block_at and finding.direction == "above":
            extent = max(extent, min(finding.gated_value / finding.block_at, _FURTHEST))
        # The floor keeps the features that the model ignores in order among themselves.
        harm = extent * max(shares.get(finding.feature, average), 1e-9)
        found[finding.feature] = max(found.get(finding.feature, 0), harm)
    return found


def by_harm(findings: Sequence[Finding]) -> list[Finding]:
    harm = harms(findings)
    return sorted(findings, key=lambda finding: -harm.get(finding.feature, 0))
