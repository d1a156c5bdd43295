"""The plugin's routes. Each needs a login, and shows a run only to those who may read its own DAG."""

import hmac
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote

from airflow.sdk import conf
from fastapi import Depends, FastAPI, Form, Request
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from starlette.exceptions import HTTPException

from airflow_drift.errors import DriftError, MissingSourceError, UsageError
from airflow_drift.history import History, RunSummary
from airflow_drift.hooks.connections import database_for
from airflow_drift.links import airflow_path, instance_query
from airflow_drift.plugin import overview
from airflow_drift.plugin.access import CurrentViewer, Viewer
from airflow_drift.plugin.instances import Instance, awaiting_answer, find_instance
from airflow_drift.plugin.overview import dag_of
from airflow_drift.report.html import render_stored
from airflow_drift.report.pages import AcceptForm, Link, Served, render_page

app = FastAPI(dependencies=[Depends(Viewer)], openapi_url=None)

# Plain `def`, so that FastAPI runs each in a thread and no query holds up the API server.


@app.get("/")
def show_checks(
    viewer: CurrentViewer, dag_id: str | None = None, task_id: str | None = None, check: str | None = None
) -> HTMLResponse:
    """All checks, or those of a DAG, of a task, or of one name."""
    if dag_id is not None:
        viewer.require(dag_id)
    with _open_history() as history:
        checks = [
            run
            for run in history.checks(None if dag_id is None else [dag_id])
            if check in (None, run.check_name)
            and task_id in (None, run.task and run.task.task_id)
            and viewer.may_read(dag_of(run))
        ]
        links = [] if check is None else [Link("All checks", airflow_path("drift/"))]
        return _list_checks(history, checks, check or task_id or dag_id, links)


@app.get("/task")
def show_task(
    viewer: CurrentViewer, dag_id: str, task_id: str, run_id: str, map_index: str = ""
) -> HTMLResponse:
    """A task instance's report, or the checks of a mapped task if no index is given."""
    viewer.require(dag_id)
    # Airflow's UI leaves "{MAP_INDEX}" as it is on a page that has none.
    index = int(map_index) if map_index.isdecimal() and len(map_index) < 10 else None
    with _open_history() as history:
        runs = history.runs(dag_id=dag_id, task_id=task_id, run_id=run_id, map_index=index)
        if not runs:
            history.require_database()
            return _page("plugin/message.html", 404, topic="no_task_run")
        if len(runs) > 1:
            return _list_checks(history, runs, task_id, [])
        return _report(history, runs[0], viewer)


@app.get("/task/version")
def show_version(
    viewer: CurrentViewer, dag_id: str, task_id: str, run_id: str, map_index: int = -1
) -> PlainTextResponse:
    """An open report asks this now and then, and reloads when the answer changes."""
    viewer.require(dag_id)
    instance = find_instance(dag_id, task_id, run_id, map_index)
    return PlainTextResponse(instance.version if instance else "", headers={"Cache-Control": "no-store"})


@app.get("/runs/{history_id}")
def show_run(viewer: CurrentViewer, history_id: int) -> HTMLResponse:
    with _open_history() as history:
        return _report(history, _readable(history, history_id, viewer), viewer)


@app.post("/runs/{history_id}")
def accept_run(
    viewer: CurrentViewer,
    history_id: int,
    token: Annotated[str, Form()] = "",
    reason: Annotated[str, Form()] = "",
    undo: Annotated[bool, Form()] = False,
) -> RedirectResponse:
    with _open_history() as history:
        if not viewer.may_edit(dag_of(_readable(history, history_id, viewer))):
            raise HTTPException(403, "Accepting a run needs the right to edit its DAG.")
        if not hmac.compare_digest(token.encode(), viewer.form_token(history_id).encode()):
            raise HTTPException(403, "That did not come from this run's report. Open it, and try again.")
        try:
            (history.undo_acceptance if undo else history.accept)(history_id, reason, by=viewer.name)
        except UsageError as error:
            raise HTTPException(400, str(error)) from None
    return RedirectResponse(airflow_path(f"drift/runs/{history_id}"), 303)


class NotConfiguredError(Exception):
    """No history connection is set."""


@app.exception_handler(NotConfiguredError)
def _say_what_to_set(request: Request, error: NotConfiguredError) -> HTMLResponse:
    return _page("plugin/message.html", topic="not_configured")


