"""The runs in the recorded history, and the made-up orders that they read."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from airflow_drift import Baseline, accept, compare, evaluate
from airflow_drift.history import History
from tests.released.record import predictions

SEGMENTED = {"time": "at", "segments": ["country"], "group": "customer_id"}
WAIVER = {"feature": "price", "reason": "a sale", "until": "2099-01-01"}
TRAIN_WEEKS = 8


def monday(week):
    return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(weeks=week)


def orders(week, price_times=1, rows=500):
    rng = np.random.default_rng(week)
    seconds = np.sort(rng.integers(7 * 86_400, size=rows))
    return pd.DataFrame(
        {
            "at": monday(week) + pd.to_timedelta(seconds, unit="s"),
            "customer_id": rng.integers(150, size=rows) + 1000 * week,
            "country": rng.choice(["DE", "FR"], rows),
            "price": rng.normal(50, 8, rows).round(2) * price_times,
            "items": np.where(rng.random(rows) < 0.05, np.nan, rng.integers(1, 6, rows)),
        }
    )


def check(url, name, week, price_times=1, waivers=()):
    """One week's run of a check. Only "sliced" has rows as train, and "windowed" a window and segments."""
    policy = SEGMENTED if name == "windowed" else {}
    if name == "sliced":
        train = pd.concat(map(orders, range(week - TRAIN_WEEKS, week)), ignore_index=True)
    else:
        train = Baseline(name, window=4 if name == "windowed" else 1)
    return compare(
        train,
        orders(week, price_times),
        policy=policy | {"waivers": waivers},
        name=name,
        history=url,
        data_time=monday(week + 1),
    )


def check_model(url, week, test):
    return evaluate(
        predictions(0),
        test,
        label="label",
        score="score",
        policy={"model": {"metrics": {"roc_auc": {"min": 0.7, "max_drop": 0.1}}}},
        name="model",
        history=url,
        data_time=monday(week + 1),
    )


def fill(url):
    """Each check's last run is of week 19."""
    runs = []

    def run(*arguments, **options):
        runs.append(check(url, *arguments, **options))
        return runs[-1].history_id

    for week in range(10, 17):
        run("windowed", week)
    blocked = run("windowed", 17, 100)
    run("windowed", 18, 1.2, waivers=[WAIVER])
    run("windowed", 19)
    for week in range(17, 20):
        run("sliced", week)

    run("accepted", 17)
    accept(run("accepted", 18, 100), reason="cents from now on", history=url, by="ana")
    run("accepted", 19, 100)

    run("undone", 17)
    undone = run("undone", 18, 100)
    accept(undone, reason="cents from now on", history=url, by="ana")
    run("undone", 19, 100)
    accept(undone, reason="it was a fault", history=url, by="ben", undo=True)

    pinned = run("pinned", 18)
    run("pinned", 19)
    with History(url) as history:
        history.pin(pinned, "model v7", by="ana")
        history.record_override(blocked, approved=False, by="ben", at=monday(18))
    return [*runs, check_model(url, 19, predictions(1))]
