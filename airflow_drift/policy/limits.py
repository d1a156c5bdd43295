"""Where a finding's limits come from, and whether it reaches them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from airflow_drift.core.descriptions import Measure
from airflow_drift.core.findings import PRIMARY_EFFECTS, Direction, Finding, Origin, Status, cause_of
from airflow_drift.policy import Policy

ALPHA = 0.01
CLEAR_BREAK = 1.5
"""From this novelty on, a move warns though it is under the fixed limits."""
Level: TypeAlias = Literal["warn", "block"]
LEVELS: tuple[Level, ...] = ("block", "warn")
_ALWAYS_GATE = ("schema", "missing")
"""These measures gate even on a feature with `gate: off`."""


@dataclass(frozen=True)
class Limit:
    """One line that one finding is held against."""

    level: Level
    origin: Origin
    at: float | None
    """None if only a fact, such as a lost column, reaches this level."""
    size: float | None
    """The finding on this limit's scale."""
    outcome: Status
    """What it calls for: "pass" unless it is reached."""
    direction: Direction = "above"
    noise_counts: bool = False
    """Whether the outcome stands only if the finding is also beyond sampling noise."""


def standard_limits(measure: Measure, finding: Finding, policy: Policy) -> Iterator[Limit]:
    """At each level: the feature's own limit, or else the policy's general one, or else the default."""
    own = [policy.rules_for(name) for name in (finding.feature, finding.other_feature)]
    always_gates = measure.check == "drift" and cause_of(finding) in _ALWAYS_GATE
    if any(rules.gate is False for rules in own) and not always_gates:
        return
    written = [
        limits
        for by_measure in (*(rules.thresholds for rules in own), policy.thresholds)
        if (limits := by_measure.get(measure.name))
    ]
    way = next((each.direction for each in written if each.direction), "either")
    change = (finding.test_value or 0) - (finding.train_value or 0)
    if change and way == ("down" if change > 0 else "up"):
        finding = replace(
            finding, size=finding.size and measure.unchanged, net_size=None, at_least=None, novelty=None
        )
    for level in LEVELS:
        at = next((at for limits in written if (at := getattr(limits, level)) is not None), None)
        if at is None:
            yield from _default_limit(measure, finding, level)
        elif at != "off":
            is_unbounded = finding.size is None and finding.at_least is not None
            is_reached = is_unbounded or _is_past(measure, finding.size, at)
            yield Limit(level, "policy", at, finding.size, level if is_reached else "pass", measure.direction)


def written_limit(policy: Policy, feature: str | None, measure: str) -> float | Literal["off"] | None:
    """The block limit that the policy has for a measure, if any."""
    written = (each.get(measure) for each in (policy.rules_for(feature).thresholds, policy.thresholds))
    return next((each.block for each in written if each and each.block is not None), None)


def has_defaults(measure: Measure, finding: Finding) -> bool:
    is_limited = measure.warn is not None or measure.block is not None
    return is_limited and (finding.is_primary or measure.name not in PRIMARY_EFFECTS)


def _default_limit(measure: Measure, finding: Finding, level: Level) -> Iterator[Limit]:
    at = getattr(measure, level) if has_defaults(measure, finding) else None
    if at is None and (finding.at_least != level or finding.size is None):
        return
    size = finding.size if finding.net_size is None else finding.net_size
    is_capped = finding.at_most == "pass" or (finding.at_most, level) == ("warn", "block")
    is_reached = not is_capped and (finding.at_least == level or _is_past(measure, size, at))
    outcome: Status = level if is_reached else "pass"
    origin: Origin = "default"
    if is_reached and finding.novelty is not None and finding.novelty <= 1:
        origin, outcome = "learnt", "usual" if level == "block" else "pass"
    elif level == "warn" and not (is_reached or is_capped) and (finding.novelty or 0) >= CLEAR_BREAK:
        origin, outcome, at = "learnt", "warn", measure.noticeable
    # The judge of a series has allowed for noise already.
    is_proven = finding.at_least == level and (finding.novelty or 0) > 1
    yield Limit(level, "learnt" if is_proven else origin, at, size, outcome, measure.direction, not is_proven)


def _is_past(measure: Measure, size: float | None, at: float | None) -> bool:
    if size is None or at is None:
        return False
    size = round(size, 12)  # 0.7 - 0.5 is not quite 0.2
    return size < at if measure.direction == "below" else size >= at and size > measure.unchanged
