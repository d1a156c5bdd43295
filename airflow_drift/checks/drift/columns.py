"""The findings on one column's values, on the whole table or in one segment."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from airflow_drift.checks.drift.categorical import categorical_findings, most_moved_class
from airflow_drift.checks.drift.contents import levels_of
from airflow_drift.checks.drift.kinds import COMPARED_KINDS
from airflow_drift.checks.drift.numeric import numeric_findings
from airflow_drift.checks.drift.structure import missing_finding
from airflow_drift.core.findings import NOT_COMPARED, FeatureKind, Finding
from airflow_drift.policy import Policy
from airflow_drift.profiles.tables import ColumnProfile

_MOST_TARGET_CLASSES = 20


def column_findings(
    name: str, train: ColumnProfile, test: ColumnProfile, kind: FeatureKind, policy: Policy
) -> Iterator[Finding]:
    yield replace(missing_finding(train, test, kind), feature=name, feature_kind=kind)
    if kind not in COMPARED_KINDS:
        reason, what = ("key", "a key") if name in policy.keys else (kind, f"its kind is {kind}")
        yield not_compared(name, kind, reason, what)
        return
    if kind == "numeric":
        counts = [side.numbers.bins.total if side.numbers else 0 for side in (train, test)]
        findings = (
            train.numbers
            and test.numbers
            and numeric_findings(train.numbers, test.numbers, policy.normality_test)
        )
    else:
        levels = levels_of(train, kind), levels_of(test, kind)
        counts = [side.total for side in levels]
        findings = categorical_findings(*levels)
    if not (findings and all(counts)):
        where = "either side" if not any(counts) else "test" if counts[0] else "train"
        yield not_compared(name, kind, "no_values", f"no values in {where}")
        return
    if name == policy.target and 2 < max(train.distinct, test.distinct) <= _MOST_TARGET_CLASSES:
        findings = chain(findings, most_moved_class(levels_of(train, kind), levels_of(test, kind)))
    for finding in findings:
        yield replace(finding, feature=name, feature_kind=kind, n_train=counts[0], n_test=counts[1])


def not_compared(name: str, kind: FeatureKind | None, reason: str, why: str) -> Finding:
    return Finding(
        feature=name, feature_kind=kind, measure=NOT_COMPARED, reason=reason, message=f"not compared: {why}"
    )
