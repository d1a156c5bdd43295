"""Deleting old runs without changing what any check would answer next."""

from datetime import UTC, datetime
from itertools import product

import sqlalchemy as sa

from airflow_drift.history import baselines, queries, rows, schema
from airflow_drift.history.records import Pruning, RunSummary
from airflow_drift.stats.novelty import FEWEST_PERIODS

RUNS_AT_ONCE = 500


def plan(connection: sa.Connection, before: datetime, check_name: str | None) -> Pruning:
    """Split the runs checked before a time into those to delete and those still needed."""
    is_old = sa.and_(queries.runs.c.checked_at < before, queries.of_check(check_name))
    old = queries.select_summaries(connection, is_old)
    reasons = {run.history_id: "pinned" for run in old if run.is_pinned}
    reasons |= {run.history_id: "accepted" for run in old if run.is_accepted}
    # Without it, the runs that passed thanks to it would count as good again.
    reasons = (
        dict.fromkeys(connection.scalars(sa.select(schema.acceptances.c.history_id)), "was accepted once")
        | reasons
    )
    windows = _windows_in_use(connection)
    for name in {run.check_name for run in old}:
        for run in queries.select_summaries(
            connection, queries.of_check(name), ~queries.IS_SUPERSEDED, limit=1
        ):
            reasons.setdefault(run.history_id, "latest")
        for run in queries.select_summaries(connection, queries.is_last_of_its_task(queries.of_check(name))):
            if run.outcome == "block":
                reasons.setdefault(run.history_id, "its task's latest")
        good = baselines.good(connection, name, None)
        for run in _baselines_in_use(good, windows.get(name, 1)):
            reasons.setdefault(run.history_id, "baseline")
        for run in _past_in_use(connection, name):
            reasons.setdefault(run.history_id, "shows what is usual")
    # An earlier attempt that outlived the last one would take its place in the views.
    replaced = queries.select_summaries(connection, queries.IS_SUPERSEDED, ~is_old)
    replaced += [run for run in old if run.is_superseded and run.history_id in reasons]
    surviving = {_instance_of(run) for run in replaced}
    for run in old:
        if not run.is_superseded and _instance_of(run) in surviving:
            reasons.setdefault(run.history_id, "replaces a kept attempt")

    return Pruning(
        deleted=[run for run in old if run.history_id not in reasons],
        kept=[(run, reasons[run.history_id]) for run in old if run.history_id in reasons],
    )


def delete(connection: sa.Connection, runs: list[RunSummary]) -> None:
    for start in range(0, len(runs), RUNS_AT_ONCE):
        ids = [run.history_id for run in runs[start : start + RUNS_AT_ONCE]]
        # A start that outlived its run would show as a run that never finished.
        has_these = queries.IS_FINISHED_START.where(queries.finish.c.history_id.in_(ids))
        finished = connection.scalars(sa.select(schema.starts.c.start_id).where(has_these))
        start_ids = [*finished, *(-number for number in ids if number < 0)]
        connection.execute(schema.starts.delete().where(schema.starts.c.start_id.in_(start_ids)))
        # Table by table, as foreign keys may be off.
        for table in (
            schema.findings,
            schema.profiles,
            schema.summaries,
            schema.overrides,
            schema.acceptances,
            schema.runs,
        ):
            connection.execute(table.delete().where(table.c.history_id.in_(ids)))


def _windows_in_use(connection: sa.Connection) -> dict[str, int]:
    """By the name of each check that serves as a baseline, the widest window that any task last asked for."""
    met_one = queries.runs.c.baseline_id.is_not(None)
    users = queries.select_summaries(connection, queries.is_last_of_its_task(met_one))
    details = rows.select_details(connection, [run.history_id for run in users])
    windows: dict[str, int] = {}
    for run in users:
        choice = details.get(run.history_id, {}).get("baseline", {})
        name = choice.get("name", run.check_name)
        windows[name] = max(windows.get(name, 1), choice.get("window", 1))
    return windows


def _past_in_use(connection: sa.Connection, name: str) -> set[RunSummary]:
    newest = baselines.past(connection, name, None, None, baselines.PAST_RUNS)
    if len(newest) < FEWEST_PERIODS and not any(run.has_faults for run in newest[-1:]):
        # The check has learnt nothing from so few, and has no fault to remember. Only its anchor counts.
        return (
            set([run for run in newest if run.is_fit][:1])
            if any(run.baseline_id for run in newest)
            else set()
        )
    # One more, as a task that is cleared does not meet its own run.
    asked = product((None, datetime.now(UTC)), (baselines.PAST_RUNS, baselines.PAST_RUNS + 1))
    return {run for until, last in asked for run in baselines.past(connection, name, until, None, last)}


def _baselines_in_use(good: list[RunSummary], window: int) -> list[RunSummary]:
    # Runs dated in the future are no baseline for today's, so today has its own.
    in_use = []
    for time in (datetime.max.replace(tzinfo=UTC), datetime.now(UTC)):
        # A pin may be lifted and an acceptance undone, and the baseline then follows the other runs.
        for runs in (good, [run for run in good if not run.is_endorsed]):
            chosen = baselines.window(runs, time, window)
            # Clearing the task that made the newest compares it with those before.
            in_use += [
                *chosen,
                *baselines.window([run for run in runs if run not in chosen[:1]], time, window),
            ]
    return in_use


def _instance_of(run: RunSummary) -> str | None:
    return schema.instance_key_of(run.task) if run.task else None
