"""Runs jobs side by side, and stops them all when one fails."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from typing import TypeVar

import pyarrow as pa

from airflow_drift.core.monitor import Monitor
from airflow_drift.errors import CancelledError

Key = TypeVar("Key")
Result = TypeVar("Result")

ROWS_WORTH_THREADS = 50_000
"""On shorter columns, threads spend their time waiting for the interpreter's lock."""


def threads_for(rows: int) -> int:
    """For work on summaries of so many rows. It holds the interpreter's lock too often for more than two."""
    return min(int(pa.cpu_count()), 2) if rows >= ROWS_WORTH_THREADS else 1


class ThreadGroup:
    """NumPy, Arrow and the drivers let go of the interpreter's lock, so threads use every core."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._failed = threading.Event()

    def checkpoint(self) -> None:
        """Jobs call this often, to end early if the check was cancelled or another job failed."""
        self._monitor.raise_if_cancelled()
        if self._failed.is_set():
            raise CancelledError("Another part of the check failed.")

    def run(
        self, jobs: Mapping[Key, Callable[[], Result]], workers: int, step: str | None = None
    ) -> dict[Key, Result]:
        """Return each job's result, or raise the first failure once no job is running.

        With more than one worker this thread only waits, so it hears a signal even if a driver would not.
        """
        if workers == 1:
            results = {}
            for done, (key, job) in enumerate(jobs.items(), start=1):
                results[key] = job()
                self._advance(step, done, len(jobs))
            return results
        with ThreadPoolExecutor(workers, thread_name_prefix="drift") as pool:
            futures = {key: pool.submit(job) for key, job in jobs.items()}
            try:
                for done, future in enumerate(as_completed(futures.values()), start=1):
                    future.result()
                    self._advance(step, done, len(jobs))
            except BaseException:
                self._failed.set()
                running = {future for future in futures.values() if not future.cancel()}
                # A job that waits on a server reaches no checkpoint, and may not have sent its query yet.
                while running := wait(running, timeout=0.2).not_done:
                    self._monitor.interrupt()
                self._failed.clear()
                raise
        return {key: future.result() for key, future in futures.items()}

    def _advance(self, step: str | None, done: int, total: int) -> None:
        if step:
            self._monitor.advance(step, done, total)
