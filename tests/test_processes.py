"""Jobs in forked processes."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from airflow_drift.core.processes import in_order, usable_processes
from airflow_drift.errors import CancelledError, DriftError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.mark.parametrize(("count", "processes"), [(0, 2), (1, 3), (7, 1), (7, 2), (200, 3)])
def test_results_come_in_order_from_that_many_processes(count, processes):
    heard, started, everyone = [], set(), multiprocessing.Barrier(min(count, processes) or 1)

    def work(item):
        if not started and item < 66:  # or the first could do them all before the next has begun
            started.add(everyone.wait(60))
        return item * item, os.getpid()

    found = list(in_order(work, range(count), processes, heard.append))
    assert [square for square, _ in found] == [item * item for item in range(count)]
    assert len({pid for _, pid in found[:65]}) == min(count, processes)
    assert heard == sorted(heard)
    assert not multiprocessing.active_children()


def test_a_process_that_is_held_up_leaves_its_items_to_its_partner():
    second_is_done = multiprocessing.Event()

    def work(item):
        if item == 1:
            second_is_done.set()
        return item or second_is_done.wait(60), os.getpid()

    items, pids = zip(*in_order(work, range(10), 2, lambda _: None), strict=True)
    assert items == (True, *range(1, 10))
    assert len(set(pids[1:])) == 1


def test_an_error_comes_back_with_its_place_and_ends_the_others():
    def work(item):
        time.sleep(600 if item == 0 else 0)
        return 1 / 0

    with pytest.raises(ZeroDivisionError) as raised:
        list(in_order(work, range(2), 2, lambda _: None))
    assert "1 / 0" in raised.value.__notes__[0]
    assert not multiprocessing.active_children()


def test_a_killed_process_is_an_error_and_no_missing_result():
    with pytest.raises(DriftError, match=r"killed.*memory_limit"):
        list(
            in_order(lambda item: item and os.kill(os.getpid(), signal.SIGKILL), range(2), 2, lambda _: None)
        )


def test_cancelling_or_closing_does_not_wait_for_the_jobs():
    def cancel(_):
        raise CancelledError

    with pytest.raises(CancelledError):
        list(in_order(time.sleep, [600, 600], 2, cancel))
    with closing(in_order(time.sleep, [0, 600], 2, lambda _: None)) as results:
        next(results)
    assert not multiprocessing.active_children()


@pytest.mark.slow
def test_the_processes_end_when_their_parent_is_killed():
    code = (
        "import time; from airflow_drift.core.processes import in_order\n"
        "for _ in in_order(time.sleep, [0] + [1] * 63, 2, lambda _: None): print(flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert len(psutil.Process(parent.pid).children()) == 2
        parent.kill()
        parent.communicate(timeout=20)  # Its output ends only when they, too, have closed it.


def test_none_is_started_beside_another_thread():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(usable_processes).result() == usable_processes() == 1


def test_an_exit_is_passed_on():
    with pytest.raises(SystemExit, match="3"):
        list(in_order(sys.exit, [3, 3], 2, lambda _: None))


def test_a_daemon_starts_none():
    with multiprocessing.get_context("fork").Pool(1) as daemons:
        assert daemons.apply(usable_processes) == 1
