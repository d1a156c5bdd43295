"""Sentences that are mostly distinct."""

from airflow_drift.core.registry import Kind
from airflow_drift.measures.kinds.contents import FEW_LEVELS
from airflow_drift.measures.kinds.evidence import Evidence


def _matches(column: Evidence) -> bool:
    if not column.labels:
        return False
    first = column.labels[0]
    words = sum(label.count(" ") + 1 for label in first.counts) / len(first.counts)
    is_prose = words >= 5 and first.distinct > FEW_LEVELS and first.singletons > first.distinct / 2
    return words >= 2 if column.has_unique_labels else is_prose


TEXT = Kind(name="text", matches=_matches, rank=30)
