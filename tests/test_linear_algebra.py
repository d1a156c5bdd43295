"""A check keeps BLAS to one thread, and gives the caller's setting back."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from airflow_drift import compare
from airflow_drift.core.linear_algebra import in_one_thread
from airflow_drift.errors import UsageError


def fewest_threads():
    return min(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")


def test_checks_that_overlap_in_two_threads_restore_the_setting():
    before = fewest_threads()
    first, second = ExitStack(), ExitStack()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.enter_context, in_one_thread()).result()
        other.submit(second.enter_context, in_one_thread()).result()
        assert fewest_threads() == 1
        one.submit(first.close).result()
        other.submit(second.close).result()
    assert fewest_threads() == before


def test_a_check_that_fails_restores_it_too():
    before = fewest_threads()
    with pytest.raises(UsageError, match="pass `db`"):
        compare(np.zeros((5, 2)), "a_table")
    assert fewest_threads() == before
