"""Dates and times, also as text or as numbers."""

import re

from airflow_drift.core.registry import Kind
from airflow_drift.measures.kinds.evidence import Evidence

_TIME_NAME = re.compile(
    r"(?i:(^|[\W_])(at|ts|time|timestamp|date|datetime|day|dt|epoch)([\W_]|$))|[a-z](At|Date|Time)$"
)
_ERAS = [(20010101, 20491231), *((10**9 * unit, 25 * 10**8 * unit) for unit in (1, 10**3, 10**6, 10**9))]
"""2001 to 2049, as yyyymmdd and as an epoch in s, ms, us and ns."""


def _matches(column: Evidence) -> bool:
    if column.content != "numbers" or column.is_target or not _TIME_NAME.search(column.name):
        return column.content == "times"
    ends = [end for ends in column.ranges for end in ends]
    return bool(ends) and any(first <= min(ends) and max(ends) <= last for first, last in _ERAS)


TIME = Kind(name="time", matches=_matches, rank=20)
