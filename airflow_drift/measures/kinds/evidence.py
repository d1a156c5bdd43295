"""What a column's name, type and values say of its kind."""

from dataclasses import dataclass
from functools import cached_property

from airflow_drift.measures.kinds.contents import FEW_LEVELS, Content, content_of, non_numbers
from airflow_drift.measures.kinds.counters import are_whole
from airflow_drift.measures.kinds.names import Name
from airflow_drift.profiles.tables import ColumnProfile
from airflow_drift.stats.distributions import Levels, Numbers


@dataclass(frozen=True)
class Evidence:
    """What is known of a column when its kind is chosen.

    The first side, as a rule train, decides. Test may be broken, so it only settles what train leaves open.
    """

    name: str
    sides: list[ColumnProfile]
    is_target: bool = False
    is_unique: bool = False
    """The policy says so."""

    @property
    def first(self) -> ColumnProfile:
        return self.sides[0]

    @cached_property
    def hint(self) -> Name:
        return Name(self.name)

    @cached_property
    def content(self) -> Content:
        """The first side's, unless the last shows that text which looks like numbers is codes."""
        first, last = self.first, self.sides[-1]
        content = content_of(first)
        if content == "numbers" and first.type == last.type == "text" and content_of(last) == "labels":
            return "labels" if first.distinct <= FEW_LEVELS or not non_numbers(last) else content
        return content

    @property
    def numbers(self) -> list[Numbers]:
        return [side.numbers for side in self.sides if side.numbers]

    @cached_property
    def whole_numbers(self) -> Numbers | None:
        """The first side's, if it is a feature that holds only such: as numbers, or as codes in text."""
        numbers = self.first.numbers
        is_numeric = self.content == "numbers" or (self.content == "labels" and not non_numbers(self.first))
        return numbers if numbers and is_numeric and not self.is_target and are_whole(numbers) else None

    @property
    def later_numbers(self) -> Numbers | None:
        last = self.sides[-1].numbers
        return last if len(self.sides) > 1 and last and are_whole(last) else None

    @property
    def labels(self) -> Levels | None:
        """The first side's levels, if it is a feature that is text of no particular shape."""
        levels = self.first.levels
        is_plain = self.content == "labels" and not (self.whole_numbers or self.is_target)
        return levels if is_plain and levels and levels.counts else None
