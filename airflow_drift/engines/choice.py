"""Choosing the engine that summarises the sides."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

from airflow_drift.core.monitor import Monitor
from airflow_drift.core.options import require_engine
from airflow_drift.engines.contract import Engine, Selection
from airflow_drift.engines.pushdown import PushdownEngine
from airflow_drift.engines.stream import StreamEngine
from airflow_drift.errors import UsageError
from airflow_drift.profiles.tables import Side
from airflow_drift.sources.backends import PUSHING_DOWN
from airflow_drift.sources.reader import SqlReader


def open_engine(
    choice: str,
    selections: Mapping[Side, Selection],
    memory_limit: int,
    monitor: Monitor,
    earlier: str | None = None,
) -> AbstractContextManager[Engine]:
    """`earlier` is the engine of the check's last good run. Only that one can recognise the same rows."""
    require_engine(choice)
    readers = [each.reader for each in selections.values() if isinstance(each.reader, SqlReader)]
    can_push_down = sum(bool(reader.backend.dialect) for reader in readers) == len(selections)
    if choice == "pushdown" and not can_push_down:
        raise UsageError(
            f"The pushdown engine needs every side in {PUSHING_DOWN}. Use the engine auto or stream."
        )
    pushes_down = choice == "pushdown" or (
        choice == "auto" and can_push_down and any(_pays(reader, earlier) for reader in readers)
    )
    for reader in readers:
        reader.get_ready(memory_limit * 2 // 3 if pushes_down else memory_limit // 8)
    if not pushes_down:
        return StreamEngine(selections, memory_limit, monitor)

    return nullcontext(PushdownEngine(selections, memory_limit, monitor))


def _pays(reader: SqlReader, earlier: str | None) -> bool:
    rows = reader.backend.dialect.pays_from_rows if reader.backend.dialect else None
    if rows is None:
        return False
    if earlier:
        return earlier != StreamEngine.name
    return not rows or reader.count(at_most=rows) == rows
