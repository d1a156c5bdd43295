"""Holding the drift check's findings against their limits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from airflow_drift.core.findings import WORST_FIRST, Finding, Status, features_in
from airflow_drift.policy import Policy
from airflow_drift.policy.columns import checked_columns
from airflow_drift.policy.measures import MEASURES, Measure

ALPHA = 0.01
FIRM_PRIMARY_VALUES = 100
"""From this many values a side, the primary effect's default block limit needs no test against noise."""

_Level = Literal["warn", "block"]
_EITHER_MAY_BE_PRIMARY = ("cohens_d", "cliffs_delta")
_STORED_ONLY = Measure()
_GATED_WHEN_OFF = ("missing", "schema")


@dataclass(frozen=True)
class _Limit:
    level: _Level
    at: float | None
    """None if only the fact itself, `Finding.at_least`, can reach this level."""
    size: float | None
    in_policy: bool


def judge_drift(findings: Sequence[Finding], policy: Policy) -> list[Finding]:
    checked = {None, *checked_columns(policy, features_in(findings))}
    findings = [finding for finding in findings if {finding.feature, finding.other_feature} <= checked]
    critical = _holm_critical_p([f.p_value for f in findings if f.p_value is not None and _has_defaults(f)])
    judged = [_judge(finding, policy, critical) for finding in findings]
    # A broken column drags its correlations along, and its partners are not to blame.
    blocked = {
        f.feature for f in judged if f.status == "block" and not f.other_feature and not f.segment_column
    }
    return [
        ungated(finding)
        if finding.measure == "correlation_shift"
        and blocked & {finding.feature, finding.other_feature} - {None}
        else finding
        for finding in judged
    ]


def _has_defaults(finding: Finding) -> bool:
    if finding.measure in _EITHER_MAY_BE_PRIMARY:
        return finding.is_primary
    measure = MEASURES.get(finding.measure, _STORED_ONLY)
    return measure.warn is not None or measure.block is not None


def _holm_critical_p(p_values: list[float]) -> float:
    """Holm's procedure rejects exactly the p-values under this."""
    for rank, p_value in enumerate(sorted(p_values)):
        if p_value >= (critical := ALPHA / (len(p_values) - rank)):
            return critical
    return ALPHA


def _judge(finding: Finding, policy: Policy, critical: float) -> Finding:
    limits = [limit for level in ("block", "warn") if (limit := _limit(finding, level, policy))]
    if not limits:
        return ungated(finding)
    direction = MEASURES.get(finding.measure, _STORED_ONLY).direction
    outcomes = [(_outcome(finding, limit, direction, critical), limit) for limit in limits]
    status, decisive = min(outcomes, key=lambda each: (WORST_FIRST.index(each[0]), not each[1].in_policy))
    if finding.size is None and status == "pass":
        return ungated(finding)
    # Defaults and the policy's limits may be on different scales; show those that go with `gated_value`.
    shown = {limit.level: limit.at for limit in limits if limit.size == decisive.size}
    return replace(
        finding,
        status=status,
        gated_value=decisive.size,
        direction=direction,
        warn_at=shown.get("warn"),
        block_at=shown.get("block"),
    )


def ungated(finding: Finding) -> Finding:
    status: Status = (
        "skipped" if (finding.size is None and finding.value is None) or _is_too_small(finding) else "info"
    )
    return replace(finding, status=status, gated_value=None, direction=None, warn_at=None, block_at=None)


def _is_too_small(finding: Finding) -> bool:
    return finding.reason == "segment_too_small"


def _limit(finding: Finding, level: _Level, policy: Policy) -> _Limit | None:
    """The feature's own limit, or else the policy's general one, or else the default."""
    if finding.measure == "rows" and (finding.segment_column or level == "block"):
        return _rows_limit(finding, level, policy)
    own = [policy.rules_for(name) for name in (finding.feature, finding.other_feature)]
    if not all(rules.gate for rules in own) and finding.measure not in _GATED_WHEN_OFF:
        return None
    for thresholds in (*(rules.thresholds for rules in own), policy.thresholds):
        if (at := getattr(thresholds.get(finding.measure), level, None)) is not None:
            return None if at == "off" else _Limit(level, at, finding.size, in_policy=True)
    at = getattr(MEASURES.get(finding.measure), level, None) if _has_defaults(finding) else None
    if finding.measure == "odds_ratio" and level == "block" and finding.feature != policy.target:
        return None
    if at is None and (finding.at_least != level or finding.size is None):
        return None
    return _Limit(level, at, finding.size if finding.net_size is None else finding.net_size, in_policy=False)


def _rows_limit(finding: Finding, level: _Level, policy: Policy) -> _Limit | None:
    if finding.segment_column is None:
        return _Limit(level, policy.min_rows, finding.size, in_policy=True)
    is_off = getattr(policy.thresholds.get("rows"), level, None) == "off"
    return (
        _Limit(level, None, finding.size, in_policy=False)
        if finding.at_least == level and not is_off
        else None
    )


def _outcome(finding: Finding, limit: _Limit, direction: str, critical: float) -> Status:
    is_past = False
    if limit.size is not None and limit.at is not None:
        size = round(limit.size, 12)  # 0.7 - 0.5 is not quite 0.2
        is_past = size < limit.at if direction == "below" else size >= limit.at
    if limit.in_policy:
        is_unbounded = limit.size is None and finding.at_least is not None
        return limit.level if is_past or is_unbounded else "pass"
    if finding.at_most in ("pass", "warn" if limit.level == "block" else "pass"):
        return "pass"
    if not (is_past or finding.at_least == limit.level):
        return "pass"
    return _guarded(finding, limit.level, critical)


def _guarded(finding: Finding, level: _Level, critical: float) -> Status:
    """What a default limit that was reached counts for, given the sampling noise."""
    if finding.p_value is None or finding.p_value < critical:
        return level
    if finding.segment_column is not None:
        return "pass"
    if (
        finding.is_primary
        and level == "block"
        and min(finding.n_train or 0, finding.n_test or 0) >= FIRM_PRIMARY_VALUES
    ):
        return "block"
    if finding.p_value >= ALPHA:
        return "pass"
    if level == "block":
        return "inconclusive"
    return "warn" if finding.is_primary else "pass"
