"""The replay: put each past period of one table through the drift check, with the periods before as train."""

from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise

from airflow_drift.checks.replay_periods import Calendar, find_calendar
from airflow_drift.checks.replay_windows import Windows, plan_of
from airflow_drift.checks.runner import (
    Data,
    OpenCheck,
    Options,
    default_name,
    describe_source,
    open_history,
)
from airflow_drift.core.findings import Run
from airflow_drift.core.formatting import plural
from airflow_drift.core.replays import Incident, Replay, ReplayedRun
from airflow_drift.engines.contract import Selection
from airflow_drift.engines.stream.windows import PeriodsEngine
from airflow_drift.errors import UsageError, did_you_mean
from airflow_drift.history import History
from airflow_drift.history.recording import new_run
from airflow_drift.policy import Policy
from airflow_drift.policy.patterns import find_column
from airflow_drift.profiles.periods import LENGTHS, local_seconds, period_of
from airflow_drift.sources.contract import Reader


def run_replay(
    data: Data, options: Options, time: str | None, period: str | None, window: int | None
) -> Replay:
    _require_valid(period, window)
    name, source = options.name or default_name(None, data), describe_source(data) or ""
    with ExitStack() as opened:
        if history := open_history(options, opened):
            history.prepare()  # so that one that cannot be written fails before the read
        with ExitStack() as reading:
            check = OpenCheck(new_run(name, "drift", None, None), options, None, reading)
            reader = check.read("test", data)
            whole = _whole_table(reader, check.policy, time)
            engine = opened.enter_context(PeriodsEngine(whole, check.memory_limit, check.monitor))
            time = time or check.policy.time or None
            time = time and find_column(time, whole.columns)
            calendar = find_calendar(engine, list(whole.columns), check.policy, time, period, window)
        windows = Windows(
            engine, reader, calendar, calendar.window, check, replace(options, name=name), source
        )
        store = _Store(history, name, calendar)
        runs: list[ReplayedRun] = []
        errors: list[UsageError] = []
        for outcome in windows.outcomes(data, store.wants):
            history_id = store.save(outcome.whole) if outcome.whole else None
            runs.append(replace(outcome.brief, history_id=history_id))
            errors += filter(None, [outcome.error])
    if len(errors) == len(runs):
        raise errors[-1]
    return Replay(
        check_name=name,
        source=source,
        time=calendar.time,
        period=calendar.unit,
        window=calendar.window,
        features=windows.plan.checked,
        runs=runs,
        incidents=_incidents(runs, calendar),
        notes=[*calendar.notes, *store.notes()],
    )


def _require_valid(period: str | None, window: int | None) -> None:
    if window is not None and (isinstance(window, bool) or not isinstance(window, int) or window < 1):
        raise UsageError(f"`window` is how many periods make train: a whole number from 1, not {window!r}.")
    if period is not None and period not in LENGTHS:
        raise UsageError(f"`period` is one of {', '.join(LENGTHS)}, not {period!r}.")


def _whole_table(reader: Reader, policy: Policy, time: str | None) -> Selection:
    """The columns that the check reads, and any that it ignores but that may be the time."""
    by_name = {column.name: column for column in reader.columns}
    if time is None:
        times = [] if policy.time else [name for name, column in by_name.items() if column.type == "time"]
    elif found := find_column(time, by_name):
        times = [found]
    else:
        raise UsageError(f"`time` names {time!r}, but there is no such column.{did_you_mean(time, by_name)}")
    checked = plan_of(reader, policy).select("test", reader).columns
    return Selection(reader, {**checked, **{name: by_name[name] for name in times}}, policy.timezone)


def _incidents(runs: list[ReplayedRun], calendar: Calendar) -> list[Incident]:
    blocking = [
        run.blocking_features if run.verdict == "block" and not run.is_partial else [] for run in runs
    ]
    # After a long gap in the rows, the replay starts afresh.
    goes_on = [after - before <= calendar.window + 1 for before, after in pairwise(calendar.tested)] + [False]
    since: dict[str, int] = {}
    spans: dict[tuple[int, int], list[str]] = {}
    for index, features in enumerate(blocking):
        for name in features:
            since.setdefault(name, index)
            if not (goes_on[index] and name in blocking[index + 1]):
                spans.setdefault((since.pop(name), index), []).append(name)
    return [
        Incident(first=runs[first].period, last=runs[last].period, periods=last - first + 1, features=names)
        for (first, last), names in sorted(spans.items())
    ]


class _Store:
    """Gives a check the runs that it lacks. One that it has may be real, accepted or pinned, so it stays."""

    def __init__(self, history: History | None, name: str, calendar: Calendar) -> None:
        self._history, self._name, self._calendar = history, name, calendar
        judged = [run for run in history.runs(name) if run.verdict != "error"] if history else []
        self._taken = {
            period_of(local_seconds(run.data_time, calendar.zone), calendar.unit) for run in judged
        }
        self._stored = 0

    def wants(self, number: int) -> bool:
        return bool(self._history) and number < self._calendar.unfinished_from and number not in self._taken

    def save(self, run: Run) -> int | None:
        if not self._history or run.verdict == "error":
            return None
        self._stored += 1
        return self._history.save(run)

    def notes(self) -> list[str]:
        notes = (
            [f"Stored {plural(self._stored, 'run')} as the past of {self._name!r}."] if self._history else []
        )
        if skipped := len(self._taken.intersection(self._calendar.tested)):
            notes.append(
                f"It already had a run for {plural(skipped, self._calendar.unit)}, which the replay "
                "leaves alone. To store another policy's verdicts, use another name."
            )
        return notes
