"""Levels: declared ones, codes made of digits, and whatever is of no other kind."""

from airflow_drift.core.descriptions import Kind
from airflow_drift.measures.kinds.boolean import is_flag
from airflow_drift.profiles.tables import ColumnProfile
from airflow_drift.profiles.type_names import is_category


def _is_declared(column: ColumnProfile) -> bool:
    is_boolean = column.type != "text" and column.numbers is not None and is_flag(column.numbers)
    return is_category(column.type_name) and column.type not in ("time", "other") and not is_boolean


CATEGORICAL = Kind(
    name="categorical",
    matches=lambda column: True,
    is_declared=_is_declared,
    compared_as="categorical",
    needs_levels=True,
)
