"""Choosing the engine that summarises the sides."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

from airflow_drift.errors import UsageError, did_you_mean
from airflow_drift.monitor import Monitor
from airflow_drift.sources.contract import Engine, Selection
from airflow_drift.sources.dialects import PUSHING_DOWN
from airflow_drift.sources.pushdown import PushdownEngine, as_sources
from airflow_drift.sources.stream import StreamEngine
from airflow_drift.stats.profile import Side

_CHOICES = ("auto", "stream", "pushdown")


def open_engine(
    choice: str, selections: Mapping[Side, Selection], memory_limit: int, monitor: Monitor
) -> AbstractContextManager[Engine]:
    if choice not in _CHOICES:
        raise UsageError(f"There is no engine {choice!r}.{did_you_mean(str(choice), _CHOICES)}")
    sources = as_sources(selections)
    if choice == "pushdown" and not sources:
        raise UsageError(
            f"The pushdown engine needs every side in {PUSHING_DOWN}. Use the engine auto or stream."
        )
    if (
        sources
        and choice != "stream"
        and (choice == "pushdown" or any(each.sql.is_default_engine for each in sources.values()))
    ):
        return nullcontext(PushdownEngine(sources, memory_limit, monitor))
    return StreamEngine(selections, memory_limit, monitor)
