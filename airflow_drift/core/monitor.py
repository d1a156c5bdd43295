"""The line between a running check and its caller: progress goes out, cancellation comes in."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from airflow_drift.errors import CancelledError


class Monitor:
    """Safe to use from any thread. Subclasses show progress by overriding `show` and `show_sql`."""

    def __init__(self) -> None:
        self._cancelled = threading.Event()
        self._interrupts: list[Callable[[], object]] = []

    def show(self, step: str, done: int, total: int | None) -> None:
        """Hear that `step`, such as "reading train rows", has done this much of `total`, if known."""

    def show_sql(self, sql: str) -> None:
        """Hear of a statement that is about to run on a source."""

    def advance(self, step: str, done: int, total: int | None = None) -> None:
        """Report progress, and stop here if the check was cancelled."""
        self.raise_if_cancelled()
        self.show(step, done, total)

    def cancel(self) -> None:
        """Stop the check, and the queries that it has running on a server."""
        self._cancelled.set()
        self.interrupt()

    def interrupt(self) -> None:
        """Stop the queries that are running on a server."""
        for interrupt in list(self._interrupts):
            interrupt()

    def raise_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise CancelledError(
                "The check was cancelled, by a timeout or a signal, before it had a verdict."
            )

    @contextmanager
    def interrupting(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Have `cancel` call `interrupt`, which must not raise, while this block runs."""
        self._interrupts.append(interrupt)
        try:
            self.raise_if_cancelled()
            yield
        finally:
            self._interrupts.remove(interrupt)
