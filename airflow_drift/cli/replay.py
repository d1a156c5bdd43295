"""`airflow-drift replay`: what the gate would have said on each past period of a table."""

import json
import sys
from contextlib import ExitStack, redirect_stdout
from typing import Annotated

import typer
from typer import Option

from airflow_drift.cli import common
from airflow_drift.core.options import DEFAULT_MEMORY_LIMIT
from airflow_drift.errors import UsageError


@common.exits_cleanly
def replay(
    *,
    db: common.DbUrl = None,
    conn_id: common.ConnId = None,
    table: Annotated[str | None, Option(metavar="TABLE", help="The table, or else a path.")] = None,
    where: Annotated[str | None, Option(metavar="SQL", help="A filter on --table.")] = None,
    sql: Annotated[str | None, Option(metavar="SQL", help="A query, for --table.")] = None,
    param: common.Params = None,
    file_conn_id: common.FileConnId = None,
    format: common.FileFormat = None,
    csv: common.CsvOptions = None,
    time: Annotated[str | None, Option(metavar="COL", help="The rows' time. Found if left out.")] = None,
    period: Annotated[
        str | None,
        Option(metavar="UNIT", help="hour, day, week, month, quarter or year. Chosen if left out."),
    ] = None,
    window: Annotated[
        int | None, Option(metavar="N", help="How many periods make train. Chosen if left out.")
    ] = None,
    policy: common.PolicyFile = None,
    memory_limit: common.MemoryLimit = DEFAULT_MEMORY_LIMIT,
    name: Annotated[str | None, Option(help="The check whose past this is, for --history.")] = None,
    history: common.HistoryUrl = None,
    history_conn_id: common.HistoryConnId = None,
    history_schema: common.HistorySchema = None,
    as_json: common.AsJson = False,
    html: common.HtmlFile = None,
    explain: common.Explain = False,
) -> None:
    """Show what the gate would have said on each past period of a table. Exits 0, or 2 on error."""
    from airflow_drift import api
    from airflow_drift.history.recording import may_create
    from airflow_drift.report.progress import TerminalProgress

    if (source := common.source_of(table, where, sql, param, ("--table", "--where", "--sql"))) is None:
        raise UsageError("Give --table or --sql.")
    common.require_folder_for(html)
    # With --json, stdout holds the one object and nothing that Airflow or --explain may print.
    with redirect_stdout(sys.stderr if as_json else sys.stdout), ExitStack() as opened:
        database = common.open_database(db, conn_id, "--db and --conn-id")
        store = None
        if place := history or history_conn_id:
            create = may_create(place, [db, conn_id])
            store = opened.enter_context(
                common.open_history(history, history_conn_id, history_schema, create)
            )
        result = api.replay(
            source if database else common.as_file(source, file_conn_id, format, csv),
            db=database and opened.enter_context(database),
            time=time,
            period=period,
            window=window,
            policy=policy,
            memory_limit=memory_limit,
            name=name,
            history=store,
            monitor=opened.enter_context(TerminalProgress(explain)),
        )
    if html:
        common.write_page(html, result.to_html())
    typer.echo(json.dumps(result.to_dict(), allow_nan=False) if as_json else str(result))
