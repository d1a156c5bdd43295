"""Labels that take some periods to arrive, so that the newest always have too few."""

from dataclasses import replace

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.findings import Finding, cause_of
from airflow_drift.gate.series import Examiner
from airflow_drift.signals.signal import angle
from airflow_drift.stats.novelty import FEWEST_PERIODS

_OF_THE_RATE = ("late_labels", "odds_ratio", "total_variation", "dried_up", "constant", "ks", "cliffs_delta")


def allowing_for_lag(examiner: Examiner, findings: list[Finding]) -> list[Finding]:
    """Train's newest slices then show the same fall as test, and a fall in the labels only warns."""
    target = examiner.past.policy.target
    if not (target in examiner.tables.compared and (lag := _lag(examiner, target))):
        return findings
    took = formatting.plural(lag, examiner.past.noun)
    warning = Finding(
        measure="late_labels",
        feature=target,
        size=0,
        at_least="warn",
        reason="maturing",
        message=f"labels take about {took} to arrive, and hold 0 until then",
        advice="Store NULL until a label is known, or end train and test where the labels are complete.",
    )

    def eased(finding: Finding) -> Finding:
        is_explained = finding.feature == target and cause_of(finding) in _OF_THE_RATE
        return replace(finding, at_most=finding.at_most or "warn") if is_explained else finding

    return [*(eased(each) for each in findings if each.measure != warning.measure), warning]


def _lag(examiner: Examiner, target: str) -> int:
    """How many of the newest periods, test included, each have fewer labels than the last."""
    column = examiner.tables.columns[target]
    readings = [
        each(column, None) for each in (*(each.readings for each in examiner.past.slices), examiner.today)
    ]
    rows = np.array([each.count for each in readings])
    if len(rows) <= FEWEST_PERIODS or not rows.all():
        return 0
    rates = angle(1 - np.array([each.values.get("0", 0) for each in readings]) / rows)
    is_short = rates < np.median(rates[: len(rates) // 2]) - 2 / np.sqrt(rows)
    has_fallen = np.diff(rates) < 0
    lag = int(np.logical_and.accumulate((is_short[1:] & has_fallen)[::-1]).sum())
    # Lag leaves test with a small part of its labels. A rate that merely trends down does not.
    return lag if 3 <= lag <= len(rates) / 2 and rates[-1] < 0.7 * rates[-lag - 1] else 0
