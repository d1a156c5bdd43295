"""Made-up runs for the tests of the history."""

from datetime import UTC, datetime, timedelta

import numpy as np
import sqlalchemy as sa

from airflow_drift.core.findings import RUN_ERROR, Finding, Run, TaskAttempt
from airflow_drift.profiles.tables import ColumnProfile, TableProfile
from airflow_drift.stats.distributions import Bins, Numbers

TABLES = ("drift_runs", "drift_findings", "drift_profiles")


def day(number):
    """Day 1 is 1 January 2024."""
    return datetime(2023, 12, 31, tzinfo=UTC) + timedelta(days=number)


def attempt(run_id="r1", try_number=1, **other):
    settings = {"dag_id": "dag", "task_id": "gate", "map_index": -1} | other
    return TaskAttempt(run_id=run_id, try_number=try_number, **settings)


def profile_of(values):
    edges, counts = np.unique(np.asarray(values, float), return_counts=True)
    numbers = Numbers(Bins(edges, edges, counts), mean=0.0, variance=1.0)
    column = ColumnProfile("float", "double", rows=len(values), missing=0, numbers=numbers)
    return TableProfile(len(values), {"price": column})


def make_run(verdict="pass", on=1, *, name="gate", value=0.1, **other):
    """A run with one finding, on the data of day `on`, and checked that day unless told otherwise."""
    if verdict == "error":
        content = {"findings": (Finding(measure=RUN_ERROR, status="block", message="It broke."),)}
    else:
        finding = Finding(feature="price", measure="ks", value=value, size=value, status=verdict)
        content = {"findings": (finding,), "profiles": {"test": profile_of([1, 2, 3])}}
    times = {"checked_at": day(on), "data_time": day(on)}
    return Run(check_name=name, kind="drift", **content | times | other)


def sql(url, statement):
    """Run a statement as a user would, and return its rows as tuples."""
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        result = connection.execute(sa.text(statement))
        return [tuple(row) for row in result] if result.returns_rows else None


def column(url, statement):
    return [value for (value,) in sql(url, statement)]


def row_counts(url):
    return [column(url, f"SELECT count(*) FROM {table}")[0] for table in TABLES]
