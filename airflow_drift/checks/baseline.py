"""A `Baseline` as a train side: finding it in the history, and deciding whether today's run may follow it."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any

from airflow_drift.checks.runner import OpenCheck
from airflow_drift.core.findings import FIT_ROWS, Run
from airflow_drift.core.specs import Baseline
from airflow_drift.errors import MissingSourceError, UsageError, did_you_mean
from airflow_drift.history import RunSummary, baselines
from airflow_drift.history.past import PastRun
from airflow_drift.history.records import Setup
from airflow_drift.measures.subjects import TablePair
from airflow_drift.profiles.merging import merge
from airflow_drift.profiles.redaction import with_private_numbers
from airflow_drift.profiles.tables import ColumnProfile, TableProfile


@dataclass(frozen=True, kw_only=True)
class BaselineRun:
    """The chosen run, and the window that it heads."""

    summary: RunSummary
    setup: Setup
    columns: list[str]
    details: dict[str, Any]
    choice: dict[str, Any]
    """How it was chosen, for the details of the run that is compared with it."""
    merging: Future[TableProfile]
    """The test profile of its whole window, which is merged while today's rows are read."""

    def is_outgrown(self, check_name: str, rows: int) -> bool:
        """A tiny batch stands in while a check has nothing better, and only for batches like it."""
        is_stand_in = not self.summary.is_fit and self.summary.unfit_reason == "too_few_rows"
        return is_stand_in and check_name == self.summary.check_name and rows >= FIT_ROWS


def find_baseline(source: Baseline, check: OpenCheck, past: Sequence[PastRun]) -> BaselineRun | None:
    """None on a check's own first run, which records the baseline."""
    history, run = check.history, check.run
    if history is None:
        raise UsageError(
            "A Baseline is kept in the history, so pass `history` (on the command line, --history)."
        )
    good = history.good_runs(source.name, run.task)
    window = baselines.window(good, run.data_time, source.runs)
    if not window and source.name != run.check_name:
        known = [summary.check_name for summary in history.checks()]
        raise MissingSourceError(
            f"The history has no baseline named {source.name!r}.{did_you_mean(source.name, known)} "
            f"To have this check record its own, give it that `name`; it is now {run.check_name!r}."
        )
    if not window:
        return None
    fetched = [each for each in history.with_profiles(window, at_hand=past) if each.fetch()]
    setup, own = history.setup(window[0].history_id), fetched[0].profile()
    assert own
    merging = check.in_background(lambda: _merged([own, *filter(None, map(PastRun.profile, fetched[1:]))]))
    return BaselineRun(
        summary=window[0],
        setup=setup,
        columns=list(own.columns),
        details=fetched[0].details,
        merging=merging,
        choice={
            "name": source.name,
            "runs": [each.history_id for each in window],
            "window": source.runs,
            "data_time": window[0].data_time.isoformat(),
            "chosen_as": _chosen_as(window[0], good, run),
        },
    )


def baseline_details(baseline: BaselineRun | None, tables: TablePair) -> dict[str, Any]:
    """What a run stores of the baseline that it met, and why it may not be the next one."""
    details = {"baseline_id": baseline.summary.history_id, "baseline": baseline.choice} if baseline else {}
    return details | {"unfit_reason": _unfit_reason(baseline, tables)}


def _chosen_as(chosen: RunSummary, good: list[RunSummary], run: Run) -> str:
    if any(each.data_time > run.data_time for each in good if each.is_pinned or each is chosen):
        return "nearest"
    return "pinned" if chosen.is_pinned else "accepted" if chosen.is_accepted else "latest"


def _merged(profiles: Sequence[TableProfile]) -> TableProfile:
    """The first decides which columns and segments there are, and what sort of values each column holds."""
    chosen = profiles[0]
    if len(profiles) == 1:
        return chosen

    def is_alike(name: str, other: ColumnProfile) -> bool:
        own = chosen.columns.get(name)
        return own is not None and (not own.numbers, not own.levels) == (not other.numbers, not other.levels)

    def shared_part(other: TableProfile) -> TableProfile:
        names = [name for name, column in other.columns.items() if is_alike(name, column)]
        derived = [key for key in other.derived if key in chosen.derived]
        return replace(
            other.only([*names, *derived]), correlations=other.correlations, label_pattern=other.label_pattern
        )

    # Those of the first release are not private yet.
    parts = [shared_part(with_private_numbers(each)) for each in profiles]
    whole = merge([replace(part, segments={}) for part in parts])
    segments = {
        by: merge(
            [TableProfile(0, {}, {by: part.segments[by]}) for part in parts if by in part.segments]
        ).segments[by]
        for by in chosen.segments
    }
    return replace(
        chosen,
        rows=whole.rows,
        columns=whole.columns,
        derived=whole.derived,
        segments=segments,
        correlations=whole.correlations,
        label_pattern=whole.label_pattern,
    )


def _unfit_reason(baseline: BaselineRun | None, tables: TablePair) -> str | None:
    # Once a tiny batch has been accepted, that is the table's size.
    is_always_tiny = baseline and baseline.summary.is_fit and (baseline.summary.test_rows or 0) < FIT_ROWS
    if tables.test.rows < FIT_ROWS and not is_always_tiny:
        return "too_few_rows"
    # The next batch's labels would have nothing to be held against.
    has_lost_target = any(column.obstacle == "target_not_in_test" for column in tables.columns.values())
    return "no_target" if baseline and has_lost_target else None
