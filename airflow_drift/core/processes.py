"""Shares a long series of jobs among copies of this process, where threads would wait on the interpreter."""

import math
import multiprocessing
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

import pyarrow as pa
from threadpoolctl import threadpool_limits

from airflow_drift.errors import DriftError

Item = TypeVar("Item")
Result = TypeVar("Result")

_LONGEST_SHARE = 32
"""Results wait here for their turn, so a process takes on no more items at a time."""


def usable_processes() -> int:
    """A copy has this one's rows for free. Only Linux forks safely, and a daemon may not.

    Nor may a process with other threads: a lock that one of them held would stay shut in the copy.
    """
    is_alone = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    return int(pa.cpu_count()) if is_alone and sys.platform == "linux" else 1


def in_order(
    work: Callable[[Item], Result], items: Sequence[Item], processes: int, advance: Callable[[int], None]
) -> Generator[Result, None, None]:
    """Like `map`. Neighbours go to one process, which may reuse its work. Close it to end them all.

    `advance` hears several times a second how many are done, and may raise.
    """
    if processes == 1:
        for done, item in enumerate(items):
            advance(done)
            yield work(item)
        return
    done = 0
    for batch in _evenly(items, math.ceil(len(items) / (processes * _LONGEST_SHARE)) or 1):
        with ExitStack() as running:
            shares: dict[Connection, Sequence[Item]] = {}
            for share in _evenly(batch, processes):
                shares[running.enter_context(_forked(work, share, processes, list(shares)))] = share
            due = {pipe: len(share) for pipe, share in shares.items()}
            results: dict[Connection, deque[Result]] = {pipe: deque() for pipe in shares}
            for turn in (pipe for pipe, share in shares.items() for _ in share):
                while not results[turn]:
                    advance(done)
                    ready = wait([pipe for pipe in due if due[pipe]], timeout=0.2)
                    for pipe in filter(ready.__contains__, shares):
                        results[pipe].append(_receive(pipe))
                        due[pipe] -= 1
                        done += 1
                yield results[turn].popleft()


def _evenly(items: Sequence[Item], parts: int) -> list[Sequence[Item]]:
    edges = (len(items) * part // parts for part in range(parts + 1))
    return [items[start:end] for start, end in pairwise(edges)]


@contextmanager
def _forked(
    work: Callable[[Item], Any], items: Sequence[Item], processes: int, others: list[Connection]
) -> Iterator[Connection]:
    """A pipe that brings each item's result, or the first error."""
    context = multiprocessing.get_context("fork")
    receiving, sending = context.Pipe(duplex=False)

    def serve() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears it too, and ends this one.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for pipe in (receiving, *others):  # So sending fails, and this ends, if the parent was killed.
            pipe.close()
        pa.set_cpu_count(cores := max(pa.cpu_count() // processes, 1))
        threadpool_limits(cores)
        try:
            for item in items:
                sending.send((work(item), None))
        except BrokenPipeError:
            pass
        except BaseException as error:
            error.add_note(traceback.format_exc())
            sending.send((None, error))

    process = context.Process(target=serve, name="drift")
    with receiving:
        with sending:
            process.start()
        try:
            yield receiving
        finally:
            process.kill()
            process.join()


def _receive(pipe: Connection) -> Any:
    try:
        result, error = pipe.recv()
    except (EOFError, OSError):
        raise DriftError(
            "A worker process was killed, most likely for want of memory. Lower memory_limit."
        ) from None
    if error:
        raise error
    return result
