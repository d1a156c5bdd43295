"""Values that name a row, and say nothing about it."""

import re

from airflow_drift.core.registry import Kind
from airflow_drift.measures.kinds.evidence import Evidence

_EXACT_TYPE = re.compile("(?i)int|decimal|numeric")


def _matches(column: Evidence) -> bool:
    if column.are_codes or (column.content == "numbers" and not column.is_target):
        return _are_serials(column)
    return column.content == "identifiers" or column.has_unique_labels


def _are_serials(column: Evidence) -> bool:
    ranges, sides = column.ranges, column.numbers
    if not ranges or len(ranges) < len(sides):
        return False
    if not all(side.all_distinct for side in sides):
        # Past 2**53, a float makes neighbouring ids equal.
        return column.is_named_like_an_id and min(high for _, high in ranges) > 2**53
    # Wide integers and decimals arrive as floats, though they are not measurements by type.
    is_whole = all(side.type != "float" or _EXACT_TYPE.search(side.type_name) for side in column.sides)
    counts = [side.bins.total for side in sides]
    each_dense = all(high - low < 1.5 * count for (low, high), count in zip(ranges, counts, strict=True))
    # A random split leaves gaps on each side that the other fills.
    jointly_dense = max(high for _, high in ranges) - min(low for low, _ in ranges) < 1.5 * sum(counts)
    return column.is_named_like_an_id or (is_whole and (each_dense or jointly_dense))


IDENTIFIER = Kind(name="identifier", matches=_matches, rank=40)
