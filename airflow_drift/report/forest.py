"""The forest plot: each feature's effect, with its interval, against its own limits."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from airflow_drift.catalogue import describe
from airflow_drift.core.descriptions import Measure
from airflow_drift.core.findings import Finding
from airflow_drift.report.grouping import Group, is_main
from airflow_drift.stats.rounding import round_step

MAX_ROWS = 50


@dataclass(frozen=True)
class Forest:
    """The effects of one measure. Measures have scales of their own, so none shares an axis."""

    measure: Measure
    findings: list[Finding]
    left_out: int
    reach: float

    @property
    def least(self) -> float:
        return -self.reach if self.measure.display.is_signed else 0

    def percent(self, value: float) -> float:
        """Where a value lies along the axis; one beyond it is drawn at its end."""
        return round(100 * min(max((value - self.least) / (self.reach - self.least), 0), 1), 1)

    def zones(self, limit: float | None) -> list[tuple[float, float]]:
        """The left ends and widths of the stretches that are at or past a limit."""
        if limit is None or limit >= self.reach:
            return []
        start = self.percent(limit)
        width = round(100 - start, 1)
        return [(0, width), (start, width)] if self.measure.display.is_signed else [(start, width)]


def forests(features: Iterable[Group]) -> list[Forest]:
    by_measure = defaultdict(list)
    for feature in features:
        for finding in feature.on_all_rows:
            is_judged = is_main(finding) or finding.status != "info"
            if is_judged and finding.value is not None and describe(finding.measure).display.plot:
                by_measure[finding.measure].append(finding)
    measures = sorted(map(describe, by_measure), key=lambda measure: (measure.rank, measure.name))
    return [_forest(measure, by_measure[measure.name]) for measure in measures]


def _forest(measure: Measure, findings: list[Finding]) -> Forest:
    shown = sorted(findings, key=lambda each: (not each.is_flagged, -abs(each.value or 0)))[:MAX_ROWS]
    limit = max(finding.block_at or measure.block or 1 for finding in shown)
    farthest = max(abs(end or 0) for each in shown for end in (each.value, each.ci_low, each.ci_high))
    # One enormous effect must not squeeze the limits, and everything near them, into a line.
    reach = round_step(min(max(farthest, 1.2 * limit), 5 * limit))
    return Forest(measure, shown, len(findings) - len(shown), min(reach, measure.largest or reach))
