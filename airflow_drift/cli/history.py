"""`airflow-drift history`: look at stored runs, pin a baseline, and delete what is old."""

from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from airflow_drift.cli.common import (
    AsJson,
    HistoryConnId,
    HistorySchema,
    HistoryUrl,
    exits_cleanly,
    open_history,
)
from airflow_drift.cli.stored import (
    RUN_HEADINGS,
    By,
    CheckName,
    HistoryId,
    Reason,
    blockers,
    describe,
    echo,
    echo_json,
    echo_table,
    existing_history,
    minute,
)

if TYPE_CHECKING:
    from airflow_drift.history import RunSummary

app = typer.Typer(help="Look at stored runs, pin a baseline, and delete what is old.", rich_markup_mode=None)


@app.command("list")
@exits_cleanly
def list_runs(
    check: CheckName = None,
    last: Annotated[int, typer.Option(min=1, max=10**9, help="How many runs to show.")] = 20,
    every_attempt: Annotated[bool, typer.Option("--every-attempt", help="Retried attempts too.")] = False,
    as_json: AsJson = False,
    history: HistoryUrl = None,
    history_conn_id: HistoryConnId = None,
    history_schema: HistorySchema = None,
) -> None:
    """List runs, newest first by data time."""
    with existing_history(history, history_conn_id, history_schema, check) as store:
        runs = store.runs(check, every_attempt=every_attempt, limit=last)
    if as_json:
        echo_json({"runs": [asdict(run) for run in runs]})
    elif runs:
        rows = [[*describe(run), run.verdict, blockers(run.blocking_features), _notes(run)] for run in runs]
        echo_table([*RUN_HEADINGS, "verdict", "blocked by", "notes"], rows)
    else:
        echo("The history holds no runs yet.")


@app.command()
@exits_cleanly
def show(
    history_id: HistoryId,
    as_json: AsJson = False,
    history: HistoryUrl = None,
    history_conn_id: HistoryConnId = None,
    history_schema: HistorySchema = None,
) -> None:
    """Show one run as its check printed it."""
    from airflow_drift.report.text import render_text

    with existing_history(history, history_conn_id, history_schema) as store:
        summary, run = store.require(history_id), store.load(history_id, with_profiles=False)
    if as_json:
        sources = {"train_source": run.train_source, "test_source": run.test_source}
        echo_json(asdict(summary) | sources | {"policy": run.policy and run.policy.to_dict()} | run.to_dict())
        return
    echo(f"Run {history_id}: data time {minute(run.data_time)}, checked {minute(run.checked_at)} (UTC)")
    if task := run.task:
        index = f"[{task.map_index}]" if task.map_index >= 0 else ""
        echo(f"Task {task.dag_id}.{task.task_id}{index}, DAG run {task.run_id}, try {task.try_number}")
    if notes := _notes(summary):
        echo(f"Notes: {notes}")
    typer.echo(f"\n{render_text(run)}")


@app.command()
@exits_cleanly
def pin(
    history_id: HistoryId,
    reason: Reason = None,
    by: By = None,
    history: HistoryUrl = None,
    history_conn_id: HistoryConnId = None,
    history_schema: HistorySchema = None,
) -> None:
    """Fix a run's test side as its check's baseline."""
    with existing_history(history, history_conn_id, history_schema) as store:
        run = store.pin(history_id, reason, by=by)
    echo(f"Run {history_id} (verdict {run.verdict}) is now the baseline of {run.check_name!r}.")


@app.command()
@exits_cleanly
def unpin(
    check: Annotated[str, typer.Argument(metavar="NAME", help="The check's name.")],
    history: HistoryUrl = None,
    history_conn_id: HistoryConnId = None,
    history_schema: HistorySchema = None,
) -> None:
    """Let a check's baseline be its last run that did not block again."""
    with existing_history(history, history_conn_id, history_schema, check) as store:
        run = store.unpin(check)
    echo(
        f"Run {run.history_id} of {check!r} is no longer pinned." if run else f"{check!r} has no pinned run."
    )


@app.command()
@exits_cleanly
def prune(
    older_than: Annotated[
        int, typer.Option(min=0, max=100_000, metavar="DAYS", help="Runs checked over this many days ago.")
    ],
    check: CheckName = None,
    yes: Annotated[bool, typer.Option("--yes", help="Delete them. Without this, only preview.")] = False,
    history: HistoryUrl = None,
    history_conn_id: HistoryConnId = None,
    history_schema: HistorySchema = None,
) -> None:
    """Delete old runs, except baselines in use and each check's latest."""
    from airflow_drift.core.formatting import plural

    with existing_history(history, history_conn_id, history_schema, check) as store:
        pruning = store.prune(datetime.now(UTC) - timedelta(days=older_than), check, delete=yes)
    fates = [(run, "deleted" if yes else "to delete") for run in pruning.deleted]
    fates += [(run, f"kept: {reason}") for run, reason in pruning.kept]
    if fates:
        echo_table(
            [*RUN_HEADINGS, "verdict", ""], [[*describe(run), run.verdict, fate] for run, fate in fates]
        )
    count = plural(len(pruning.deleted), "run")
    if not pruning.deleted:
        echo("There is nothing to delete.")
    else:
        echo(f"Deleted {count}." if yes else f"This would delete {count}. Add --yes to do it.")


@app.command()
@exits_cleanly
def redact(
    yes: Annotated[bool, typer.Option("--yes", help="Rewrite them. Without this, only preview.")] = False,
    history: HistoryUrl = None,
    history_conn_id: HistoryConnId = None,
    history_schema: HistorySchema = None,
) -> None:
    """Take rare values and secrets out of the runs that release 0.1.0 stored."""
    from airflow_drift.core.formatting import plural

    with existing_history(history, history_conn_id, history_schema) as store:
        found = store.redact(write=yes)
    if not found:
        echo("There is nothing to redact.")
        return
    heading, count = "redacted" if yes else "to redact", plural(len(found), "run")
    echo_table([*RUN_HEADINGS, heading], [[*describe(run), ", ".join(parts)] for run, parts in found])
    echo(
        f"Redacted {count}."
        if yes
        else f"This would rewrite {count}, and cannot be undone. Add --yes to do it."
    )


@app.command()
@exits_cleanly
def upgrade(
    history: HistoryUrl = None, history_conn_id: HistoryConnId = None, history_schema: HistorySchema = None
) -> None:
    """Create the history's tables or bring them up to date, as the next check would."""
    with open_history(history, history_conn_id, history_schema) as store:
        store.prepare()
    echo("The history is up to date.")


def _notes(run: "RunSummary") -> str:
    decision = run.override and f"{'approved' if run.override.approved else 'rejected'} by {run.override.by}"
    endorsements = (
        verb + (f" by {each.by}" if each.by else "") + (f" ({each.reason})" if each.reason else "")
        for verb, each in (("pinned", run.pin), ("accepted", run.acceptance))
        if each
    )
    return ", ".join(
        filter(None, (*endorsements, "retried since" if run.is_superseded else "", decision or ""))
    )
