"""Values that name a row, or whom or what it is about, and say nothing more."""

import re

import numpy as np

from airflow_drift.core.descriptions import Kind
from airflow_drift.measures.kinds.contents import FEW_LEVELS, is_nearly_unique, levels_of
from airflow_drift.measures.kinds.counters import goes_on, is_dealt_out, span
from airflow_drift.measures.kinds.evidence import Evidence
from airflow_drift.stats.distributions import Levels, Numbers

_EXACT_TYPE = re.compile("(?i)int|decimal|numeric")
_FEW_SUBJECTS = 8
"""So few accounts or clients are the same ones each time, like levels."""


def _matches(column: Evidence) -> bool:
    numbers, hint = column.whole_numbers, column.hint
    is_shaped = column.content == "identifiers" and not column.is_target
    if not (numbers or is_shaped or column.labels):
        return False
    if column.is_unique or hint.is_of_a_load:
        return True
    if numbers and (numbers.all_distinct or abs(numbers.mean + numbers.origin) > 2**53) and hint.may_be_an_id:
        return True  # Past 2**53, a float makes neighbouring ids equal.
    levels = column.first.levels or levels_of(column.first, "categorical")
    if hint.is_of_a_subject and levels.distinct > _FEW_SUBJECTS:
        return True
    if numbers and not hint.is_an_id:
        return _is_a_counter(column, numbers)
    if hint.is_of_a_catalogue and levels.total > FEW_LEVELS:
        return levels.distinct >= 0.99 * levels.total
    if is_nearly_unique(levels):
        return True
    if levels.distinct <= FEW_LEVELS or not (is_shaped or hint.may_be_an_id):
        return False
    are_countless = bool(numbers and not numbers.bins.is_exact and not column.first.levels)
    return not hint.may_be_an_id or are_countless or _come_in_groups(levels)


def _come_in_groups(levels: Levels) -> bool:
    """Whether each value has too few rows to learn from, or as many as the others by design."""
    counts = np.array(list(levels.counts.values()) or [1])
    return levels.total <= 3 * levels.distinct or bool(np.mean(counts == np.median(counts)) >= 0.9)


def _is_a_counter(column: Evidence, numbers: Numbers) -> bool:
    # Wide integers and decimals arrive as floats, though they are not measurements by type.
    if column.first.type == "float" and not _EXACT_TYPE.search(column.first.type_name):
        return False
    if column.hint.is_an_amount or column.hint.is_a_code:
        return numbers.all_distinct and span(numbers) < 1.5 * numbers.bins.total
    later = column.later_numbers
    # Where the gaps are wide, one side alone looks like random draws.
    return is_dealt_out(numbers) or bool(
        later and (numbers.all_distinct or later.all_distinct) and goes_on(numbers, later)
    )


IDENTIFIER = Kind(
    name="identifier",
    matches=_matches,
    needs_levels=True,
    derived={"length": "numeric", "characters": "categorical"},
)
