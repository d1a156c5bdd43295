"""Booleans, and numbers that are all 0 or 1."""

from airflow_drift.core.descriptions import Kind
from airflow_drift.measures.kinds.evidence import Evidence
from airflow_drift.stats.distributions import Numbers


def is_flag(side: Numbers) -> bool:
    return not side.origin and side.bins.is_exact and set(side.bins.low[:3]) <= {0, 1}


def _matches(column: Evidence) -> bool:
    sides = column.numbers
    return column.content == "numbers" and all(map(is_flag, sides)) and any(side.bins.total for side in sides)


BOOLEAN = Kind(name="boolean", matches=_matches, compared_as="categorical")
