"""Whether a source has a recent row."""

import re
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import pyarrow as pa

from airflow_drift.errors import UsageError
from airflow_drift.profiles.tables import BLANK_PATTERN
from airflow_drift.sources.reader import SqlReader
from airflow_drift.sources.statement import Statement

_CLOCK_ERROR = timedelta(minutes=5)
_FURTHEST_ZONE = timedelta(hours=14)
"""A date, or a time without a zone, may be the local one."""


def has_row_since(reader: SqlReader, column: str, since: datetime) -> bool:
    """Whether a row's time lies between `since` and now. One in the future says nothing of the last load."""
    value, now = reader.backend.value(reader.column(column)), datetime.now(UTC)
    largest = _python(reader.fetch(reader.statement.inside(f"SELECT max({value}) FROM"))[0][0][0])
    if largest is None:
        return False
    is_text, newest = isinstance(largest, str), _time(largest)
    if is_text and newest is None and not re.match(BLANK_PATTERN, largest):
        raise UsageError(f"The text in {column!r} is not a time like 2024-01-31 08:00:00.")
    if not is_text and newest is None:
        raise UsageError(f"{column!r} does not hold dates or timestamps. Name a column that does.")
    if _is_between(newest, since, now):
        return True
    if not is_text and not _is_future(newest, now):
        return False

    # The largest is in the future, or is text, whose order ignores its zone. So look at the recent ones.
    start = (since.astimezone(UTC) - timedelta(days=1)).date()
    bound = Statement(f"'{start}'") if is_text else reader.backend.day(start)
    recent = reader.statement.inside(f"SELECT DISTINCT {value} FROM", f"WHERE {value} >= {bound.sql}")
    with closing(reader.stream(Statement(recent.sql, recent.values + bound.values))) as batches:
        return any(_is_between(_time(_python(cell)), since, now) for batch in batches for cell in batch[0])


def _python(cell: pa.Scalar) -> Any:
    try:
        return cell.as_py()
    except (OverflowError, ValueError):  # an infinity
        return date.max if cell.value > 0 else date.min


def _time(value: Any) -> date | None:
    if not isinstance(value, str):
        return value if isinstance(value, date) else None
    text = re.sub(r" UTC$", "Z", value.strip())
    try:
        return date.fromisoformat(text) if len(text) <= len("2024-01-31") else datetime.fromisoformat(text)
    except ValueError:
        return None


def _is_between(moment: date | None, since: datetime, now: datetime) -> bool:
    """A date lasts its whole day."""
    return moment is not None and not _is_future(moment, now) and _instant(moment, time.max) >= since


def _is_future(moment: date | None, now: datetime) -> bool:
    has_zone = isinstance(moment, datetime) and moment.tzinfo
    return moment is not None and _instant(moment, time.min) > now + (
        _CLOCK_ERROR if has_zone else _FURTHEST_ZONE
    )


def _instant(moment: date, time_of_day: time) -> datetime:
    whole = moment if isinstance(moment, datetime) else datetime.combine(moment, time_of_day)
    return whole if whole.tzinfo else whole.replace(tzinfo=UTC)
