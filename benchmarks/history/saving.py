"""Save 100,000 findings in each history that is named, and print the seconds. It runs on 0.1.0 too."""

import json
import sys
import time
from datetime import UTC, datetime

import numpy as np

from airflow_drift.history import History
from airflow_drift.history.rows import Finding, Run  # where both releases have them

FINDINGS = 100_000
_MEASURES = 10
_NUMBERS = ("value", "ci_low", "ci_high", "p_value", "size", "gated_value")


def large_run() -> Run:
    numbers = np.random.default_rng(0).random((FINDINGS, len(_NUMBERS))).tolist()
    findings = tuple(
        Finding(
            feature=f"feature_{n // _MEASURES}",
            measure=f"measure_{n % _MEASURES}",
            message=f"median 31.5 -> {n}, 1st to 99th percentile 2 to 80",
            **dict(zip(_NUMBERS, row, strict=True)),
        )
        for n, row in enumerate(numbers)
    )
    now = datetime.now(UTC)
    return Run(check_name="wide", kind="drift", findings=findings, checked_at=now, data_time=now)


def seconds_to_save(run: Run, url: str) -> tuple[float, float]:
    """By the clock, and of this process's CPU."""
    with History(url, create=True) as history:
        history.prepare()
        started, cpu = time.perf_counter(), time.process_time()
        history.save(run)
        return time.perf_counter() - started, time.process_time() - cpu


if __name__ == "__main__":
    run = large_run()
    print(json.dumps([seconds_to_save(run, url) for url in sys.argv[1:]]))
