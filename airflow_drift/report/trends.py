"""What earlier runs say: since when a feature has been flagged, and how it stood against its limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from airflow_drift.core.findings import Finding, Run, Status, TaskAttempt, is_flagged
from airflow_drift.core.formatting import plural
from airflow_drift.history import Reading, TrendRun
from airflow_drift.report.distributions import Chart
from airflow_drift.report.formats import moment, number
from airflow_drift.report.grouping import status_of


@dataclass(frozen=True)
class Past:
    """A run, and the runs of its check that came before it, oldest first."""

    run: Run
    earlier: list[TrendRun]

    @classmethod
    def of(cls, run: Run, trend: Sequence[TrendRun]) -> "Past":
        def is_earlier(other: TrendRun) -> bool:
            if other.run.history_id == run.history_id or _same_instance(other.run.task, run.task):
                return False
            return (other.run.data_time, other.run.checked_at) < (run.data_time, run.checked_at)

        return cls(run, list(filter(is_earlier, trend)))

    def statuses(self, finding: Finding) -> list[tuple[datetime, Status | None]]:
        """The status in each run of the finding's feature, or of its measure if it has no feature."""
        if finding.feature is None:
            before = [reading.status if reading else None for reading in self._readings(finding)]
        else:
            features = (each.features.get(finding.feature) for each in self.earlier)
            before = [status_of(feature) if feature else None for feature in features]
        return list(zip(self._times, [*before, finding.status], strict=True))

    def since(self, finding: Finding) -> str | None:
        """How long it has been as bad as this. Runs that did not measure it neither count nor interrupt."""
        known = [(time, status) for time, status in self.statuses(finding) if status]
        if len(known) < 2 or not is_flagged(finding.status):
            return None
        blocks = finding.status == "block"
        streak = list(takewhile(lambda run: run[1] == "block" if blocks else is_flagged(run[1]), known[::-1]))
        word = "Blocked" if blocks else "Flagged"
        if len(streak) == 1:
            return f"New in this run: not {word.lower()} on {moment(known[-2][0])}."
        if len(streak) == len(known):
            return f"{word} in all {len(streak)} runs shown, back to {moment(streak[-1][0])}."
        start = streak[-1][0]
        return (
            f"{word} in {len(streak)} runs in a row, since {moment(start)}{self._at_first(finding, start)}."
        )

    def record(self, finding: Finding) -> str | None:
        """How the measure stood in earlier runs, by which to tell whether its limit is sensible."""
        readings = [each for each in self._readings(finding) if each and each.gated_value is not None]
        if not readings:
            return None
        sizes = [each.gated_value for each in readings if each.gated_value is not None]
        span = " to ".join(dict.fromkeys([number(min(sizes)), number(max(sizes))]))
        blocked = sum(each.status == "block" for each in readings)
        return (
            f"In {plural(len(readings), 'earlier run')}, {finding.measure} was judged at {span} "
            f"and blocked {plural(blocked, 'time') if blocked else 'none'}."
        )

    def chart(self, finding: Finding) -> Chart | None:
        """The measure run by run: what its limits were held against or, if it has none, its value."""
        earlier = self._readings(finding)
        if not any(earlier) or (finding.gated_value is None and finding.value is None):
            return None
        readings: list[Reading | Finding | None] = [*earlier, finding]
        fields = ["value"] if finding.gated_value is None else ["gated_value", "warn_at", "block_at"]
        lines = [[_rounded(getattr(each, field, None)) for each in readings] for field in fields]
        return {
            "type": "trend",
            "title": f"{finding.measure} {'by run' if finding.gated_value is None else 'against its limits'}",
            "statuses": [each and each.status for each in readings],
            **dict(zip(["values", "warn", "block"], lines, strict=False)),
        }

    @property
    def labels(self) -> list[str]:
        return [moment(time) for time in self._times]

    @property
    def _times(self) -> list[datetime]:
        return [*(each.run.data_time for each in self.earlier), self.run.data_time]

    def _at_first(self, finding: Finding, start: datetime) -> str:
        """Name the measure that began a streak, if the trend that is drawn would not show it."""
        first = next(each for each in reversed(self.earlier) if each.run.data_time == start)
        feature = first.features.get(finding.feature)
        if finding.feature is None or feature is None or feature.worst_measure == finding.measure:
            return ""
        own = feature.readings.get(finding.measure)
        return "" if own and own.status == feature.status else f", at first on {feature.worst_measure}"

    def _readings(self, finding: Finding) -> list[Reading | None]:
        """The same finding in each earlier run. A trend keeps none of segments or pairs."""
        if finding.segment_column is not None or finding.other_feature is not None:
            return [None] * len(self.earlier)
        features = (each.features.get(finding.feature) for each in self.earlier)
        return [feature.readings.get(finding.measure) if feature else None for feature in features]


def _same_instance(one: TaskAttempt | None, other: TaskAttempt | None) -> bool:
    names = ("dag_id", "task_id", "run_id", "map_index")
    return bool(one and other) and all(getattr(one, name) == getattr(other, name) for name in names)


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.4g}")
