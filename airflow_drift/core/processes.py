"""Shares a long series of jobs among copies of this process, where threads would wait on the interpreter."""

import math
import mmap
import multiprocessing
import signal
import sys
import threading
import traceback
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
    finished: set[int] = set()
    for batch in _evenly(range(len(items)), math.ceil(len(items) / (processes * _LONGEST_SHARE)) or 1):
        with ExitStack() as running:
            is_taken = running.enter_context(mmap.mmap(-1, len(items) + 1))  # Shared with the copies.
            pipes: list[Connection] = []
            for route in _routes(batch, processes):
                jobs = ((index, work(items[index])) for index in _until_taken(route, is_taken))
                pipes.append(running.enter_context(_forked(jobs, processes, pipes)))
            results: dict[int, Result] = {}
            for turn in batch:
                while turn not in results:
                    advance(len(finished))
                    results |= _arriving(pipes)
                    finished |= results.keys()
                yield results.pop(turn)


def _evenly(indexes: range, parts: int) -> list[range]:
    edges = (len(indexes) * part // parts for part in range(parts + 1))
    return [indexes[start:end] for start, end in pairwise(edges)]


def _routes(indexes: range, processes: int) -> Iterator[range]:
    """Processes work towards each other in pairs, so that one with lighter items takes more of them."""
    shares = _evenly(indexes, processes)
    for first in range(0, processes, 2):
        pair = shares[first : first + 2]
        both = range(pair[0].start, pair[-1].stop)
        yield from (both, both[::-1])[: len(pair)]


def _until_taken(route: range, is_taken: mmap.mmap) -> Iterator[int]:
    """There is no lock: at worst, two processes both do the item at which they meet."""
    for index in route:
        if is_taken[index]:
            return
        is_taken[index] = True
        yield index


@contextmanager
def _forked(
    jobs: Iterator[tuple[int, Any]], processes: int, others: list[Connection]
) -> Iterator[Connection]:
    """A pipe that brings each job's result and then None, or the first error."""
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
            for result in jobs:
                sending.send(result)
            sending.send(None)
        except BrokenPipeError:
            pass
        except BaseException as error:
            error.add_note(traceback.format_exc())
            sending.send(error)

    process = context.Process(target=serve, name="drift")
    with receiving:
        with sending:
            process.start()
        try:
            yield receiving
        finally:
            process.kill()
            process.join()


def _arriving(pipes: list[Connection]) -> dict[int, Any]:
    """The results that come within a moment. A pipe that has brought its last leaves the list."""
    results = {}
    for pipe in list(filter(wait(pipes, timeout=0.2).__contains__, pipes)):
        try:
            message = pipe.recv()
        except (EOFError, OSError):
            raise DriftError(
                "A worker process was killed, most likely for want of memory. Lower memory_limit."
            ) from None
        if isinstance(message, BaseException):
            raise message
        if message is None:
            pipes.remove(pipe)
        else:
            results[message[0]] = message[1]
    return results
