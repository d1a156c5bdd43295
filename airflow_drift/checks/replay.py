"""The replay: put each past period of one table through the drift check, with the periods before as train."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from airflow_drift.checks.drift import compare_sides
from airflow_drift.checks.plan import Plan
from airflow_drift.checks.replay_periods import Calendar, find_calendar
from airflow_drift.checks.runner import (
    Data,
    Measured,
    OpenCheck,
    Options,
    default_name,
    describe_source,
    open_history,
    run_check,
)
from airflow_drift.core.findings import Run
from airflow_drift.core.formatting import plural
from airflow_drift.core.monitor import Monitor
from airflow_drift.core.replays import Replay, ReplayedRun
from airflow_drift.engines.contract import Selection
from airflow_drift.engines.stream.windows import PeriodsEngine
from airflow_drift.errors import PolicyError, UsageError, did_you_mean
from airflow_drift.history import History
from airflow_drift.history.recording import failed, new_run
from airflow_drift.policy import Policy, load_policy
from airflow_drift.policy.patterns import find_column
from airflow_drift.profiles.periods import LENGTHS, label_of, moment_of, period_of, start_of
from airflow_drift.profiles.requests import Aspect
from airflow_drift.profiles.tables import Side
from airflow_drift.sources.contract import Reader


def run_replay(data: Data, options: Options, time: str | None, period: str | None, window: int) -> Replay:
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
        windows = _Windows(engine, reader, calendar, window, check, replace(options, name=name), source)
        store = _Store(history, name, calendar)
        runs = []
        for done, number in enumerate(calendar.tested):
            check.monitor.advance(f"replaying {calendar.unit}s", done, len(calendar.tested))
            is_stored = store.wants(number)
            run = windows.judge(data, number, verdict_only=not is_stored)
            runs.append(_in_brief(run, number, calendar, store.save(run) if is_stored else None))
    if len(windows.errors) == len(runs):
        raise windows.errors[-1]
    return Replay(
        check_name=name,
        source=source,
        time=calendar.time,
        period=calendar.unit,
        window=window,
        features=windows.plan.checked,
        runs=runs,
        notes=[*calendar.notes, *store.notes()],
    )


def _require_valid(period: str | None, window: int) -> None:
    if isinstance(window, bool) or not isinstance(window, int) or window < 1:
        raise UsageError(f"`window` is how many periods make train: a whole number from 1, not {window!r}.")
    if period is not None and period not in LENGTHS:
        raise UsageError(f"`period` is one of {', '.join(LENGTHS)}, not {period!r}.")


def _plan(reader: Reader, policy: Policy) -> Plan:
    names = [column.name for column in reader.columns]
    return Plan.make({"train": names, "test": names}, policy)


def _whole_table(reader: Reader, policy: Policy, time: str | None) -> Selection:
    """The columns that the check reads, and any that it ignores but that may be the time."""
    by_name = {column.name: column for column in reader.columns}
    if time is None:
        times = [] if policy.time else [name for name, column in by_name.items() if column.type == "time"]
    elif found := find_column(time, by_name):
        times = [found]
    else:
        raise UsageError(f"`time` names {time!r}, but there is no such column.{did_you_mean(time, by_name)}")
    checked = _plan(reader, policy).select("test", reader).columns
    return Selection(reader, {**checked, **{name: by_name[name] for name in times}})


class _Windows:
    """Runs the gate on one period after another."""

    def __init__(
        self,
        engine: PeriodsEngine,
        reader: Reader,
        calendar: Calendar,
        window: int,
        check: OpenCheck,
        options: Options,
        source: str,
    ) -> None:
        policy = check.policy
        if policy.time is not False:
            policy = load_policy(policy.to_dict() | {"time": calendar.time, "period": calendar.unit})
        self.plan = _plan(reader, policy)
        self.errors: list[Exception] = []
        self._selection = self.plan.select("test", reader)
        self._engine, self._unit, self._window, self._source = engine, calendar.unit, window, source
        self._options = replace(options, policy=policy, history=None, monitor=_Quiet(check.monitor))
        engine.deal(Aspect(calendar.time, calendar.unit), self._selection.columns)

    def judge(self, data: Data, number: int, *, verdict_only: bool) -> Run:
        periods: dict[Side, Sequence[int]] = {"train": range(number - self._window, number), "test": [number]}
        options = replace(self._options, data_time=moment_of(start_of(number, self._unit)))

        def measure(check: OpenCheck) -> Measured:
            with self._engine.window(
                periods, dict.fromkeys(periods, self._selection), check.monitor
            ) as engine:
                return compare_sides(
                    self.plan, engine, list(periods), None, check.monitor, verdict_only=verdict_only
                )

        try:
            run = run_check("drift", data, data, options, measure)
        except (PolicyError, UsageError) as error:  # The gate, too, would have had no verdict that time.
            self.errors.append(error.with_traceback(None))
            run = failed(new_run(options.name or "", "drift", options.data_time, None), error)
        train, test = (self._describe(periods[side]) for side in periods)
        return replace(run, train_source=train, test_source=test)

    def _describe(self, periods: Sequence[int]) -> str:
        ends = dict.fromkeys(label_of(periods[end], self._unit) for end in (0, -1))
        return f"{self._source}, replayed for {' to '.join(ends)}"


class _Quiet(Monitor):
    """Shows none of a window's steps, but stops when the replay is cancelled."""

    def __init__(self, outer: Monitor) -> None:
        super().__init__()
        self._outer = outer

    def raise_if_cancelled(self) -> None:
        self._outer.raise_if_cancelled()


class _Store:
    """Gives a check the runs that it lacks. One that it has may be real, accepted or pinned, so it stays."""

    def __init__(self, history: History | None, name: str, calendar: Calendar) -> None:
        self._history, self._name, self._calendar = history, name, calendar
        judged = [run for run in history.runs(name) if run.verdict != "error"] if history else []
        self._taken = {period_of(run.data_time.timestamp(), calendar.unit) for run in judged}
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


def _in_brief(run: Run, number: int, calendar: Calendar, history_id: int | None) -> ReplayedRun:
    return ReplayedRun(
        period=label_of(number, calendar.unit),
        data_time=run.data_time,
        verdict=run.verdict,
        blocking_features=run.blocking_features,
        train_rows=run.train_rows,
        test_rows=run.test_rows,
        flagged=tuple(finding for finding in run.findings if finding.is_flagged),
        is_partial=number >= calendar.unfinished_from,
        history_id=history_id,
    )
