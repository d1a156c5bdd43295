"""Arguments as a DAG file gives them: perhaps templates, perhaps shared between tasks."""

from collections.abc import Mapping
from datetime import timedelta
from os import PathLike
from typing import Any

from airflow.sdk import conf, get_current_context

from airflow_drift.core.specs import Baseline, File, Query, Table, as_source
from airflow_drift.errors import UsageError, did_you_mean


def plain_source(source: Any) -> Any:
    """A source in its dict form, if it was an object or a ``.sql`` file.

    Airflow renders an object in place, so that two tasks would share one's values, and overlooks an
    XComArg inside it. It copies a dict, and looks inside.
    """
    if isinstance(source, PathLike):
        source = as_source(source)
    if isinstance(source, Table | Query | File):
        return dict(vars(source))
    if isinstance(source, Baseline):
        return {"baseline": source.name, "window": source.window}
    if isinstance(source, str) and source.endswith(".sql"):
        return {"sql": source}
    return source


def is_deferred(value: Any) -> bool:
    """Whether Airflow supplies this value, or a part of it, only when the task runs."""
    if isinstance(value, str):
        return "{{" in value or "{%" in value
    if isinstance(value, Mapping):
        return any(map(is_deferred, value.values()))
    if isinstance(value, list | tuple):
        return any(map(is_deferred, value))
    return callable(value) or (hasattr(value, "resolve") and not isinstance(value, PathLike))


def is_parsing() -> bool:
    """Whether a DAG file is being read. A mapped operator is made later, inside its running task."""
    try:
        get_current_context()
    except RuntimeError:
        return True
    return False


def require_choice(argument: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f"{argument} cannot be {value!r}.{did_you_mean(str(value), choices)}")


def require_age(max_age: object) -> None:
    if not isinstance(max_age, timedelta) or max_age <= timedelta(0):
        raise UsageError(
            f"max_age must be a positive timedelta, such as timedelta(hours=6), not {max_age!r}."
        )


def history_place(
    history_conn_id: str | None, history_schema: str | None, conn_id: str | None
) -> tuple[str, str | None]:
    """The connection and schema of the history: the task's own, else the configured, else `conn_id`."""
    chosen = history_conn_id or conf.get("drift", "history_conn_id", fallback=None) or conn_id
    if not chosen:
        raise UsageError(
            "Name the history's connection: pass history_conn_id, or set [drift] history_conn_id."
        )
    schema = conf.get("drift", "history_schema", fallback=None) if history_schema is None else history_schema
    return chosen, schema or None
