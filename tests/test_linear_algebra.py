"""A check keeps BLAS to one thread, and gives the caller's setting back."""

from contextlib import ExitStack

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from airflow_drift import compare
from airflow_drift.core.linear_algebra import in_one_thread
from airflow_drift.errors import UsageError


def fewest_threads():
    return min(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")


@pytest.fixture(autouse=True)
def two_threads():
    with threadpool_limits(2, "blas"):
        yield


def test_the_last_of_overlapping_checks_restores_the_setting():
    first, second = ExitStack(), ExitStack()
    first.enter_context(in_one_thread())
    second.enter_context(in_one_thread())
    first.close()
    assert fewest_threads() == 1
    second.close()
    assert fewest_threads() == 2


def test_a_check_that_fails_restores_it_too():
    with pytest.raises(UsageError, match="pass `db`"):
        compare(np.zeros((5, 2)), "a_table")
    assert fewest_threads() == 2
