"""From any Arrow array to one of the kinds that `Reader.batches` promises."""

from typing import Literal

import numpy as np
import pyarrow as pa

from airflow_drift.profiles.tables import ValueType

MIXED = pa.struct([pa.field("number", pa.float64(), metadata={"mixed": ""}), ("text", pa.string())])
"""Numbers and text in one column. The metadata tells it from a user's own struct with the same fields."""


def readable(array: pa.Array) -> tuple[ValueType | Literal["dynamic"], pa.Array]:
    """The column's type, and its values as `Reader.batches` promises them."""
    kind, types = array.type, pa.types
    if types.is_dictionary(kind):
        values = kind.value_type
        return ("text", array) if _is_text(values) else readable(array.cast(values))
    if types.is_decimal(kind):
        return "float", array.cast(pa.string()).cast(pa.float64())  # the direct cast is not rounded right
    if types.is_duration(kind) or types.is_interval(kind):
        return "float", _seconds(array)
    if types.is_floating(kind):
        return "float", array.cast(pa.float32()) if types.is_float16(kind) else array
    if types.is_null(kind) or kind.equals(MIXED, check_metadata=True):
        return "dynamic", array
    if types.is_integer(kind):
        return "integer", array
    if types.is_boolean(kind):
        return "boolean", array
    if _is_text(kind):
        return "text", array.cast(pa.large_string()) if types.is_string_view(kind) else array
    return "time" if types.is_temporal(kind) else "other", array


def _seconds(durations: pa.Array) -> pa.Array:
    if pa.types.is_duration(durations.type):
        return pa.array(durations.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"), from_pandas=True)
    spans = durations.to_pylist()  # of months, days and nanoseconds
    return pa.array(
        [each and (each[0] * 30 + each[1]) * 86_400 + each[2] / 1e9 for each in spans], pa.float64()
    )


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())
