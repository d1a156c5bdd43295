"""What a column is, from its name, its database type and its values."""

import re

from airflow_drift.checks.drift.contents import (
    FEW_LEVELS,
    Content,
    content_of,
    has_values,
    is_nearly_unique,
    non_numbers,
)
from airflow_drift.core.findings import FeatureKind
from airflow_drift.profiles.tables import ColumnProfile
from airflow_drift.stats.distributions import Levels, Numbers
from airflow_drift.stats.ordered import finite

COMPARED_KINDS: frozenset[FeatureKind] = frozenset({"numeric", "categorical", "boolean"})

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|pk)$|^id[\W_]|^(index|unnamed: 0)$|[\W_](no|nr|number)$"
    r"|(account|client|cust|customer|event|invoice|item|member|order|product|row|session|transaction|user)id$)"
    r"|[a-z](Id|ID|No|Number)$"
)
_TIME_NAME = re.compile(
    r"(?i:(^|[\W_])(at|ts|time|timestamp|date|datetime|day|dt|epoch)([\W_]|$))|[a-z](At|Date|Time)$"
)
_EXACT_TYPE = re.compile("(?i)int|decimal|numeric")
_KIND_OF_CONTENT: dict[Content, FeatureKind] = {
    "times": "time",
    "identifiers": "identifier",
    "other values": "other",
    "formatted numbers": "numeric",
}


def kind_against_baseline(
    name: str, stored: FeatureKind, sides: list[ColumnProfile], is_target: bool
) -> FeatureKind:
    """A baseline keeps its numbers, but too little of its text to say again what that was."""
    baseline, *today = sides
    if baseline.numbers or not has_values(baseline):
        return infer_kind(name, sides, is_target)
    if stored in COMPARED_KINDS or not (today and has_values(today[0])):
        return stored
    numbers = today[0].numbers
    has_changed = today[0].type == baseline.type and (
        baseline.type == "text" or not (numbers and numbers.all_distinct)
    )
    return infer_kind(name, today, is_target) if has_changed else stored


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
        # Wide integers and decimals arrive as floats, though they are not measurements by type.
        is_whole = all(side.type != "float" or _EXACT_TYPE.search(side.type_name) for side in sides)
        return "identifier" if not is_target and _are_serials(name, numbers, is_whole) else "numeric"
    if contents[0] in _KIND_OF_CONTENT:
        return _KIND_OF_CONTENT[contents[0]]
    if len(numbers) == len(sides) and not any(map(non_numbers, sides)):  # Zero-padded codes.
        return "identifier" if _are_serials(name, numbers, True) else "categorical"
    return "categorical" if is_target else _kind_of_labels(name, levels)


def _are_labels(sides: list[ColumnProfile], contents: list[Content]) -> bool:
    """Whether text that looks like numbers on the first side is shown to be codes by the second."""
    first, last = sides[0], sides[-1]
    if first.type != "text" or last.type != "text" or contents[-1] != "labels":
        return False
    return first.distinct <= FEW_LEVELS or not non_numbers(last)


def _is_zero_or_one(numbers: Numbers) -> bool:
    bins = numbers.bins
    return not numbers.origin and len(bins.counts) <= 2 and bins.is_exact and set(bins.low) <= {0, 1}


def _ranges(sides: list[Numbers]) -> list[tuple[int, int]]:
    spans = [(finite(side.bins), side.origin) for side in sides]
    return [(int(bins.low[0]) + origin, int(bins.high[-1]) + origin) for bins, origin in spans if bins.total]


def _are_serials(name: str, sides: list[Numbers], is_whole: bool) -> bool:
    ranges = _ranges(sides)
    if not ranges or len(ranges) < len(sides):
        return False
    if not all(side.all_distinct for side in sides):
        # Past 2**53, a float makes neighbouring ids equal.
        return bool(_ID_NAME.search(name)) and min(high for _, high in ranges) > 2**53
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
    unique = [is_nearly_unique(side) for side in sides]
    if all(unique) or (any(unique) and _ID_NAME.search(name)):
        return "text" if words >= 2 else "identifier"
    is_prose = words >= 5 and sides[0].distinct > FEW_LEVELS and sides[0].singletons > sides[0].distinct / 2
    return "text" if is_prose else "categorical"
