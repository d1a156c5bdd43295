"""Picking findings out of a report, and the small tables that the checks' tests share."""

import numpy as np
import pandas as pd


def find(report, measure, feature=None, segment_value=None):
    """The one finding with this measure, feature and segment."""
    (finding,) = (
        each
        for each in report.findings
        if (each.measure, each.feature, each.segment_value) == (measure, feature, segment_value)
    )
    return finding


def sides(rows=1000, seed=0, **makers):
    """Train and test drawn alike: a normal column `x`, and one from each ``maker(rng, rows)``."""
    rng = np.random.default_rng(seed)
    return tuple(
        pd.DataFrame({"x": rng.normal(size=rows), **{name: make(rng, rows) for name, make in makers.items()}})
        for _ in range(2)
    )


def normal(mean=0, sd=1):
    return lambda rng, rows: rng.normal(mean, sd, rows)


def choice(levels, shares=None):
    return lambda rng, rows: rng.choice(np.array(levels, dtype=object), rows, p=shares)
