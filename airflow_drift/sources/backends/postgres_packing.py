"""Sends a row's numbers as one cell, since ADBC's cost is by the cell.

The cell is an array in PostgreSQL's binary form. The server's cost is by the element, so the elements are
line segments, which hold any four doubles unchanged. With NaN for NULL the cell has a fixed width, so a whole
batch of them is one strided NumPy array.
"""

import math
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa

from airflow_drift.sources.contract import Column

_HEADER_BYTES = 20
_ELEMENT = np.dtype([("length", ">i4"), ("values", ">f8", 4)])
_FEWEST = 4
"""For fewer columns, the array costs the server more than it saves the client."""


class Packing:
    """What to select for these columns, and how to get them back from the result."""

    def __init__(self, columns: Sequence[Column], value: Callable[[Column], str]) -> None:
        self._columns = columns
        fitting = [column for column in columns if _fits_a_double(column)]
        self._packed = fitting if len(fitting) >= _FEWEST else []
        packed = set(self._packed)
        self._plain = [column for column in columns if column not in packed]
        self.values = [value(column) for column in self._plain]
        if self._packed:
            doubles = [f"COALESCE({value(column)}::float8, 'NaN')" for column in self._packed]
            doubles += ["0"] * (-len(doubles) % 4)
            elements = ", ".join(_paired("lseg", _paired("point", doubles)))
            self.values.append(f"array_send(ARRAY[{elements}])")

    def unpack(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        if not self._packed:
            return batch
        *plain, cells = batch.columns
        arrays = dict(zip(self._plain, plain, strict=True))
        width = _HEADER_BYTES + _ELEMENT.itemsize * math.ceil(len(self._packed) / 4)
        rows = np.frombuffer(cells.buffers()[2], np.uint8, len(cells) * width).reshape(len(cells), width)
        elements = rows[:, _HEADER_BYTES:].view(_ELEMENT)["values"].transpose(1, 2, 0)
        numbers = np.empty(elements.shape)
        for start in range(0, len(cells), 1024):  # a stretch that stays in the processor's cache
            numbers[..., start : start + 1024] = elements[..., start : start + 1024]
        restored = map(_restore, self._packed, chain.from_iterable(numbers))
        arrays.update(zip(self._packed, restored, strict=True))
        return pa.record_batch([arrays[column] for column in self._columns], [c.name for c in self._columns])


def _paired(function: str, arguments: Sequence[str]) -> list[str]:
    return [f"{function}({a}, {b})" for a, b in zip(arguments[::2], arguments[1::2], strict=True)]


def _fits_a_double(column: Column) -> bool:
    return column.type == "float" or column.type_name in ("smallint", "integer")


def _restore(column: Column, values: np.typing.NDArray[np.float64]) -> pa.Array:
    if column.type == "integer":
        is_null = np.isnan(values)
        with np.errstate(invalid="ignore"):
            return pa.array(values.astype(np.int32), mask=is_null if is_null.any() else None)
    return pa.array(values.astype(np.float32) if column.single_precision else values)
