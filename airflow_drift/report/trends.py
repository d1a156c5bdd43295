"""What earlier runs say: since when a feature has been flagged, and how it stood against its limits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import takewhile

from airflow_drift.core.findings import (
    BLOCKED_OR_WAIVED,
    PRIMARY_EFFECTS,
    Finding,
    Run,
    Status,
    TaskAttempt,
    is_flagged,
)
from airflow_drift.core.formatting import plural
from airflow_drift.history import FeatureTrend, History, Reading, TrendRun
from airflow_drift.history.summaries import summary_of
from airflow_drift.report.distributions import Chart
from airflow_drift.report.formats import moment, number
from airflow_drift.report.grouping import status_of

TREND_RUNS = 30


def trend_for(history: History, run: Run) -> list[TrendRun]:
    """The check's runs up to this one, in its own DAG only: whoever may see this run may see those."""
    dag_id = run.task.dag_id if run.task else None
    return history.trend(run.check_name, until=run.data_time, last=TREND_RUNS, dag_ids=[dag_id])


_OF_VALUES = {
    "cohens_d",
    "cliffs_delta",
    "ks",
    "train_out_of_range",
    "nonzero_ks",
    "dried_up",
    "total_variation",
    "odds_ratio",
}


@dataclass(frozen=True)
class Trend:
    """A run, and the runs of its check that came before it, oldest first."""

    run: Run
    earlier: list[TrendRun]

    @classmethod
    def of(cls, run: Run, trend: Sequence[TrendRun]) -> "Trend":
        def is_earlier(other: TrendRun) -> bool:
            if other.run.history_id == run.history_id or _same_instance(other.run.task, run.task):
                return False
            return (other.run.data_time, other.run.checked_at) < (run.data_time, run.checked_at)

        return cls(run, list(filter(is_earlier, trend)))

    def statuses(self, finding: Finding) -> list[tuple[datetime, Status | None]]:
        """The status in each run of the finding's feature in its segment, or of its measure if it has no
        feature.
        """
        if finding.feature is None:
            before = [reading.status if reading else None for reading in self._readings(finding)]
        else:
            features = (each.features.get(finding.feature) for each in self.earlier)
            before = [_status_in_place(feature, finding) if feature else None for feature in features]
        return list(zip(self._times, [*before, finding.status], strict=True))

    def since(self, finding: Finding) -> str | None:
        """How long it has been as bad as this. Runs that did not measure it neither count nor interrupt."""
        known = [(time, status) for time, status in self.statuses(finding) if status]
        if len(known) < 2 or not is_flagged(finding.status):
            return None
        blocks = finding.status == "block"
        flagged = _last_spell(
            known, lambda status: is_flagged(status) and (status == "usual") == (finding.status == "usual")
        )
        streak = _last_spell(known, "block".__eq__) if blocks else flagged
        word = "Blocked" if blocks else "Flagged"
        if len(streak) == 1:
            told = f"New in this run: not {word.lower()} on {moment(known[-2][0])}."
        elif len(streak) == len(known):
            told = f"{word} in all {len(streak)} runs shown, back to {moment(streak[0])}."
        else:
            start = moment(streak[0]) + self._at_first(finding, streak[0])
            told = f"{word} in {len(streak)} runs in a row, since {start}."
        return told if flagged == streak else f"{told} It has been flagged since {moment(flagged[0])}."

    def telling_chart(self, finding: Finding) -> Chart | None:
        return (is_of_values(finding) and self.band(finding)) or self.chart(finding)

    def band(self, finding: Finding) -> Chart | None:
        """The feature's typical value period by period, the range of the good ones, and this period on it."""
        stored, name = self.run.details.get("bands", {}), finding.feature
        if found := stored.get("features", {}).get(name):
            times, values, apart = (
                [*stored["periods"], self.run.details["past"]["test"]],
                found["values"],
                found["apart"],
            )
        else:
            features = [each.features.get(name) for each in self.earlier]
            times, values = (
                self.labels,
                [*(each and each.median for each in features), _median(self.run, name)],
            )
            apart = [at for at, each in enumerate(features) if each and each.status in BLOCKED_OR_WAIVED]
        good = [value for at, value in enumerate(values[:-1]) if value is not None and at not in apart]
        if len(good) < 2 or values[-1] is None or finding.segment_column is not None:
            return None
        return {
            "type": "trend",
            "title": f"{found['name'] if found else 'median'} over time",
            "times": times,
            "values": [value and float(f"{value:.6g}") for value in values],
            "band": [float(f"{end:.6g}") for end in (min(good), max(good))],
            "statuses": [
                *("warn" if at in apart else "pass" for at in range(len(values) - 1)),
                finding.status if is_of_values(finding) else "pass",
            ],
        }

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
        readings = [feature.readings.get(finding.measure) if feature else None for feature in features]
        if finding.measure not in PRIMARY_EFFECTS:
            return readings
        # It was measured also in the runs whose primary effect was the other one.
        return [each and each._replace(gated_value=each.value and abs(each.value)) for each in readings]


def is_of_values(finding: Finding) -> bool:
    """Whether it is about where the values lie, which is what a band shows."""
    return finding.measure in _OF_VALUES


def _status_in_place(feature: FeatureTrend, finding: Finding) -> Status | None:
    status = feature.statuses.get((finding.segment_column, finding.segment_value))
    return status_of(replace(feature, status=status)) if status else None


def _last_spell(known: list[tuple[datetime, Status]], holds: Callable[[Status], bool]) -> list[datetime]:
    return [time for time, _ in takewhile(lambda run: holds(run[1]), reversed(known))][::-1]


def _median(run: Run, feature: str | None) -> float | None:
    column = run.profiles["test"].columns.get(feature or "") if "test" in run.profiles else None
    return summary_of(column)["median"] if column else None


def _same_instance(one: TaskAttempt | None, other: TaskAttempt | None) -> bool:
    names = ("dag_id", "task_id", "run_id", "map_index")
    return bool(one and other) and all(getattr(one, name) == getattr(other, name) for name in names)


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.4g}")
