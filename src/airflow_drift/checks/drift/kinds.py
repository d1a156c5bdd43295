"""What a column is, from its database type and its values."""

import re
from typing import Literal, TypeAlias

from airflow_drift.findings import FeatureKind
from airflow_drift.stats.ordered import finite
from airflow_drift.stats.profile import ColumnProfile, Levels, Numbers, level_name

Content: TypeAlias = Literal["numbers", "formatted numbers", "labels", "times", "identifiers", "other values"]
"""What one side holds, however it is stored."""

COMPARED_KINDS: frozenset[FeatureKind] = frozenset({"numeric", "categorical", "boolean"})

_FEW_LEVELS = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key|pk)$|^id[\W_]|^(index|rowid|unnamed: 0)$)|[a-z]I[dD]$")
_TIME_NAME = re.compile(
    r"(?i:(^|[\W_])(at|ts|time|timestamp|date|datetime|day|dt|epoch)([\W_]|$))|[a-z](At|Date|Time)$"
)
_ZERO_PADDED = re.compile(r"0[0-9]+")
_SHAPES: dict[Content, re.Pattern[str]] = {
    "times": re.compile(
        r"((19|20)\d\d[-/](0?[1-9]|1[0-2])([-/]\d\d?)?|\d\d?/\d\d?/(\d\d){1,2}"
        r"|\d\d?[.-]\d\d?[.-]\d{4})([T ]\d.*)?|\d\d:\d\d:\d\d.*"
    ),
    "identifiers": re.compile(r"(?i)\{?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12,}\}?|[^@\s]+@[^@\s]+\.\w+"),
    "other values": re.compile(r'(?s)\{\s*(".*)?\}|\[\s*(["{\[].*|[-\d.,\s]*)\]'),
}
_FORMATTED_NUMBER = re.compile(r"(?=.*[,$€£¥%])[-+ ]*[$€£¥]?[- ]*\d[\d.,' ]*[$€£¥%]?")


def has_values(column: ColumnProfile) -> bool:
    return column.rows > column.missing + column.blank


def non_numbers(column: ColumnProfile) -> int:
    """How many values are neither missing nor readable as a number."""
    return column.rows - column.missing - column.blank - (column.numbers.bins.total if column.numbers else 0)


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


def content_of(column: ColumnProfile) -> Content:
    if column.type != "text":
        return "times" if column.type == "time" else "other values" if column.type == "other" else "numbers"
    levels = column.levels
    if levels is None:  # A stored profile.
        return "numbers" if column.numbers else "labels"
    if column.numbers and not any(map(_ZERO_PADDED.fullmatch, levels.counts)):
        # '1', '2', '3', '4+' are labels; a thousand prices and a '?' are numbers with a flaw.
        if not non_numbers(column) or levels.distinct > _FEW_LEVELS:
            return "numbers"
        return "labels"
    for content, shape in _SHAPES.items():
        if _share_matching(shape, column) >= 0.9:
            return content
    if levels.distinct > _FEW_LEVELS and _share_matching(_FORMATTED_NUMBER, column) >= 0.5:
        return "formatted numbers"
    return "labels"


def _share_matching(shape: re.Pattern[str], column: ColumnProfile) -> float:
    """Among the rows with the most frequent levels, blanks aside."""
    assert column.levels is not None
    frequent = sorted(column.levels.counts.items(), key=lambda item: (-item[1], item[0]))[:200]
    rows = sum(count for _, count in frequent) - column.blank
    return sum(count for name, count in frequent if shape.fullmatch(name)) / max(rows, 1)


def infer_kind(name: str, sides: list[ColumnProfile], is_target: bool) -> FeatureKind:
    """The kind that fits every side given; the first decides where they disagree."""
    sides = [side for side in sides if has_values(side)] or sides[:1]
    contents = [content_of(side) for side in sides]
    numbers = [side.numbers for side in sides if side.numbers]
    levels = [side.levels for side in sides if side.levels]
    if contents[0] == "numbers" and not _are_labels(sides, contents):
        if all(_is_zero_or_one(side) for side in numbers) and any(side.bins.total for side in numbers):
            return "boolean"
        if not is_target and _are_epochs(name, numbers):
            return "time"
        is_whole = all(side.type != "float" for side in sides)
        return "identifier" if not is_target and _are_serials(name, numbers, is_whole) else "numeric"
    by_content: dict[Content, FeatureKind] = {
        "times": "time",
        "identifiers": "identifier",
        "other values": "other",
        "formatted numbers": "numeric",
    }
    if contents[0] in by_content:
        return by_content[contents[0]]
    if len(numbers) == len(sides) and not any(map(non_numbers, sides)):  # Zero-padded codes.
        return "identifier" if _are_serials(name, numbers, True) else "categorical"
    return "categorical" if is_target else _kind_of_labels(name, levels)


def _are_labels(sides: list[ColumnProfile], contents: list[Content]) -> bool:
    """Whether text that looks like numbers on the first side is shown to be codes by the second."""
    first, last = sides[0], sides[-1]
    if first.levels is None or last.type != "text" or contents[-1] != "labels":
        return False
    return first.levels.distinct <= _FEW_LEVELS or not non_numbers(last)


def _is_zero_or_one(numbers: Numbers) -> bool:
    bins = numbers.bins
    return not numbers.origin and len(bins.counts) <= 2 and bins.is_exact and set(bins.low) <= {0, 1}


def _ranges(sides: list[Numbers]) -> list[tuple[int, int]]:
    spans = [(finite(side.bins), side.origin) for side in sides]
    return [(int(bins.low[0]) + origin, int(bins.high[-1]) + origin) for bins, origin in spans if bins.total]


def _are_serials(name: str, sides: list[Numbers], is_whole: bool) -> bool:
    ranges = _ranges(sides)
    if not ranges or len(ranges) < len(sides) or not all(side.all_distinct for side in sides):
        return False
    if _ID_NAME.search(name):
        return True
    counts = [side.bins.total for side in sides]
    each_dense = all(high - low < 1.5 * count for (low, high), count in zip(ranges, counts, strict=True))
    # A random split leaves gaps on each side that the other fills.
    jointly_dense = max(high for _, high in ranges) - min(low for low, _ in ranges) < 1.5 * sum(counts)
    return is_whole and (each_dense or jointly_dense)


def _are_epochs(name: str, sides: list[Numbers]) -> bool:
    """Named like a time, and all in 2001 to 2049 as yyyymmdd or as an epoch in s, ms, us or ns."""
    if not _TIME_NAME.search(name) or not (ranges := _ranges(sides)):
        return False
    low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
    eras = [(20010101, 20491231), *((10**9 * unit, 25 * 10**8 * unit) for unit in (1, 10**3, 10**6, 10**9))]
    return any(first <= low and high <= last for first, last in eras)


def _kind_of_labels(name: str, sides: list[Levels]) -> FeatureKind:
    if not sides or not sides[0].counts:
        return "categorical"
    words = sum(label.count(" ") + 1 for label in sides[0].counts) / len(sides[0].counts)
    unique = [side.distinct >= 0.9 * side.total for side in sides]
    if all(unique) or (any(unique) and _ID_NAME.search(name)):
        return "text" if words >= 2 else "identifier"
    is_prose = words >= 5 and sides[0].distinct > _FEW_LEVELS and sides[0].singletons > sides[0].distinct / 2
    return "text" if is_prose else "categorical"
