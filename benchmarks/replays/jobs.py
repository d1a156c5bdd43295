"""Shares work among processes."""

import multiprocessing
from collections import deque
from concurrent.futures import ProcessPoolExecutor


def in_order(function, items, jobs):
    """Yield each item with its result. Only a few items are held at a time, as they can be large."""
    if jobs == 1:
        yield from ((item, function(item)) for item in items)
        return
    with ProcessPoolExecutor(jobs, mp_context=multiprocessing.get_context("spawn")) as pool:
        waiting = deque()
        for item in items:
            waiting.append((item, pool.submit(function, item)))
            if len(waiting) > 4 * jobs:
                oldest, future = waiting.popleft()
                yield oldest, future.result()
        yield from ((item, future.result()) for item, future in waiting)