@app.exception_handler(MissingSourceError)
def _say_what_is_missing(request: Request, error: MissingSourceError) -> HTMLResponse:
    return _page("plugin/message.html", 404, topic="missing", detail=str(error))


@app.exception_handler(DriftError)
def _say_why_unreadable(request: Request, error: DriftError) -> HTMLResponse:
    return _page("plugin/message.html", 503, topic="unreadable", detail=str(error))


@app.exception_handler(HTTPException)
def _refuse(request: Request, error: HTTPException) -> HTMLResponse:
    if error.status_code == 401:
        login = airflow_path("api/v2/auth/login", next=f"{request.url.path}?{request.url.query}")
        return _page("plugin/message.html", 401, topic="log_in", login=login)
    return _page("plugin/message.html", error.status_code, topic="refused", detail=error.detail)


@contextmanager
def _open_history() -> Iterator[History]:
    if not (conn_id := _conn_id()):
        raise NotConfiguredError
    with History(database_for(conn_id), conf.get("drift", "history_schema", fallback="")) as history:
        yield history


def _conn_id() -> str:
    return conf.get("drift", "history_conn_id", fallback="") or ""


def _readable(history: History, history_id: int, viewer: Viewer) -> RunSummary:
    run = history.summary(history_id)
    if run is None or not viewer.may_read(dag_of(run)):
        history.require_database()
        raise HTTPException(404, f"The history has no run {history_id} that you may read.")
    return run


def _list_checks(
    history: History, checks: Sequence[RunSummary], scope: str | None, links: Sequence[Link]
) -> HTMLResponse:
    if not checks:
        history.require_database()
    checks = overview.worst_first(checks, awaiting_answer(checks))
    maps = overview.heat_maps(history, checks)
    waiting = awaiting_answer([*checks, *(run for each in maps for run in each.runs)])
    return _page(
        "plugin/checks.html",
        links=links,
        scope=scope,
        checks=checks,
        maps=maps,
        standing=partial(overview.standing, waiting=waiting),
        standings=overview.STANDINGS,
        most_runs=overview.RUNS,
    )


def _report(history: History, run: RunSummary, viewer: Viewer) -> HTMLResponse:
    links = [Link("All checks", airflow_path("drift/"))]
    notices = ["An approval request is waiting for an answer."] if awaiting_answer([run]) else []
    form = AcceptForm(airflow_path(f"drift/runs/{run.history_id}"), viewer.form_token(run.history_id))
    served = Served(links, form if viewer.may_edit(dag_of(run)) else None)
    if task := run.task:
        page = f"dags/{quote(task.dag_id)}/runs/{quote(task.run_id, safe='')}/tasks/{quote(task.task_id)}"
        page += f"/mapped/{task.map_index}" if task.map_index >= 0 else ""
        links += [
            Link("This check's runs", airflow_path("drift/", dag_id=task.dag_id, check=run.check_name)),
            Link("The task in Airflow", airflow_path(page), opens_airflow=True),
        ]
        if now := find_instance(task.dag_id, task.task_id, task.run_id, task.map_index):
            watched = f"{airflow_path('drift/task/version')}?{instance_query(task)}"
            served = served._replace(watch=(watched, now.version))
            notices += [] if run.is_superseded else _why_outdated(task.try_number, now)
    return _respond(render_stored(history, run, served, notices))


def _why_outdated(try_number: int, now: Instance) -> list[str]:
    if now.try_number != try_number:
        return [
            f"This is attempt {try_number}. The task is at attempt {now.try_number}, "
            "which has stored no run in this history: see its log."
        ]
    if now.state in (None, "restarting"):
        return ["The task has been cleared since. This is its old verdict, until it runs again."]
    return []


def _page(template: str, status: int = 200, *, links: Sequence[Link] = (), **context: Any) -> HTMLResponse:
    page = render_page(template, Served(links), conn_id=_conn_id(), airflow_path=airflow_path, **context)
    return _respond(page, status)


def _respond(page: str, status: int = 200) -> HTMLResponse:
    # The page carries the rest of its policy itself; this part works only as a header.
    headers = {"Cache-Control": "no-store", "Content-Security-Policy": "frame-ancestors 'self'"}
    return HTMLResponse(page, status, headers)
