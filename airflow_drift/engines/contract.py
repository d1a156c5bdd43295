"""What an engine gives a check."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from airflow_drift.profiles.requests import Request, Summaries
from airflow_drift.profiles.tables import Overlap, Side, TableProfile
from airflow_drift.sources.contract import Column, Reader
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.predictions import Errors, Group, Scores

MAX_SEGMENTS = 300
"""Values of all segment columns together, on one side. Past it an engine raises `UsageError`."""
MAX_GROUPS = 1_000_000
"""Combinations of values that `CountsOf` gives. Past it an engine raises `UsageError`."""
MAX_PERIODS = 100_000
"""Periods that `PeriodsOf` gives. Past it an engine raises `UsageError`."""
SAMPLE_ROWS = 30_000
"""The most rows a side that pairwise measures use."""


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

    def summarise(self, requests: Iterable[Request[Any]]) -> Summaries:
        """Call it any number of times, in any order. No source is read twice, and no answer found twice."""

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
