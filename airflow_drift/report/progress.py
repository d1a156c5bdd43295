"""Showing how far a long check has come."""

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from airflow_drift.core.monitor import Monitor
from airflow_drift.report.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_FRAMES_A_SECOND = 4


class LogProgress(Monitor):
    """An occasional line: none at all for a check that takes less than the interval."""

    def __init__(self, log: Callable[[str], object], interval_seconds: float = 15) -> None:
        super().__init__()
        self._log, self._interval, self._last = log, interval_seconds, time.monotonic()

    def show(self, step: str, done: int, total: int | None) -> None:
        if (now := time.monotonic()) - self._last >= self._interval:
            self._last = now
            self._log(f"{step}: {done:,}" + (f" of {total:,}" if total else ""))


class TerminalProgress(Monitor):
    """A bar for each step on stderr, if that is a terminal; they vanish at the end."""

    def __init__(self, explain: bool = False) -> None:
        super().__init__()
        self._explain = explain
        self._steps: dict[str, TaskID] = {}
        self._bars = _bars() if sys.stderr.isatty() else None

    def __enter__(self) -> Self:
        if self._bars:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bars:
            self._bars.stop()

    def show(self, step: str, done: int, total: int | None) -> None:
        if self._bars:
            if step not in self._steps:
                self._steps[step] = self._bars.add_task(step, total=total)
            self._bars.update(self._steps[step], completed=done, total=total)

    def show_sql(self, sql: str) -> None:
        if self._explain:
            print(*map(printable, f"{sql};".splitlines()), "", sep="\n")


def _bars() -> "Progress":
    from rich.console import Console  # Spares a scheduled run importing rich.
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    return Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TextColumn("{task.completed:,}"),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=_FRAMES_A_SECOND,
    )
