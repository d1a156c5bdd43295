"""Sends a row's numbers as one cell, since ADBC's cost is by the cell.

The cell is a float8[] in PostgreSQL's binary form. With NaN for NULL it has a fixed width, so a whole batch
of them is one strided NumPy array.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from airflow_drift.sources.contract import Column

_HEADER_BYTES = 20
_ELEMENT_BYTES = 12  # a length of four bytes, then the value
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
            elements = ", ".join(f"COALESCE({value(column)}::float8, 'NaN')" for column in self._packed)
            self.values.append(f"array_send(ARRAY[{elements}])")

    def unpack(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        if not self._packed:
            return batch
        *plain, cells = batch.columns
        arrays = dict(zip(self._plain, plain, strict=True))
        width = _HEADER_BYTES + _ELEMENT_BYTES * len(self._packed)
        rows = np.frombuffer(cells.buffers()[2], np.uint8, len(cells) * width).reshape(len(cells), width)
        elements = rows[:, _HEADER_BYTES:].view([("length", ">i4"), ("value", ">f8")])["value"]
        numbers = np.empty(elements.shape[::-1])
        for start in range(0, len(cells), 1024):  # a stretch that stays in the processor's cache
            numbers[:, start : start + 1024] = elements[start : start + 1024].T
        arrays.update(zip(self._packed, map(_restore, self._packed, numbers), strict=True))
        return pa.record_batch([arrays[column] for column in self._columns], [c.name for c in self._columns])


def _fits_a_double(column: Column) -> bool:
    return column.type == "float" or column.type_name in ("smallint", "integer")


def _restore(column: Column, values: np.typing.NDArray[np.float64]) -> pa.Array:
    if column.type == "integer":
        return pa.array(values, from_pandas=True).cast(pa.int32(), safe=False)  # NaN becomes NULL
    return pa.array(values.astype(np.float32) if column.single_precision else values)
