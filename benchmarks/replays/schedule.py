"""Runs a table as a scheduled check with a history, where a person accepts each block."""

import tempfile
from dataclasses import dataclass

from airflow_drift import Baseline, accept, compare
from airflow_drift.history import History
from benchmarks.replays.cases import Heading
from benchmarks.replays.planting import generator, plant, plant_alike
from benchmarks.replays.tables import Replay, join
from benchmarks.replays.tools import answer_of

ROWS, BASELINE = ROUTES = "Train's rows", "Baseline"
PAST_THE_WINDOW = 3
"""How many runs an unfixed fault goes on for, once it fills the window."""


@dataclass(frozen=True)
class Schedule:
    replay: Replay
    route: str
    faults: tuple[str, ...] = ()
    """One of these starts midway, and is never accepted. With none, the table is untouched."""
    seed: int = 0


def run(schedule):
    """The heading and answer of each run that counts: none with an incident, nor before a fault."""
    replay = schedule.replay
    if not schedule.faults:
        periods = replay.last_periods(replay.kept)
        return [
            (Heading(replay.name, label), answer)
            for _, label, answer in _answers(schedule, periods, accept_before=len(periods))
        ]
    faulty_runs = replay.window + PAST_THE_WINDOW
    periods = replay.last_periods(max(1, replay.kept // 2) + faulty_runs)
    start = len(periods) - faulty_runs
    if start <= replay.window or not (planted := _with_a_fault(schedule, periods, start)):
        return []
    fault, culprits, periods = planted
    return [
        (Heading(replay.name, label, fault, culprits), answer)
        for index, label, answer in _answers(schedule, periods, accept_before=start)
        if index >= start
    ]


def _with_a_fault(schedule, periods, start):
    """The first fault that fits, in a random order that is the same on both routes."""
    before = periods[start - schedule.replay.window : start]
    rng = generator(schedule.seed, schedule.replay.name)
    for fault in rng.permutation(schedule.faults).tolist():
        planted = plant(fault, join(before), periods[start], rng)
        if planted and (faulty := plant_alike(fault, planted[1], before, periods[start:], rng)):
            return fault, planted[1], [*periods[:start], *faulty]
    return None


def _answers(schedule, periods, accept_before):
    replay = schedule.replay
    with tempfile.TemporaryDirectory() as folder, History(f"sqlite:///{folder}/h.db", create=True) as history:
        for index in range(replay.window, len(periods)):
            test = periods[index]
            if schedule.route == BASELINE:
                train = Baseline(replay.table, window=replay.window)
            else:
                train = join(periods[index - replay.window : index])
            period = test["at"].dt.to_period(replay.period).iloc[0]
            report = compare(
                train, test, name=replay.table, history=history, data_time=(period + 1).start_time
            )
            if report.verdict == "block" and index < accept_before:
                accept(report.history_id, reason="The data is right.", history=history, by="benchmark")
            if not replay.has_incident(test):
                yield index, str(period), answer_of(report)
