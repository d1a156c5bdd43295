"""What a reader gives an engine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import pyarrow as pa

from airflow_drift.profiles.tables import ValueType
from airflow_drift.profiles.type_names import is_vector


@dataclass(frozen=True)
class Column:
    name: str
    type: ValueType | Literal["dynamic"]
    """Dynamic if each value has its own type, as in SQLite; the engine then finds it from the data."""
    type_name: str
    single_precision: bool = False
    stored_name: str | None = None
    """As the database spells it, if that is not `name`."""

    @property
    def is_vector(self) -> bool:
        return self.type == "other" and is_vector(self.type_name)


class Reader(Protocol):
    """One open side. All that is read through it comes from one snapshot, where the database has them."""

    @property
    def columns(self) -> Sequence[Column]: ...

    def batches(self, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """Yield every row of these columns, in batches of bounded size. May be called from any one thread.

        Integer columns come as Arrow integers, float ones (decimals too) as float32 or float64, booleans
        as bool and text as strings or dictionaries of them. Time and other columns come as any type, for
        their NULLs and, for time, equality. In each batch a dynamic column is null, int64, float64, string
        or binary, or, if that batch mixes them, ``struct<number: float64, text: string>``.
        Durations are float columns of seconds. Vectors come as lists of numbers, or as their JSON.
        """
