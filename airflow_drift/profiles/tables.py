"""The profile: all that an engine says about a column, and all that a measure may know.

Each side is profiled alone, so the two may come from different databases, engines or years.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from airflow_drift.stats.distributions import Levels, Numbers

Side: TypeAlias = Literal["train", "test"]
ValueType: TypeAlias = Literal["integer", "float", "boolean", "text", "time", "other"]


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """One column of one side.

    Integer, float and boolean (0/1) columns have `numbers`; time and other columns only count `missing`.
    Text columns have `levels`, and also `numbers`, of the values that match `NUMBER_PATTERN`, if those are
    more than half of the non-blank values or were asked for.
    """

    type: ValueType
    type_name: str
    """The database's own word for the type."""
    rows: int
    missing: int
    """NULL and NaN."""
    numbers: Numbers | None = None
    levels: Levels | None = None
    blank: int = 0
    """Text that matches `BLANK_PATTERN`: a level like any other, but missing if the column is numeric."""
    mixed: bool = False
    """Some rows are stored as numbers and some as non-blank text, as SQLite allows. `type` is then text."""

    @property
    def is_numeric(self) -> bool:
        """Whether it has `numbers` without their being asked for."""
        if self.numbers and self.levels and self.type == "text":
            return 2 * self.numbers.bins.total > self.levels.total - self.blank
        return self.numbers is not None

    @property
    def distinct(self) -> int:
        """At least this many values differ; exactly, unless bins are inexact."""
        if self.levels:
            return self.levels.distinct
        return len(self.numbers.bins.counts) if self.numbers else 0


NUMBER_PATTERN = r"^ *[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?|[Ii]nf|Infinity) *$"
BLANK_PATTERN = r"^ *(NA|N/A|n/a|NaN|nan|NULL|null|None|\\N)? *$"


@dataclass(frozen=True, eq=False)
class TableProfile:
    """One side, or one segment of it."""

    rows: int
    columns: dict[str, ColumnProfile]
    segments: dict[str, dict[str | None, "TableProfile"]] = field(default_factory=dict)
    """By segment column, then by `level_name` of its value; None holds the rows where it is missing."""

    def only(self, names: Sequence[str]) -> "TableProfile":
        segments = {
            by: {value: part.only(names) for value, part in parts.items()}
            for by, parts in self.segments.items()
        }
        return TableProfile(self.rows, {name: self.columns[name] for name in names}, segments)


@dataclass(frozen=True)
class Overlap:
    """How rows repeat, on some of their columns. Missing equals missing, and 1 equals 1.0 and true."""

    shared: int
    """Test rows that equal a train row."""
    train_twins: int
    """Train rows that equal another train row."""
    test_twins: int


def level_name(value: str | float) -> str:
    """A value as a level or segment name, the same whether it was stored as 1, 1.0 or true."""
    if isinstance(value, str):
        return value
    return str(int(value)) if isinstance(value, int) or float(value).is_integer() else repr(float(value))
