"""Vectors, from arrays or JSON text, as a few numbers each: in Arrow, and alike in SQL."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_drift.profiles.vectors import COORDINATES, VECTOR_PATTERN
from airflow_drift.sources.backends.dialect import Dialect
from airflow_drift.sources.contract import Column

PARTS = ("dimensions", "norm", *COORDINATES)
"""What a sketch holds."""
_SIZES = 1e-100, 1e100
"""PostgreSQL fails on a square that it cannot hold. So in a norm a smaller number counts as 0, and a larger
one as infinite, as do NaN and NULL."""


def sketch(values: pa.Array) -> pa.Array:
    """Each vector as its `PARTS`, which is all that the stream engine keeps of it."""
    lists = _parse(values) if values.type in (pa.string(), pa.large_string()) else values
    if pa.types.is_null(lists.type):
        lists = pa.nulls(len(lists), pa.list_(pa.float64()))
    sizes = pc.list_value_length(lists).fill_null(0).to_numpy().astype(np.int64)
    numbers = pc.list_flatten(lists).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    is_filled = sizes > 0
    starts = (np.cumsum(sizes) - sizes)[is_filled]
    parts = np.full((len(lists), len(PARTS)), np.nan)
    parts[:, 0], parts[:, 1] = sizes, 0
    if len(starts):
        counted = np.where(np.abs(numbers) <= _SIZES[1], numbers, np.inf)
        counted[np.abs(counted) < _SIZES[0]] = 0
        parts[is_filled, 1] = np.sqrt(np.add.reduceat(counted**2, starts))
        places = sizes[is_filled, None] * np.arange(len(COORDINATES)) // len(COORDINATES)
        parts[is_filled, 2:] = numbers[starts[:, None] + places]
    is_null = lists.is_null()
    parts[is_null.to_numpy(zero_copy_only=False)] = np.nan
    return pa.FixedSizeListArray.from_arrays(pa.array(parts.ravel()), len(PARTS), mask=is_null)


def _parse(text: pa.Array) -> pa.Array:
    valid = pc.if_else(pc.match_substring_regex(text, VECTOR_PATTERN), text, pa.scalar(None, text.type))
    pieces = pc.split_pattern(pc.ascii_trim(valid, "[]{} "), ",")
    numbers = pc.ascii_trim(pieces.values, " ").cast(pa.float64())
    return pa.ListArray.from_arrays(pieces.offsets, numbers, mask=pieces.is_null())


def sketched(values: pa.Array) -> pa.Array:
    """An array's chunks were sketched as they were read."""
    if pa.types.is_fixed_size_list(values.type):
        return values
    return sketch(values if pa.types.is_large_string(values.type) else pa.nulls(len(values)))


def array_sql(value: str, column: Column, sql: Dialect) -> str:
    if column.type != "text":
        return value if column.is_vector else sql.split_numbers("CAST(NULL AS varchar)")
    numbers = sql.split_numbers(f"translate({value}, '[]{{}} ', '')")
    return f"CASE WHEN {sql.matches(value, VECTOR_PATTERN)} THEN {numbers} END"


def part(name: str, sketches: pa.Array) -> pa.Array:
    return pc.list_element(sketches, PARTS.index(name))


def part_sql(name: str, array: str, _: Column, sql: Dialect) -> str:
    size = f"CAST({sql.size(array)} AS double precision)"
    if name == "dimensions":
        return size
    if name == "norm":
        least, most = map(sql.double, _SIZES)
        infinity = "CAST('Infinity' AS double precision)"
        square = f"CASE WHEN abs(x) < {least} THEN 0 WHEN abs(x) <= {most} THEN x * x ELSE {infinity} END"
        squares = sql.sum_over(array, square)
        return f"CASE WHEN {array} IS NOT NULL THEN sqrt(coalesce({squares}, 0)) END"
    along = sql.double(COORDINATES.index(name) / len(COORDINATES))
    return sql.element(array, f"CAST(floor({size} * {along}) AS integer) + 1")
