"""`airflow-drift report`: a stored run's HTML report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from airflow_drift.cli.common import HistoryConnId, HistorySchema, HistoryUrl, exits_cleanly, open_history
from airflow_drift.errors import UsageError, did_you_mean

if TYPE_CHECKING:
    from airflow_drift.history import History, RunSummary


@exits_cleanly
def report(
    run: Annotated[str, typer.Argument(help="A history id, or a check's name for its latest run.")],
    html: Annotated[
        Path | None, typer.Option(help="The file to write; drift-report-ID.html if not given.")
    ] = None,
    history: HistoryUrl = None,
    history_conn_id: HistoryConnId = None,
    history_schema: HistorySchema = None,
) -> None:
    """Rebuild a run's HTML report from the history, and print the file's name."""
    from airflow_drift.report.html import render_stored

    with open_history(history, history_conn_id, history_schema) as store:
        summary = _find(store, run)
        page = render_stored(store, summary)
    path = html or Path(f"drift-report-{summary.history_id}.html")
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Name another file with --html.") from None
    typer.echo(path)


def _find(history: "History", run: str) -> "RunSummary":
    if found := (run.isdecimal() and history.summary(int(run))) or history.latest(run):
        return found
    if not (names := [check.check_name for check in history.checks()]):
        raise UsageError("This history holds no runs. Check that it is the one that your checks write to.")
    raise UsageError(f"The history has no run or check {run!r}.{did_you_mean(run, names)}")
