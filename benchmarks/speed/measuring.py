"""Runs commands and measures them from outside."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.peers import environment


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    """Of the process itself, not of the server that it read from."""
    peak_bytes: int
    output: str
    stopped: bool
    """Whether it was still running at the time cap."""


def measure(command: Sequence[object], cap: float | None = None) -> Measurement:
    """Run the command to its end or for `cap` seconds. If it fails, raise."""
    stopped = threading.Event()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors, env=environment())
        timer = threading.Timer(cap or threading.TIMEOUT_MAX, lambda: (stopped.set(), process.kill()))
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        finally:
            timer.cancel()
            process.kill()
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if process.returncode and not stopped.is_set():
            said = (output.read() + errors.read())[-3000:]
            raise RuntimeError(f"{command[0]} ended with status {process.returncode}:\n{said}")
        peak = usage.ru_maxrss * 1024  # Linux counts in kibibytes
        return Measurement(seconds, usage.ru_utime + usage.ru_stime, peak, output.read(), stopped.is_set())
