"""Periods of the calendar. Those of one unit are numbered consecutively, with 0 at the start of 1970.

Seconds are counted on the wall clock of the policy's `timezone`, so every day has 86,400.

>>> week = period_of(1709251200, "week")
>>> label_of(week, "week"), end_of(week, "week") - start_of(week, "week")
('2024-W09', 604800)
"""

from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypeAlias
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

Unit: TypeAlias = Literal["hour", "day", "week", "month", "quarter", "year"]

SECONDS_IN = {"hour": 3600, "day": 86_400, "week": 604_800}
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
LENGTHS = SECONDS_IN | {unit: months * 2_629_746 for unit, months in MONTHS_IN.items()}
"""In seconds, on average. Shortest first."""
SECONDS_BEFORE = {"hour": 0, "day": 0, "week": 3 * 86_400}
"""How long before 1970 period 0 began: ISO weeks start on Monday, and that year on a Thursday."""


def periods_of(seconds: NDArray[np.int64], unit: str) -> NDArray[Any]:
    if unit in SECONDS_IN:
        return (seconds + SECONDS_BEFORE[unit]) // SECONDS_IN[unit]
    return seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) // MONTHS_IN[unit]


def period_of(seconds: float, unit: str) -> int:
    return int(periods_of(np.array([seconds // 1], dtype=np.int64), unit)[0])


def start_of(period: int, unit: str) -> int:
    """In seconds since 1970."""
    if unit in SECONDS_IN:
        return period * SECONDS_IN[unit] - SECONDS_BEFORE[unit]
    return int(np.datetime64(period * MONTHS_IN[unit], "M").astype("datetime64[s]").astype(np.int64))


def end_of(period: int, unit: str) -> int:
    """The first second that is past it."""
    return start_of(period + 1, unit)


def moment_of(seconds: float) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def local_seconds(moment: datetime, zone: str | None) -> float:
    """What the zone's clock shows at this moment, in seconds since 1970. No zone, in either, means UTC."""
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return aware.astimezone(ZoneInfo(zone) if zone else UTC).replace(tzinfo=UTC).timestamp()


def moment_in(seconds: float, zone: str | None) -> datetime:
    """When the zone's clock first shows these seconds, in UTC. A time that it skips goes by the old clock."""
    return moment_of(seconds).replace(tzinfo=ZoneInfo(zone) if zone else UTC).astimezone(UTC)


def label_of(period: int, unit: str) -> str:
    start = moment_of(start_of(period, unit))
    day, week = start.date().isoformat(), start.isocalendar()
    return {
        "hour": f"{day} {start.hour:02}:00",
        "day": day,
        "week": f"{week.year:04}-W{week.week:02}",
        "month": day[:7],
        "quarter": f"{day[:4]}-Q{(start.month + 2) // 3}",
        "year": day[:4],
    }[unit]
