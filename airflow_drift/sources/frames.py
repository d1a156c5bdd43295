"""DataFrames, arrays and Arrow tables as sources."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa

from airflow_drift.errors import UsageError
from airflow_drift.profiles.type_names import is_vector
from airflow_drift.sources.arrow import MIXED, readable
from airflow_drift.sources.contract import Column

_BATCH_ROWS = 65_536
_NUMBER = Real | Decimal | np.bool_
_TEXT = str | UUID | Enum | pd.Interval


class FrameReader:
    """Reads a DataFrame (without its index), an Arrow table, or a 2-D array as ``feature_0``, ..."""

    def __init__(self, data: Any) -> None:
        self.columns: list[Column] = []
        self._arrays: dict[str, pa.Array | pa.ChunkedArray] = {}
        self._rows, named = _columns_of(data)
        for name, type_name, array in named:
            if type_name == "object" and (pa.types.is_duration(array.type) or is_vector(str(array.type))):
                type_name = str(array.type)
            value_type, self._arrays[name] = readable(array)
            is_single = self._arrays[name].type == pa.float32()
            self.columns.append(Column(name, value_type, type_name, is_single))
        if len(self._arrays) < len(self.columns):
            [(name, times)] = Counter(column.name for column in self.columns).most_common(1)
            raise UsageError(f"The data has {times} columns named {name!r}. Rename or drop all but one.")

    def batches(self, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        if not names:
            yield pa.record_batch({"": pa.nulls(self._rows)}).select([])
            return
        yield from pa.table({name: self._arrays[name] for name in names}).to_batches(_BATCH_ROWS)


def _columns_of(data: Any) -> tuple[int, list[tuple[str, str, pa.Array]]]:
    """The number of rows, and each column's name, type name and values."""
    if isinstance(data, np.ndarray):
        if data.ndim != (1 if data.dtype.names else 2):
            raise UsageError(
                f"An array must have rows and columns, and this one has the shape {data.shape}. "
                "For a single feature, pass array.reshape(-1, 1)."
            )
        data = pd.DataFrame(data) if data.dtype.names else pd.DataFrame(data).add_prefix("feature_")
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):  # a LazyFrame of Polars
        data = data.collect()
    if isinstance(data, pd.DataFrame):
        return len(data), [(str(name), str(cells.dtype), _to_arrow(cells)) for name, cells in data.items()]
    if isinstance(data, pd.Series) or not hasattr(data, "__arrow_c_stream__"):
        raise UsageError(f"Pass a DataFrame, a 2-D array or an Arrow table, not a {type(data).__name__}.")
    table = pa.table(data)
    return len(table), [(field.name, str(field.type), table[i]) for i, field in enumerate(table.schema)]


def _to_arrow(cells: "pd.Series[Any]") -> pa.Array:
    try:
        return _from_pandas(cells)
    except (ArithmeticError, TypeError, ValueError, pa.ArrowException):
        # Not chained, since the first error may quote a value.
        raise UsageError(
            f"Column {cells.name!r} holds {cells.dtype} values that cannot be read. "
            "Convert it to numbers or text, or drop it from the DataFrame."
        ) from None


def _from_pandas(cells: "pd.Series[Any]") -> pa.Array:
    dtype = cells.dtype
    if isinstance(dtype, pd.ArrowDtype):
        return pa.array(cells)
    if isinstance(dtype, pd.CategoricalDtype):
        codes = cells.cat.codes.to_numpy()
        return _from_pandas(dtype.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if isinstance(dtype, pd.PeriodDtype):
        return pa.array(cells.dt.to_timestamp())
    if isinstance(dtype, pd.SparseDtype):
        return _from_pandas(pd.Series(np.asarray(cells)))
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        # Arrow takes neither long doubles nor the other byte order.
        native = np.dtype(f"{dtype.kind}{min(dtype.itemsize, 8)}")
        return pa.array(cells.to_numpy().astype(native, copy=False))
    if dtype.kind in "cSV" or isinstance(dtype, pd.IntervalDtype) or pd.api.types.is_object_dtype(dtype):
        return _from_objects(cells.to_numpy(dtype=object))
    return pa.array(cells)


def _from_objects(cells: "np.ndarray[Any, Any]") -> pa.Array:
    """Find the type from every cell, since Arrow would cast the rest to that of the first."""
    missing = pd.isna(cells)
    present = cells[~missing]
    kinds = set(map(type, present))
    inferred = pd.api.types.infer_dtype(present)
    if inferred in ("empty", "string", "boolean", "integer"):
        try:
            return pa.array(np.where(missing, None, cells))  # type: ignore[call-overload]
        except (OverflowError, UnicodeError, pa.ArrowException):
            pass  # integers past 64 bits, or text with lone surrogates
    if inferred in ("date", "datetime", "datetime64"):
        return pa.array(pd.to_datetime(cells, utc=True, errors="coerce"), mask=missing)
    if inferred in ("timedelta", "timedelta64"):
        return pa.array(pd.to_timedelta(cells))
    if inferred == "time":
        return pa.array(cells, mask=missing)
    if kinds <= {list, tuple, np.ndarray} and (vectors := _from_lists(present, missing)) is not None:
        return vectors
    if not all(issubclass(kind, _NUMBER | _TEXT) for kind in kinds):
        return pa.array(np.full(len(cells), b"", dtype=object), pa.binary(), mask=missing)
    is_text = np.array([isinstance(cell, _TEXT) for cell in cells], dtype=bool)
    numbers = pa.array(np.where(missing | is_text, np.nan, cells).astype(np.float64), from_pandas=True)
    if not is_text.any():
        return numbers
    encoded = [
        str(cell).encode(errors="backslashreplace") if wanted else None
        for cell, wanted in zip(cells, is_text, strict=True)
    ]
    text = pa.array(encoded, pa.string())
    if numbers.null_count == len(numbers):
        return text
    return pa.StructArray.from_arrays([numbers, text], ["number", "text"]).view(MIXED)


def _from_lists(lists: "np.ndarray[Any, Any]", missing: "np.ndarray[Any, Any]") -> pa.Array | None:
    """None unless they are flat, and hold numbers."""
    try:
        numbers = np.concatenate(list(lists))
        if numbers.dtype == object and all(each is None or isinstance(each, _NUMBER) for each in numbers):
            numbers = numbers.astype(np.float64)
    except ValueError:
        return None
    if numbers.ndim != 1 or numbers.dtype.kind not in "iuf":
        return None
    sizes = np.zeros(len(missing) + 1, np.int64)
    sizes[1:][~missing] = list(map(len, lists))
    return pa.LargeListArray.from_arrays(
        sizes.cumsum(), _from_pandas(pd.Series(numbers)), mask=pa.array(missing)
    )
