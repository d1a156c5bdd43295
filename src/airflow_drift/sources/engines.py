"""Choosing the engine that summarises the sides."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from airflow_drift.errors import UsageError, did_you_mean
from airflow_drift.monitor import Monitor
from airflow_drift.sources.contract import Engine, Selection
from airflow_drift.sources.stream import StreamEngine
from airflow_drift.stats.profile import Side

_CHOICES = ("auto", "stream", "pushdown")


@contextmanager
def open_engine(
    choice: str, selections: Mapping[Side, Selection], memory_limit: int, monitor: Monitor
) -> Iterator[Engine]:
    if choice not in _CHOICES:
        raise UsageError(f"There is no engine {choice!r}.{did_you_mean(str(choice), _CHOICES)}")
    if choice == "pushdown":
        raise UsageError("These sources cannot be pushed down. Use the stream engine.")
    with StreamEngine(selections, memory_limit, monitor) as engine:
        yield engine
