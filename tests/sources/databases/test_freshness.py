"""When a table counts as fresh."""

from datetime import UTC, date, datetime, timedelta, timezone

import pyarrow as pa
import pytest

from airflow_drift import Table
from airflow_drift.core.monitor import Monitor
from airflow_drift.errors import SourceError, UsageError
from airflow_drift.sources.database import Database
from tests.support.databases_engines import on

NOON = datetime(2024, 1, 3, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)


def is_fresh(database, column, since, where=None):
    return Database(database.url).is_fresh(Table("t", where), column, since, Monitor())


def test_a_date_lasts_its_day_a_zone_counts_and_the_future_does_not(database):
    noon, far = NOON.replace(tzinfo=None), NOON.replace(year=2099, tzinfo=None)
    east, west = (timezone(hours * HOUR) for hours in (9, -8))
    columns = {
        "id": [1, 2, 3],
        "on_day": [date(2024, 1, 1), NOON.date(), far.date()],
        "seen": [noon - 5 * HOUR, noon, far],
        # As text, the earlier time is the larger.
        "zoned": [
            (NOON - 5 * HOUR).astimezone(east).isoformat(),
            NOON.astimezone(west).isoformat(),
            f"{far}Z",
        ],
    }
    database.write("t", pa.table(columns))

    for where in (None, f"{database.quote('id')} < 3"):
        for column, last in {"ON_DAY": NOON + 11.9 * HOUR, "seen": NOON, "zoned": NOON}.items():
            assert is_fresh(database, column, last, where), (column, where)
            assert not is_fresh(database, column, last + HOUR / 2, where), (column, where)
    assert not is_fresh(database, "seen", NOON, f"{database.quote('id')} > 3")


@on("duckdb")
def test_a_local_time_may_be_ahead_of_utc_and_an_instant_may_not(database):
    soon = datetime.now(UTC) + 9 * HOUR
    database.write("t", pa.table({"here": [soon.replace(tzinfo=None)], "instant": [soon]}))
    database.execute("INSERT INTO t VALUES ('infinity', 'infinity')")
    assert is_fresh(database, "here", NOON)
    assert not is_fresh(database, "instant", NOON)


@on("sqlite")
def test_what_is_no_time_is_named_and_blanks_are_passed_over(database):
    database.write("t", pa.table({"id": [1, 2], "day": ["2024-01-03", "NULL"], "us": ["01/03/2024", None]}))
    assert is_fresh(database, "day", NOON)
    with pytest.raises(UsageError, match="'id' does not hold dates"):
        is_fresh(database, "id", NOON)
    with pytest.raises(UsageError, match="'us' is not a time like"):
        is_fresh(database, "us", NOON)
    with pytest.raises(SourceError, match="Did you mean 'day'"):
        is_fresh(database, "dya", NOON)
