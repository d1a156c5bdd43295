"""The Drift page: each check's last verdict, and its features run by run."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC

from airflow_drift.core.findings import WORST_FIRST, Status, is_flagged
from airflow_drift.history import FeatureTrend, History, RunSummary, TrendRun
from airflow_drift.report.grouping import share_of_limit, status_of

RUNS = 30
MAX_HEAT_MAPS = 6
"""Each takes a query for every run, so further checks show theirs on their own page."""
FEATURES_AMONG_OTHERS = 15
FEATURES_ALONE = 200

STANDINGS = {
    "error": "without a verdict",
    "waiting": "waiting for an answer",
    "block": "blocked",
    "rejected": "rejected",
    "approved": "approved",
    "accepted": "accepted as the new normal",
    "warn": "warned",
    "pass": "passed",
}
"""Where a run stands, once people have had their say. What most needs attention comes first."""


@dataclass(frozen=True)
class Cell:
    status: Status
    measure: str
    nearness: float
    """How far the measure nearest its block limit has gone towards it, from 0 to 1."""


@dataclass(frozen=True)
class HeatMap:
    runs: list[RunSummary]
    rows: dict[str | None, list[Cell | None]]
    """By feature, the lately flagged first. None holds the findings on the whole table."""
    left_out: int

    @property
    def labels(self) -> list[str]:
        """Days, or days and times if a day has more than one run."""
        times = [run.data_time.astimezone(UTC) for run in self.runs]
        is_daily = len({time.date() for time in times}) == len(times)
        return [f"{time:%Y-%m-%d}" if is_daily else f"{time:%m-%d %H:%M}" for time in times]


def dag_of(run: RunSummary) -> str | None:
    return run.task.dag_id if run.task else None


def standing(run: RunSummary, waiting: Collection[int]) -> str:
    if run.verdict == "error":
        return "error"
    if run.is_accepted:
        return "accepted"
    if run.override:
        return "approved" if run.override.approved else "rejected"
    return "waiting" if run.history_id in waiting else run.verdict


def worst_first(checks: Sequence[RunSummary], waiting: Collection[int]) -> list[RunSummary]:
    order = list(STANDINGS)
    return sorted(checks, key=lambda run: (order.index(standing(run, waiting)), -run.data_time.timestamp()))


def heat_maps(history: History, checks: Sequence[RunSummary]) -> list[HeatMap]:
    """Each holds the runs of one DAG only, as another may use the same check name."""
    each = list(dict.fromkeys((run.check_name, dag_of(run)) for run in checks))
    most = FEATURES_ALONE if len(each) == 1 else FEATURES_AMONG_OTHERS
    trends = (history.trend(name, last=RUNS, dag_ids=[dag_id]) for name, dag_id in each[:MAX_HEAT_MAPS])
    return [_heat_map(trend, most) for trend in trends if trend]


def _heat_map(trend: Sequence[TrendRun], most: int) -> HeatMap:
    names = dict.fromkeys(name for each in reversed(trend) for name in each.features)
    rows = {name: [_cell(each.features.get(name)) for each in trend] for name in names}
    shown = sorted(rows, key=lambda name: _rank(rows[name]))[:most]
    return HeatMap([each.run for each in trend], {name: rows[name] for name in shown}, len(rows) - len(shown))


def _cell(feature: FeatureTrend | None) -> Cell | None:
    if feature is None:
        return None
    # A size that passes at or over its limit has a limit to stay above, or is within noise.
    shares = {measure: share_of_limit(reading) or 0 for measure, reading in feature.readings.items()}
    under = {measure: share for measure, share in shares.items() if share < 1}
    return Cell(status_of(feature), feature.worst_measure, max(under.values(), default=0))


def _rank(cells: Sequence[Cell | None]) -> tuple[int, int, float]:
    measured = [cell for cell in cells if cell]
    flagged = sum(is_flagged(cell.status) for cell in measured)
    return WORST_FIRST.index(cells[-1].status if cells[-1] else "pass"), -flagged, -measured[-1].nearness
