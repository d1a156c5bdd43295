"""Doing a check's work so that Airflow can stop it, and retries only what may go better."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from datetime import datetime
from typing import TypeVar

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException

from airflow_drift.core.monitor import Monitor
from airflow_drift.errors import DriftError

T = TypeVar("T")

# How long cancelled work may take to end its queries and store its error.
WIND_DOWN_SECONDS = 30


def run_cancellably(work: Callable[[], T], monitor: Monitor, timeout: float | None = None) -> T:
    """Do `work` on another thread: a driver that waits on this one would hold back signals and timeouts."""
    pool = ThreadPoolExecutor(max_workers=1)
    future = pool.submit(work)
    try:
        return future.result(timeout)
    finally:
        if not future.done():
            monitor.cancel()
            wait([future], timeout=WIND_DOWN_SECONDS)
        pool.shutdown(wait=False)


@contextmanager
def retrying_only_outages() -> Iterator[None]:
    """Fail the task for good on an error that another try would only repeat."""
    try:
        yield
    except DriftError as error:
        if error.retryable:
            raise
        raise AirflowFailException(str(error)) from None


def time_of_run(context: Context) -> datetime:
    """The logical date. Asset-triggered and most manual runs have none, and go by when they were due."""
    return context.get("logical_date") or context["dag_run"].run_after
