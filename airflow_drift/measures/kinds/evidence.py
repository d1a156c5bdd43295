"""What a column's name, type and values say of its kind."""

import re
from dataclasses import dataclass
from functools import cached_property

from airflow_drift.measures.kinds.contents import (
    FEW_LEVELS,
    Content,
    content_of,
    is_nearly_unique,
    non_numbers,
)
from airflow_drift.profiles.tables import ColumnProfile
from airflow_drift.stats.distributions import Levels, Numbers
from airflow_drift.stats.ordered import finite

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|pk)$|^id[\W_]|^(index|unnamed: 0)$|[\W_](no|nr|number)$"
    r"|(account|client|cust|customer|event|invoice|item|member|order|product|row|session|transaction|user)id$)"
    r"|[a-z](Id|ID|No|Number)$"
)


@dataclass(frozen=True)
class Evidence:
    """The sides that have values. The first decides where they disagree."""

    name: str
    sides: list[ColumnProfile]
    is_target: bool

    @cached_property
    def content(self) -> Content:
        """The first side's, unless the last shows that text which looks like numbers is codes."""
        first, last = self.sides[0], self.sides[-1]
        content = content_of(first)
        if content == "numbers" and first.type == last.type == "text" and content_of(last) == "labels":
            return "labels" if first.distinct <= FEW_LEVELS or not non_numbers(last) else content
        return content

    @property
    def numbers(self) -> list[Numbers]:
        return [side.numbers for side in self.sides if side.numbers]

    @property
    def ranges(self) -> list[tuple[int, int]]:
        spans = [(finite(side.bins), side.origin) for side in self.numbers]
        return [
            (int(bins.low[0]) + origin, int(bins.high[-1]) + origin) for bins, origin in spans if bins.total
        ]

    @property
    def are_codes(self) -> bool:
        """Labels made of digits, such as those padded with zeros."""
        return self.content == "labels" and all(side.numbers and not non_numbers(side) for side in self.sides)

    @property
    def labels(self) -> list[Levels]:
        """The levels of a feature that is text of no particular shape."""
        levels = [side.levels for side in self.sides if side.levels]
        is_plain = self.content == "labels" and not (self.are_codes or self.is_target)
        return levels if is_plain and levels and levels[0].counts else []

    @property
    def is_named_like_an_id(self) -> bool:
        return bool(_ID_NAME.search(self.name))

    @property
    def has_unique_labels(self) -> bool:
        unique = [is_nearly_unique(side) for side in self.labels]
        return any(unique) and (all(unique) or self.is_named_like_an_id)
