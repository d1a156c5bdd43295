"""The cases: each period as it was recorded and, for some periods, with each fault planted in it."""

import os
import runpy
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

PLANTED_EVERY = 6


@dataclass(frozen=True)
class Case:
    replay: str
    label: str
    period: str
    """The period's length, in pandas' spelling."""
    train: pd.DataFrame
    test: pd.DataFrame
    fault: str | None = None
    culprits: frozenset[str] = frozenset()
    """Empty for a fault of the whole table."""

    @property
    def key(self):
        return f"{self.replay}, {self.label}, {self.fault or 'untouched'}"


@cache
def definitions():
    """REPLAYS, FAULTS and `runs`, which lie beside their tables."""
    path = Path(os.environ.get("DRIFT_TEST_DATA", "")) / "replays" / "replays.py"
    if not path.is_file():
        raise SystemExit(f"There is no {path}. Set DRIFT_TEST_DATA to the folder that holds replays/.")
    return runpy.run_path(str(path))


def cases(replays, faults, stride=1, seed=0):
    """A case is the same whichever others are asked for, so a part can be set beside the whole."""
    for replay in replays:
        table, period, window, kept = definitions()["REPLAYS"][replay]
        for index, (label, train, test) in enumerate(definitions()["runs"](table, period, window, kept)):
            if index % stride == 0:
                yield Case(replay, label, period, train, test)
            if index % (stride * PLANTED_EVERY) != (PLANTED_EVERY // 2 + seed) % PLANTED_EVERY:
                continue
            for fault in faults:
                rng = np.random.default_rng([seed, zlib.crc32(f"{replay} {label} {fault}".encode())])
                if planted := definitions()["FAULTS"][fault](train, test, rng):
                    yield Case(replay, label, period, train, planted[0], fault, frozenset(planted[1]))
