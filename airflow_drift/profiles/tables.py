"""The profile: all that an engine says about a column, and all that a measure may know.

Each side is profiled alone, so the two may come from different databases, engines or years.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from airflow_drift.profiles.fingerprints import Fingerprint
from airflow_drift.profiles.requests import DerivedColumn, Field
from airflow_drift.stats.distributions import Floats, Levels, Numbers
from airflow_drift.stats.joint.label_pattern import LabelPattern
from airflow_drift.stats.membership import BloomFilter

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
    withheld: int = 0
    """Numbers that are not in `numbers`, because they were too few to be stored."""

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


Profiled: TypeAlias = Mapping[Field, ColumnProfile]


@dataclass(frozen=True)
class Repeats:
    """How the rows of one side or period repeat, on some of their columns. They are equal as in `Overlap`."""

    rows: int
    distinct: int
    duplicated: int
    """Rows that equal another of these rows."""
    earlier: int = 0
    """Rows that equal a row of an earlier period."""


@dataclass(frozen=True, eq=False)
class RankCorrelations:
    """Spearman's, as symmetric matrices over `names`. Each pair goes by the rows that have both."""

    names: tuple[str, ...]
    values: Floats
    variances: Floats
    rows: Floats
    is_merged: bool = False
    """Then they are the mean of several tables' own, which may be far from those of all their rows."""


@dataclass(frozen=True, eq=False)
class Groups:
    """How the rows of one side come in groups, such as customers."""

    column: str
    concentration: float
    """The chance that two rows share a group."""
    icc: dict[str, float]
    """Of a group's rows in each column that varies, from 0 to 1."""
    members: BloomFilter


@dataclass(frozen=True, eq=False)
class TableProfile:
    """One side, or one segment or period of it. An engine fills in the first four fields."""

    rows: int
    columns: Mapping[str, ColumnProfile]
    segments: dict[str, dict[str | None, "TableProfile"]] = field(default_factory=dict)
    """By segment column, then by `level_name` of its value; None holds the rows where it is missing."""
    derived: dict[DerivedColumn, ColumnProfile] = field(default_factory=dict)
    fingerprint: Fingerprint | None = None
    correlations: RankCorrelations | None = None
    groups: Groups | None = None
    label_pattern: LabelPattern | None = None

    @classmethod
    def of(cls, rows: int, profiled: Profiled) -> "TableProfile":
        columns = {name: column for name, column in profiled.items() if isinstance(name, str)}
        return cls(
            rows, columns, {}, {key: each for key, each in profiled.items() if isinstance(key, DerivedColumn)}
        )

    @property
    def profiled(self) -> Profiled:
        """The columns and the derived columns."""
        return dict([*self.columns.items(), *self.derived.items()])

    def __getitem__(self, name: Field) -> ColumnProfile:
        return self.derived[name] if isinstance(name, DerivedColumn) else self.columns[name]

    def including(self, more: "TableProfile") -> "TableProfile":
        """With further columns and derived columns of the same rows, in the whole and in its segments."""
        segments = {
            by: {value: part.including(more.segments[by][value]) for value, part in parts.items()}
            for by, parts in self.segments.items()
        }
        return replace(
            self,
            columns={**self.columns, **more.columns},
            derived=self.derived | more.derived,
            segments=segments,
        )

    def only(self, names: Iterable[Field]) -> "TableProfile":
        """These columns and derived columns, in the whole and in its segments."""
        kept = {name: self[name] for name in names}
        segments = {
            by: {value: part.only(kept) for value, part in parts.items()}
            for by, parts in self.segments.items()
        }
        return replace(self.of(self.rows, kept), segments=segments)


@dataclass(frozen=True)
class Overlap:
    """How rows repeat, on some of their columns. Missing equals missing, and 1 equals 1.0 and true."""

    shared: int
    """Test rows that equal a train row."""
    train_duplicated: int
    """Train rows that equal another train row."""
    test_duplicated: int


def level_name(value: str | float) -> str:
    """A value as a level or segment name, the same whether it was stored as 1, 1.0 or true."""
    if isinstance(value, str):
        return value
    return str(int(value)) if isinstance(value, int) or float(value).is_integer() else repr(float(value))
