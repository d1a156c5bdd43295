"""Opening an engine on a test database, and holding its answers against NumPy's."""

from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import pytest

from airflow_drift.core.monitor import Monitor
from airflow_drift.core.specs import as_source
from airflow_drift.engines.choice import open_engine
from airflow_drift.engines.contract import Selection
from airflow_drift.sources.database import Database
from airflow_drift.sources.reader import SqlReader
from airflow_drift.stats.distributions import FINE

_SLOW = ("mysql", "mariadb", "snowflake", "s3", "trino", "spark")
_PUSHING_DOWN = ("postgres", "duckdb", "trino", "spark")


def on(*names):
    """Run a test on these databases only. MariaDB comes with MySQL."""
    names += ("mariadb",) * ("mysql" in names)
    cases = [pytest.param(name, marks=[pytest.mark.slow] * (name in _SLOW)) for name in names]
    return pytest.mark.parametrize("database", cases, indirect=True)


pushing_down = on(*_PUSHING_DOWN)
every_engine = pytest.mark.parametrize(
    ("database", "choice"),
    [
        pytest.param(name, choice, marks=[pytest.mark.slow] * (name in _SLOW))
        for choice, names in (
            ("stream", ("sqlite", "mysql", "snowflake", "parquet", "s3", *_PUSHING_DOWN)),
            ("pushdown", _PUSHING_DOWN),
        )
        for name in names
    ],
    indirect=["database"],
)


class Recorder(Monitor):
    def __init__(self):
        super().__init__()
        self.statements = []

    def show_sql(self, sql):
        self.statements.append(sql)


def read(db, source):
    """All of a source, as lists by column."""
    database = db if isinstance(db, Database) else Database(db)
    with database.open(as_source(source), Monitor()) as reader:
        names = [column.name for column in reader.columns]
        batches = list(reader.batches(names))
    return {name: [value for batch in batches for value in batch[name].to_pylist()] for name in names}


@contextmanager
def counting_fetches():
    """Yield a list that gets the number of values in each result of a push-down query."""
    values, fetch = [], SqlReader.fetch

    def counting(reader, query):
        batches = fetch(reader, query)
        values.append(sum(batch.num_rows * batch.num_columns for batch in batches))
        return batches

    with mock.patch.object(SqlReader, "fetch", counting):
        yield values


@contextmanager
def engine_on(url, choice, monitor=None, test_url=None, zone=None, **sources):
    """Open `train=` and `test=` with all their columns."""
    monitor, database = monitor or Monitor(), url if isinstance(url, Database) else Database(url)
    with ExitStack() as stack:
        selections = {}
        for side, source in sources.items():
            its = Database(test_url) if test_url and side == "test" else database
            reader = stack.enter_context(its.open(as_source(source), monitor))
            selections[side] = Selection(reader, {column.name: column for column in reader.columns}, zone)
        yield stack.enter_context(open_engine(choice, selections, 2 << 30, monitor))


def assert_bins_describe(bins, values, resolution=FINE):
    """Every bin's ends and count are true, none is too heavy, and few values are exact."""
    ordered = np.sort(values)
    assert bins.total == len(ordered)
    np.testing.assert_array_equal(bins.low, ordered[bins.cumulative[:-1]])
    np.testing.assert_array_equal(bins.high, ordered[bins.cumulative[1:] - 1])
    assert (bins.high[:-1] < bins.low[1:]).all()
    is_inexact = bins.low < bins.high
    assert (bins.counts[is_inexact] <= len(ordered) * resolution.bin_share).all()
    assert np.isfinite(bins.low[is_inexact]).all()
    assert np.isfinite(bins.high[is_inexact]).all()
    assert bins.is_exact or len(np.unique(ordered)) > resolution.exact_values
