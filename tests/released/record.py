"""Records what release 0.1.0 does, for the tests beside this file. Run it with that release installed.

PYTHONPATH=. python tests/released/record.py
"""

import gzip
import json
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

from airflow_drift import Baseline, compare, evaluate
from airflow_drift.history import History
from benchmarks.decisions.scenarios import CLEAN, FAULTS, HARMLESS

HERE = Path(__file__).parent
CASES = (CLEAN, HARMLESS, *FAULTS)
PLACE = ("feature", "other_feature", "segment_column", "segment_value", "measure")


def scenario(case):
    return compare(*case.tables(case.sizes[0], run=0), policy=case.policy)


def brief(finding):
    value = finding.value and float(f"{finding.value:.9g}")
    return [*(getattr(finding, name) for name in PLACE), value, finding.status]


def day(number):
    return datetime(2026, 3, number, tzinfo=UTC)


def staff(seed, raise_by=0, rows=400):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "salary": rng.normal(52_000 + raise_by, 9000, rows).round(2),
            "age": rng.integers(20, 65, rows),
            "office": rng.choice(["Oslo", "Lima"], rows),
        }
    )


def predictions(seed, rows=400):
    rng = np.random.default_rng(seed)
    label = rng.integers(0, 2, rows)
    score, champion = (1 / (1 + np.exp(1 - 2 * label + rng.normal(0, sd, rows))) for sd in (1, 1.3))
    return pd.DataFrame({"label": label, "score": score, "champion": champion})


def profile_brief(profile):
    return {
        name: [column.rows, column.missing, column.levels and column.levels.counts]
        + ([column.numbers.mean, column.numbers.bins.low.tolist()] if column.numbers else [])
        for name, column in profile.columns.items()
    } | {"segments": {by: sorted(parts) for by, parts in profile.segments.items()}}


def fill_history(url):
    attempt = import_module("airflow_drift.findings").TaskAttempt(
        dag_id="pay", task_id="gate", run_id="r3", map_index=-1, try_number=1
    )
    waiver = {"feature": "salary", "reason": "pay round", "until": "2099-01-01"}

    def check(on, train, test, name="staff", **options):
        return compare(train, test, name=name, history=url, data_time=day(on), **options)

    runs = [
        check(1, staff(0), staff(1), policy={"segments": ["office"]}),
        check(2, staff(0), staff(2, 9000), policy={"waivers": [waiver]}),
        check(3, staff(0), staff(3, 9000), task=attempt),
        check(1, Baseline("daily"), staff(4), "daily"),
        check(2, Baseline("daily"), staff(5), "daily"),
        evaluate(
            predictions(0),
            predictions(1),
            label="label",
            score="score",
            champion="champion",
            policy={"model": {"metrics": {"roc_auc": {"min": 0.7, "max_drop": 0.1}}}},
            name="model",
            history=url,
            data_time=day(1),
        ),
    ]
    with History(url) as history:
        history.record_override(runs[2].history_id, approved=True, by="admin", at=day(4))
        history.pin(runs[3].history_id)
    return runs


def write(name, text):
    (HERE / name).write_bytes(gzip.compress(text.encode(), mtime=0))


def write_history(fill, folder="."):
    """`fill` stores runs at a URL, and returns them."""
    with tempfile.TemporaryDirectory() as scratch:
        runs = [
            run.to_dict() | {"profiles": {side: profile_brief(each) for side, each in run.profiles.items()}}
            for run in fill(f"sqlite:///{scratch}/history.db")
        ]
        write(f"{folder}/runs.json.gz", json.dumps(runs))
        with closing(sqlite3.connect(f"{scratch}/history.db")) as connection:
            write(f"{folder}/history.sql.gz", "\n".join(connection.iterdump()))


if __name__ == "__main__":
    findings = {case.title: list(map(brief, scenario(case).findings)) for case in CASES}
    write("findings.json.gz", json.dumps(findings))
    write_history(fill_history)
