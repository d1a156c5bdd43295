"""What sort of thing a column holds. Each kind is one module here, which the registry finds."""

from airflow_drift.core.registry import Kind, kinds
from airflow_drift.measures.kinds.contents import has_values
from airflow_drift.measures.kinds.evidence import Evidence
from airflow_drift.profiles.tables import ColumnProfile


def infer_kind(name: str, sides: list[ColumnProfile], is_target: bool) -> Kind:
    evidence = Evidence(name, [side for side in sides if has_values(side)] or sides[:1], is_target)
    return next(kind for kind in kinds().values() if kind.matches(evidence))


def kind_against_baseline(name: str, stored: Kind, sides: list[ColumnProfile], is_target: bool) -> Kind:
    """A baseline keeps its numbers, but too little of its text to say again what that was."""
    baseline, *today = sides
    if baseline.numbers or not has_values(baseline):
        return infer_kind(name, sides, is_target)
    if stored.compared_as or not (today and has_values(today[0])):
        return stored
    numbers = today[0].numbers
    has_changed = today[0].type == baseline.type and (
        baseline.type == "text" or not (numbers and numbers.all_distinct)
    )
    return infer_kind(name, today, is_target) if has_changed else stored
