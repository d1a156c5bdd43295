"""What a reader gives an engine, and what an engine gives a check."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import pyarrow as pa

from airflow_drift.stats.predictions import Errors, Group, Scores
from airflow_drift.stats.profile import Floats, Overlap, Side, TableProfile, ValueType

MAX_SEGMENTS = 300
"""Values of all segment columns together, on one side. Past it an engine raises `UsageError`."""
MAX_GROUPS = 1_000_000
"""Combinations of values that `Engine.counts` gives. Past it an engine raises `UsageError`."""
SAMPLE_ROWS = 30_000
"""The most rows a side that pairwise measures use."""


@dataclass(frozen=True)
class Column:
    name: str
    type: ValueType | Literal["dynamic"]
    """Dynamic if each value has its own type, as in SQLite; the engine then finds it from the data."""
    type_name: str
    single_precision: bool = False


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
        """


@dataclass(frozen=True)
class Selection:
    """The columns wanted from one side, under the names that the check knows them by."""

    reader: Reader
    columns: Mapping[str, Column]


@dataclass(frozen=True)
class ProfileRequest:
    segments: Sequence[str] = ()
    as_numbers: frozenset[str] = frozenset()
    """Text columns that need `numbers` even if few of their values are numbers."""
    as_levels: frozenset[str] = frozenset()
    """Numeric columns that need `levels` as well, named by `level_name`."""


class Engine(Protocol):
    """Summarises one or two selections. Its answers never depend on the order of rows or columns."""

    @property
    def name(self) -> str: ...

    def profile(self, request: ProfileRequest) -> dict[Side, TableProfile]:
        """Profile every selected column of every side. Call it first, and once."""

    def sample(self, names: Sequence[str], as_codes: Collection[str] = ()) -> dict[Side, Floats]:
        """Return rows by columns of numbers, NaN where missing.

        Those of `names` that are in `as_codes` may be text; they come as arbitrary numbers that are equal
        where the values are.

        A side of up to `SAMPLE_ROWS` rows comes whole. A larger one gives about that many, chosen by a
        hash of their values. A side that lacks one of the columns is left out.
        """

    def overlap(self, names: Sequence[str]) -> Overlap:
        """Count the rows that are equal on these columns, using every row of both sides."""

    def counts(self, side: Side, by: Sequence[str]) -> dict[Group, int]:
        """Count the rows of each combination of values."""

    def scores(
        self, side: Side, score: str, by: Sequence[str], cutoff: float, paired_with: str | None = None
    ) -> dict[Group, Scores]:
        """Summarise a score in each group, over the rows where it and `paired_with` are not missing."""

    def errors(
        self, side: Side, label: str, prediction: str, by: Sequence[str], champion: str | None = None
    ) -> dict[Group, Errors]:
        """Summarise a regression in each group, over the rows where all the named columns are finite."""
