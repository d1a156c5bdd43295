"""Deleting old runs without changing what any check would answer next."""

from datetime import UTC, datetime

import sqlalchemy as sa

from airflow_drift.history import queries, schema
from airflow_drift.history.records import Pruning, RunSummary

RUNS_AT_ONCE = 500


def plan(connection: sa.Connection, before: datetime, check_name: str | None) -> Pruning:
    """Split the runs checked before a time into those to delete and those still needed."""
    is_old = sa.and_(queries.runs.c.checked_at < before, queries.of_check(check_name))
    old = queries.select_summaries(connection, is_old)
    reasons = {run.history_id: "pinned" for run in old if run.is_pinned}
    reasons |= {run.history_id: "accepted" for run in old if run.is_accepted}
    for name in {run.check_name for run in old}:
        for run in queries.select_summaries(
            connection, queries.of_check(name), ~queries.IS_SUPERSEDED, limit=1
        ):
            reasons.setdefault(run.history_id, "latest")
        for run in queries.select_summaries(connection, queries.is_last_of_its_task(queries.of_check(name))):
            if run.outcome == "block":
                reasons.setdefault(run.history_id, "its task's latest")
        for run in _baselines_in_use(connection, name):
            reasons.setdefault(run.history_id, "baseline")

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
        for table in (schema.findings, schema.profiles, schema.overrides, schema.acceptances, schema.runs):
            connection.execute(table.delete().where(table.c.history_id.in_(ids)))


def _baselines_in_use(connection: sa.Connection, check_name: str) -> list[RunSummary]:
    # Two, since clearing the task that made the newest compares it with the one before.
    # Runs dated in the future are no baseline for today's, so today has its own two.
    fit = queries.of_check(check_name) & queries.may_be_baseline(None)
    return [
        run
        for time in (None, datetime.now(UTC))
        for run in queries.select_summaries(connection, fit, queries.up_to(time), limit=2)
    ]


def _instance_of(run: RunSummary) -> str | None:
    return schema.instance_key_of(run.task) if run.task else None
