"""The gate's one judge: findings and a policy in, statuses out. A backtest calls it on stored findings."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date

from airflow_drift.core.findings import RUN_ERROR, CheckKind, Finding, features_in
from airflow_drift.gate.drift_judge import judge_drift
from airflow_drift.gate.model_judge import judge_model
from airflow_drift.policy import Policy
from airflow_drift.policy.columns import spelt_like

_WAIVER_NOTE = " [waived until "


def judge(findings: Iterable[Finding], policy: Policy, kind: CheckKind, today: date) -> tuple[Finding, ...]:
    findings = [_unwaived(finding) for finding in findings]
    if any(finding.measure == RUN_ERROR for finding in findings):
        return tuple(findings)
    policy = spelt_like(policy, features_in(findings))
    judged = judge_drift(findings, policy) if kind == "drift" else judge_model(findings, policy)
    return tuple(
        _waived(finding, policy, today) if finding.status == "block" else finding for finding in judged
    )


def _waived(finding: Finding, policy: Policy, today: date) -> Finding:
    subjects = {finding.feature or finding.measure.removesuffix("_drop"), finding.other_feature}
    for waiver in policy.waivers:
        if waiver.feature in subjects and today <= waiver.until and finding.measure != "rows":
            return replace(
                finding,
                status="waived",
                message=f"{finding.message}{_WAIVER_NOTE}{waiver.until}: {waiver.reason}]",
            )
    return finding


def _unwaived(finding: Finding) -> Finding:
    return (
        replace(finding, message=finding.message.rpartition(_WAIVER_NOTE)[0])
        if finding.status == "waived"
        else finding
    )
