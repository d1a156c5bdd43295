"""Keeps BLAS to one thread during a check. Its others would spin after every call, beside the check's own."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_turn = threading.Lock()
_limit = ExitStack()
_checks = 0


@contextmanager
def in_one_thread() -> Iterator[None]:
    """The setting is the whole process's, so the last check to end restores it."""
    global _checks
    with _turn:
        if not _checks:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _checks += 1
    try:
        yield
    finally:
        with _turn:
            _checks -= 1
            if not _checks:
                _limit.close()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
