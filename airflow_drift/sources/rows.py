"""Arrow batches from the drivers that give rows of Python objects."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa

_BATCH_CELLS = 200_000
_NUMBERS = (int, float, Decimal)


def row_batches(
    fetchmany: Callable[[int], Sequence[Any]], types: Sequence[pa.DataType | None]
) -> Iterator[pa.RecordBatch]:
    """Drain a cursor. Where a column's type is None, each batch takes it from the values."""
    while rows := fetchmany(max(500, _BATCH_CELLS // len(types))):
        yield batch_of(rows, types)


def batch_of(rows: Sequence[Any], types: Sequence[pa.DataType | None]) -> pa.RecordBatch:
    arrays = [
        _typed_array(values, arrow_type) if arrow_type else _dynamic_array(values)
        for values, arrow_type in zip(zip(*rows, strict=True), types, strict=True)
    ]
    return pa.record_batch(arrays, names=[str(position) for position in range(len(types))])


def _typed_array(values: Sequence[Any], arrow_type: pa.DataType) -> pa.Array:
    try:
        return pa.array(values, arrow_type)
    except OverflowError:  # a cursor does not say that a 64-bit integer is unsigned
        return pa.array(values, pa.uint64())


def _dynamic_array(values: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {timedelta}:
        return pa.array([None if value is None else value.total_seconds() for value in values], pa.float64())
    if len(kinds) <= 1 and kinds <= {int, float, str, bytes, date, datetime}:
        try:
            return pa.array(values)
        except OverflowError:  # whole numbers past 64 bits go on as floats
            pass
    is_number = [issubclass(kind, _NUMBERS) for kind in kinds]
    numbers = pa.array(
        [float(value) if isinstance(value, _NUMBERS) else None for value in values], pa.float64()
    )
    if all(is_number):
        return numbers
    texts = pa.array(
        [None if value is None or isinstance(value, _NUMBERS) else str(value) for value in values]
    )
    if not any(is_number):
        return texts
    missing = pa.array([value is None for value in values])
    return pa.StructArray.from_arrays([numbers, texts], ["number", "text"], mask=missing)
