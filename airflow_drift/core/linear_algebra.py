"""Keeps BLAS to one thread during a check. Its others would spin after every call, beside the check's own."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_limiting = threading.Lock()


@contextmanager
def in_one_thread() -> Iterator[None]:
    """The setting is the whole process's, so of checks that overlap only the first sets and restores it."""
    with ExitStack() as stack:
        if _limiting.acquire(blocking=False):
            stack.callback(_limiting.release)
            stack.enter_context(_libraries().limit(limits=1, user_api="blas"))
        yield


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
