"""What the commands on stored runs share: opening the history, and printing runs."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from airflow_drift.cli.common import open_history
from airflow_drift.errors import UsageError, did_you_mean

if TYPE_CHECKING:
    from airflow_drift.history import History, RunSummary

CheckName = Annotated[str | None, typer.Option("--check", metavar="NAME", help="Only this check's runs.")]

HistoryId = Annotated[int, typer.Argument(metavar="ID", help="A run's id, as `history list` shows it.")]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why. It is kept with the run.")]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who decides. By default, your login name.")]

RUN_HEADINGS = ("id", "check", "data time (UTC)")
"""For the cells of `describe`."""


@contextmanager
def existing_history(
    url: str | None, conn_id: str | None, schema: str | None, check: str | None = None
) -> Iterator["History"]:
    """The history, once it is known that neither its address nor the check's name was mistyped."""
    with open_history(url, conn_id, schema) as history:
        if not history.exists():
            raise UsageError("There is no history there. Check the address, and --history-schema.")
        if check is not None and not history.runs(check, every_attempt=True, limit=1):
            known = [run.check_name for run in history.checks()]
            raise UsageError(f"The history has no check {check!r}.{did_you_mean(check, known)}")
        yield history


def describe(run: "RunSummary") -> list[str]:
    return [str(run.history_id), run.check_name, minute(run.data_time)]


def blockers(features: Sequence[str]) -> str:
    from airflow_drift.core.formatting import listing

    return listing(list(features), most=3)


def echo(line: str) -> None:
    from airflow_drift.report.text import printable

    typer.echo(printable(line))


def echo_table(headings: list[str], rows: list[list[str]]) -> None:
    from airflow_drift.report.text import aligned

    typer.echo("\n".join(aligned([headings, *rows])))


def echo_json(content: dict[str, Any]) -> None:
    typer.echo(json.dumps(content, allow_nan=False, default=datetime.isoformat))


def minute(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"
