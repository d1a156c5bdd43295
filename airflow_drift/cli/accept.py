"""`airflow-drift accept`: take a run as the new normal, or undo that."""

from typing import Annotated

import typer

from airflow_drift.cli.common import HistoryConnId, HistorySchema, HistoryUrl, exits_cleanly
from airflow_drift.cli.stored import By, HistoryId, Reason, echo, existing_history
from airflow_drift.errors import UsageError


@exits_cleanly
def accept(
    history_id: HistoryId,
    reason: Reason = None,
    by: By = None,
    undo: Annotated[bool, typer.Option("--undo", help="Let the run count by its verdict again.")] = False,
    history: HistoryUrl = None,
    history_conn_id: HistoryConnId = None,
    history_schema: HistorySchema = None,
) -> None:
    """Take a run's data as the new normal: a precedent for its check, and the baseline."""
    if reason is None and not undo:
        raise UsageError("Say why the data is right, with --reason. It is kept for whoever asks later.")
    with existing_history(history, history_conn_id, history_schema) as store:
        if undo:
            run = store.undo_acceptance(history_id, reason or "", by=by)
            echo(
                f"Run {history_id} of {run.check_name!r} is no longer accepted, and counts as {run.outcome}."
            )
            return
        run = store.accept(history_id, reason or "", by=by)
    echo(f"Run {history_id} of {run.check_name!r} is accepted as the new normal. No limit has changed.")
    echo("If its task failed, clear it to go on. To take this back, run the same command with --undo.")
