"""Tables and runs for the tests of the report and the plugin."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd

from airflow_drift import compare
from airflow_drift.core.findings import TaskAttempt

MARKUP = "</script><img src=x onerror=alert(1)>\"'{{ 7 * 7 }}"


def orders(seed, shift=0.0, rows=600):
    """`price` moves by `shift` standard deviations."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "price": random.normal(100 + 10 * shift, 10, rows),
            "items": random.poisson(3, rows),
            "country": random.choice(["de", "fr", "uk"], rows),
        }
    )


def day(number):
    return datetime(2026, 3, number, tzinfo=UTC)


def attempt(dag_id, run_id, **changes):
    fields = {"dag_id": dag_id, "task_id": "gate", "run_id": run_id, "map_index": -1, "try_number": 1}
    return TaskAttempt(**fields | changes)


def check_on(number, history, shift=0.0, *, name="orders", price="price", **options):
    """Store a check of that day of March; `price` renames the column that moves."""
    train, test = (side.rename(columns={"price": price}) for side in (orders(0), orders(number, shift)))
    return compare(train, test, name=name, history=history, data_time=day(number), **options)
