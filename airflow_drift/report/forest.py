"""The forest plot: each feature's effect, with its interval, against its own limits."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from airflow_drift.core.findings import Finding
from airflow_drift.policy.measures import MEASURES
from airflow_drift.report.axes import round_step
from airflow_drift.report.grouping import Group, is_flagged

MAX_ROWS = 50
SIGNED = ("cliffs_delta", "cohens_d")
UNSIGNED = ("total_variation",)


@dataclass(frozen=True)
class Forest:
    """The effects of one measure. Measures have scales of their own, so none shares an axis."""

    measure: str
    findings: list[Finding]
    left_out: int
    reach: float

    @property
    def least(self) -> float:
        return -self.reach if self.measure in SIGNED else 0

    def percent(self, value: float) -> float:
        """Where a value lies along the axis; one beyond it is drawn at its end."""
        return round(100 * min(max((value - self.least) / (self.reach - self.least), 0), 1), 1)

    def zones(self, limit: float | None) -> list[tuple[float, float]]:
        """The left ends and widths of the stretches that are at or past a limit."""
        if limit is None or limit >= self.reach:
            return []
        start = self.percent(limit)
        width = round(100 - start, 1)
        return [(0, width), (start, width)] if self.measure in SIGNED else [(start, width)]


def forests(features: Iterable[Group]) -> list[Forest]:
    by_measure = defaultdict(list)
    for feature in features:
        for finding in feature.on_all_rows:
            is_judged = finding.is_primary or finding.status != "info"
            is_effect = finding.measure in UNSIGNED or (finding.measure in SIGNED and is_judged)
            if is_effect and finding.value is not None:
                by_measure[finding.measure].append(finding)
    return [
        _forest(measure, by_measure[measure]) for measure in (*SIGNED, *UNSIGNED) if measure in by_measure
    ]


def _forest(measure: str, findings: list[Finding]) -> Forest:
    shown = sorted(findings, key=lambda each: (not is_flagged(each.status), -abs(each.value or 0)))[:MAX_ROWS]
    limit = max(finding.block_at or MEASURES[measure].block or 1 for finding in shown)
    farthest = max(abs(end or 0) for each in shown for end in (each.value, each.ci_low, each.ci_high))
    # One enormous effect must not squeeze the limits, and everything near them, into a line.
    reach = round_step(min(max(farthest, 1.2 * limit), 5 * limit))
    return Forest(measure, shown, len(findings) - len(shown), min(reach, MEASURES[measure].largest or reach))
