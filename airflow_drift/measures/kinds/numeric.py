"""Numbers, and text that holds them."""

import re

from airflow_drift.core.descriptions import Kind
from airflow_drift.measures.kinds.contents import FEW_LEVELS
from airflow_drift.measures.kinds.counters import span
from airflow_drift.measures.kinds.evidence import Evidence

_VERSION = re.compile(r"\d{1,3}\.(\d{1,2})")


def _matches(column: Evidence) -> bool:
    return column.content in ("numbers", "formatted numbers") and not _are_codes(column)


def _are_codes(column: Evidence) -> bool:
    """Digits whose size means nothing, as in a `plan_id` or a postcode."""
    numbers, levels = column.whole_numbers, column.first.levels
    if not numbers:
        return _are_versions(column)
    if column.hint.is_an_id or column.first.type != "text" or not (levels and levels.counts):
        return column.hint.is_an_id
    if column.hint.is_a_code or column.hint.is_an_amount:
        return column.hint.is_a_code
    # Amounts vary in width, or are round, or seldom repeat. Years are a dense run of four digits.
    widths = {len(name) for name in levels.counts if name.isdigit()}
    are_round = sum(name.endswith("0") for name in levels.counts) > len(levels.counts) / 2
    repeat = FEW_LEVELS < levels.distinct < levels.total / 2
    is_wide = (widths == {4} and span(numbers) > 5 * levels.distinct) or (
        len(widths) == 1 and min(widths) > 4
    )
    return is_wide and repeat and not are_round


def _are_versions(column: Evidence) -> bool:
    """A few texts such as "7.4" and "7.10". Prices have two decimals throughout."""
    levels = column.first.levels
    if column.first.type != "text" or column.hint.is_an_amount or not (levels and levels.counts):
        return False
    found = [_VERSION.fullmatch(name) for name in levels.counts]
    is_few = levels.distinct <= min(FEW_LEVELS, levels.total / 10)
    return all(found) and (
        column.hint.is_a_code or (is_few and any(len(each[1]) == 1 for each in found if each))
    )


NUMERIC = Kind(name="numeric", matches=_matches, compared_as="numeric")
