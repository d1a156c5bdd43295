"""What one side of a column holds, however it is stored."""

import re
from typing import Literal, TypeAlias

from airflow_drift.core.descriptions import Kind
from airflow_drift.core.findings import FeatureKind
from airflow_drift.profiles.tables import NUMBER_PATTERN, ColumnProfile, level_name
from airflow_drift.stats.distributions import Levels

Content: TypeAlias = Literal["numbers", "formatted numbers", "labels", "times", "identifiers", "other values"]

FEW_LEVELS = 20

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATES = (
    r"(19|20)\d\d[-/](0?[1-9]|1[0-2])([-/]\d\d?)?",
    r"(19|20)\d\d\.\d\d\.\d\d",
    r"\d\d?/\d\d?/(\d\d){1,2}",
    r"\d\d?[.-]\d\d?[.-]\d{4}",
    rf"\d\d?[- ]{_MONTH}[- ](\d\d){{1,2}}",
    rf"{_MONTH} \d\d?,? \d{{4}}",
)
_SHAPES: dict[Content, re.Pattern[str]] = {
    "times": re.compile(rf"({'|'.join(_DATES)})([T ]\d.*)?|\d\d:\d\d:\d\d.*"),
    # UUIDs and hashes, e-mail addresses, phone numbers.
    "identifiers": re.compile(
        r"(?i)\{?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12,}\}?|[^@\s]+@[^@\s]+\.\w+|\+\d{9,15}"
    ),
    "other values": re.compile(r"""(?s)\{\s*(".*|[-+\d.,eE\s]*)\}|\[\s*(["{\[].*|[-+\d.,eE\s]*)\]"""),
}
_NUMBER = re.compile(NUMBER_PATTERN)
# Digits with separators, a currency, quotes, a stray line end or a short unit.
_FORMATTED_NUMBER = re.compile(
    r"""(?=.*[,$€£¥%"'\t\r\n\xa0\u202f\u2212]|\S+ [^\d\s]{1,4}$|\S*\.\d+[^\W\d]{1,4}$)"""
    r"""[-+\u2212$€£¥"'\s]*\d[\d.,'\s]*(e[-+]\d+)?[^\d\s]{0,4}\s*"""
)


def has_values(column: ColumnProfile) -> bool:
    return column.rows > column.missing + column.blank


def non_numbers(column: ColumnProfile) -> int:
    """How many values are neither missing nor readable as a number."""
    numbers = column.withheld + (column.numbers.bins.total if column.numbers else 0)
    return column.rows - column.missing - column.blank - numbers


def levels_of(column: ColumnProfile, kind: FeatureKind) -> Levels:
    """A column's levels; those of a number or boolean come from its bins, so that '1', 1.0 and true agree."""
    numbers = column.numbers
    if column.levels and (kind == "categorical" or numbers is None or non_numbers(column)):
        return column.levels
    if numbers is None:
        return Levels({}, 0, 0)
    bins = numbers.bins
    exact = bins.low == bins.high
    counts = {
        level_name(value + numbers.origin): count
        for value, count in zip(bins.low[exact].tolist(), bins.counts[exact].tolist(), strict=True)
    }
    unnamed = bins.counts[~exact]
    return Levels(
        counts,
        len(bins.counts),
        int((bins.counts == 1).sum()),
        int(unnamed.sum()),
        int(unnamed.max(initial=0)),
    )


def tally_of(column: ColumnProfile) -> Levels | None:
    """How often its values repeat, if the profile says. The levels need not be named."""
    numbers = column.numbers
    if column.levels or not numbers:
        return column.levels
    if numbers.all_distinct:
        return Levels({}, numbers.bins.total, numbers.bins.total, numbers.bins.total, 1)
    return levels_of(column, "categorical") if numbers.bins.is_exact else None


def collision_chance(column: ColumnProfile) -> float:
    """At most how often two of its rows have the same value, or none."""
    if column.levels is None and column.numbers is not None:
        squares = float((column.numbers.bins.counts.astype(float) ** 2).sum())
    else:
        levels = levels_of(column, "categorical")
        squares = (
            sum(rows**2 for rows in levels.counts.values()) + levels.unnamed_rows * levels.unnamed_ceiling
        )
    return (squares + column.missing**2) / max(column.rows, 1) ** 2


def is_nearly_unique(levels: Levels) -> bool:
    return levels.distinct >= 0.9 * levels.total


def content_of(column: ColumnProfile) -> Content:
    if column.type != "text":
        return "times" if column.type == "time" else "other values" if column.type == "other" else "numbers"
    if not (column.levels and column.levels.counts):  # A stored profile.
        return "numbers" if column.numbers else "labels"
    if shaped := next((content for content in _SHAPES if share_shaped_like(column, content) >= 0.6), None):
        return shaped
    levels = column.levels
    numbers = [name for name in levels.counts if _NUMBER.match(name)]
    # '1', '2', '3', '4+' are labels; a thousand prices and a '?' are numbers with a flaw.
    is_flawed = levels.distinct > FEW_LEVELS and len(numbers) >= 0.9 * len(levels.counts)
    if numbers and (is_flawed or not non_numbers(column)):
        return _content_of_digits(numbers, levels) or ("numbers" if column.numbers else "formatted numbers")
    is_formatted = levels.distinct > FEW_LEVELS and share_matching(_FORMATTED_NUMBER, column) >= 0.1
    readable = (
        len(numbers) + sum(map(bool, map(_FORMATTED_NUMBER.fullmatch, levels.counts))) if is_formatted else 0
    )
    return "formatted numbers" if is_formatted and readable >= 0.9 * len(levels.counts) else "labels"


def _content_of_digits(numbers: list[str], levels: Levels) -> Content | None:
    """What digits are, if they are not amounts."""
    padded = sum(name[0] == "0" and name[1:].isdigit() for name in numbers)
    width = len(numbers[0]) if all(name.isdigit() and len(name) == len(numbers[0]) for name in numbers) else 0
    if is_nearly_unique(levels) and width >= 10:
        return "identifiers"  # Card and account numbers.
    if is_nearly_unique(levels) and levels.total >= 1000 and width != 5:
        return None  # Codes repeat; these are padded amounts, or serials.
    return "labels" if padded and (width or padded >= 0.02 * len(numbers)) else None


def share_shaped_like(column: ColumnProfile, content: Content) -> float:
    """The share of a text column that is shaped like times, identifiers or other values."""
    return share_matching(_SHAPES[content], column)


def share_matching(shape: re.Pattern[str], column: ColumnProfile) -> float:
    """Among the 200 most frequent levels: of them or of their rows, so that a placeholder hardly matters."""
    if not column.levels:
        return 0
    counts, frequent = column.levels.counts, list(filter(str.strip, column.levels.by_frequency[:200]))
    matched = [counts[name] for name in frequent if shape.fullmatch(name)]
    return (
        max(len(matched) / len(frequent), sum(matched) / sum(map(counts.__getitem__, frequent)))
        if matched
        else 0.0
    )


def is_retyped(train: ColumnProfile, test: ColumnProfile, kind: Kind) -> bool:
    if train.type == test.type == "text":
        # Text that changes its look is a change of levels, unless the levels are not what is compared.
        look = content_of(train)
        return bool(kind.stands_for) and look in _SHAPES and share_shaped_like(test, look) < 0.3
    stored_as_numbers = {side.type in ("integer", "float", "boolean") for side in (train, test)}
    if stored_as_numbers == {True, False}:
        return True
    contents = {content_of(train), content_of(test)}
    # One database has a type for UUIDs or JSON where another has only text.
    return len(contents) > 1 and contents != {"other values", "identifiers"}
