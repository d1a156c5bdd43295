"""Sentences that are mostly distinct."""

from airflow_drift.core.descriptions import Kind
from airflow_drift.measures.kinds.contents import FEW_LEVELS, is_nearly_unique
from airflow_drift.measures.kinds.evidence import Evidence

_UNSPACED = "\u0e00"
"""From Thai on, scripts may put no spaces between words."""


def _matches(column: Evidence) -> bool:
    if not (levels := column.labels):
        return False
    words = sum(map(_words_in, levels.counts)) / len(levels.counts)
    is_prose = words >= 5 and levels.distinct > FEW_LEVELS and levels.singletons > levels.distinct / 2
    return words >= 2 if is_nearly_unique(levels) else is_prose


def _words_in(label: str) -> float:
    return max(label.count(" ") + 1, len(label) / 3 if label[len(label) // 2 :] >= _UNSPACED else 0)


TEXT = Kind(
    name="text",
    matches=_matches,
    derived={"length": "numeric", "characters": "categorical", "word": "categorical"},
    is_input=True,
)
