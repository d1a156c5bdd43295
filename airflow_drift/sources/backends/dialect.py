"""The few pieces of push-down SQL that databases spell differently."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, TypeAlias

Cell: TypeAlias = tuple[Literal["double", "text"], str]
"""An expression, with its type."""


class Dialect(ABC):
    """Each method takes SQL expressions and returns one. The defaults are PostgreSQL's and DuckDB's."""

    pays_from_rows: ClassVar[int | None] = None
    """From how many rows in a side push-down is the faster engine, if ever."""
    joins_by_hash: ClassVar[bool] = True
    """Whether a join of two derived tables takes linear time whatever the planner guesses of their sizes."""

    def with_own_types(self, query: str) -> str:
        """A whole query, for a database that has other names for the standard's types."""
        return query

    def double(self, value: float) -> str:
        """A finite constant."""
        digits = repr(float(value))
        return digits if "e" in digits else f"{digits}e0"

    def without_nan(self, number: str) -> str:
        return f"NULLIF({number}, 'NaN')"

    def floor(self, number: str) -> str:
        """Of a double that may be too large for a bigint."""
        return f"floor({number})"

    def bytewise(self, text: str) -> str:
        """Text that compares and sorts byte by byte, whatever the column's collation."""
        return f'({text} COLLATE "C")'

    def exact_sum(self, whole: str) -> str:
        """Add bigints up without overflow."""
        return f"sum({whole})"

    def seconds(self, moment: str) -> str:
        """The whole seconds from 1970 to a date or timestamp, as a double."""
        return f"CAST(floor(extract(epoch FROM {moment})) AS double precision)"

    def date(self, days: str) -> str:
        """The date this many days into 1970."""
        return f"(DATE '1970-01-01' + {days})"

    def iso_text(self, moment: str) -> str:
        """A date or timestamp, year first, whatever the session's settings."""
        return f"CAST({moment} AS varchar)"

    def code_point(self, number: int) -> str:
        """A character, inside the brackets of a regular expression."""
        return rf"\x{{{number:X}}}"

    def code_of(self, character: str) -> str:
        return f"ascii({character})"

    def split_numbers(self, text: str) -> str:
        """An array of the doubles that commas part."""
        return f"CAST(string_to_array({text}, ',') AS double precision[])"

    def size(self, array: str) -> str:
        return f"cardinality({array})"

    def element(self, array: str, place: str) -> str:
        """Counting from 1; NULL past the end."""
        return f"({array})[{place}]"

    def sum_over(self, array: str, term: str) -> str:
        """Of a term in ``x``, for each element."""
        return f"(SELECT sum({term}) FROM unnest({array}) AS elements (x))"

    def as_large(self, rows: str) -> str:
        """The same query, made known to the planner as the large side of a join."""
        return rows

    def unnest(self, kept: Sequence[str], lists: Mapping[str, Sequence[str]], rows: str) -> str:
        """A query that gives each of `rows` once for each place in `lists`, which are equally long."""
        spread = [f"unnest(ARRAY[{', '.join(items)}]) AS {name}" for name, items in lists.items()]
        return f"SELECT {', '.join([*kept, *spread])}\nFROM ({rows}) wide"

    @abstractmethod
    def matches(self, text: str, pattern: str) -> str:
        """For a regular expression without quotes in it, whose final ``$`` is the very end of the text."""

    @abstractmethod
    def parse_double(self, text: str) -> str:
        """For text that matches `NUMBER_PATTERN`. Past a double's range it gives an infinity or 0."""

    @abstractmethod
    def hash(self, cells: Sequence[Cell]) -> str:
        """A bigint, never NULL, that is equal for equal cells and all but never for others."""
