"""What an engine can be asked for. Measures import this while a DAG is parsed, so it loads no library."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, cast

if TYPE_CHECKING:
    from airflow_drift.profiles.tables import Overlap, Side, TableProfile  # noqa: F401
    from airflow_drift.stats.distributions import Floats  # noqa: F401
    from airflow_drift.stats.predictions import Errors, Group, Scores  # noqa: F401

Summary = TypeVar("Summary")


class Request(Generic[Summary]):
    """Asks for a summary of this type. Lists and sets may be passed, and are frozen."""

    side: "Side | None"

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name.startswith("as_") or isinstance(value, list):
                object.__setattr__(self, name, frozenset(value) if name.startswith("as_") else tuple(value))


@dataclass(frozen=True)
class Summaries:
    """An engine's answers: ``summaries[request]``."""

    answers: Mapping[Request[Any], Any]

    def __getitem__(self, request: Request[Summary]) -> Summary:
        return cast(Summary, self.answers[request])


@dataclass(frozen=True)
class ProfileOf(Request["TableProfile"]):
    """These columns, or all: as a whole, and by the values of each segment column."""

    side: "Side"
    columns: Sequence[str] | None = None
    segments: Sequence[str] = ()
    as_numbers: Collection[str] = ()
    """Text columns that need `numbers` even if few of their values are numbers."""
    as_levels: Collection[str] = ()
    """Numeric columns that need `levels` as well, named by `level_name`."""


@dataclass(frozen=True)
class SampleOf(Request["Floats"]):
    """Rows by columns of numbers, NaN where missing: all rows, or `SAMPLE_ROWS` chosen by their hashes."""

    side: "Side"
    columns: Sequence[str]
    as_codes: Collection[str] = ()
    """These may be text. They come as arbitrary numbers that are equal where the values are."""


@dataclass(frozen=True)
class OverlapOf(Request["Overlap"]):
    """The rows that are equal on these columns, using every row of both sides."""

    side: ClassVar[None] = None  # type: ignore[misc]
    columns: Sequence[str]
    as_numbers: Collection[str] = ()


@dataclass(frozen=True)
class CountsOf(Request["dict[Group, int]"]):
    """The rows of each combination of values."""

    side: "Side"
    by: Sequence[str]


@dataclass(frozen=True)
class ScoresOf(Request["dict[Group, Scores]"]):
    """A score in each group, over the rows where it and `paired_with` are not missing."""

    side: "Side"
    score: str
    by: Sequence[str]
    cutoff: float
    paired_with: str | None = None


@dataclass(frozen=True)
class ErrorsOf(Request["dict[Group, Errors]"]):
    """A regression in each group, over the rows where all the named columns are finite."""

    side: "Side"
    label: str
    prediction: str
    by: Sequence[str]
    champion: str | None = None
