"""What sort of thing a column holds. Each kind is one module here, and one entry in `KINDS`."""

from dataclasses import replace

from airflow_drift.core.descriptions import Kind
from airflow_drift.measures.kinds.boolean import BOOLEAN
from airflow_drift.measures.kinds.categorical import CATEGORICAL
from airflow_drift.measures.kinds.contents import has_values, is_nearly_unique, tally_of
from airflow_drift.measures.kinds.duration import DURATION
from airflow_drift.measures.kinds.evidence import Evidence
from airflow_drift.measures.kinds.identifier import IDENTIFIER
from airflow_drift.measures.kinds.numeric import NUMERIC
from airflow_drift.measures.kinds.other import OTHER
from airflow_drift.measures.kinds.text import TEXT
from airflow_drift.measures.kinds.time import TIME
from airflow_drift.measures.kinds.vector import VECTOR
from airflow_drift.profiles.tables import ColumnProfile

KINDS = {
    kind.name: kind
    for kind in (BOOLEAN, TIME, TEXT, IDENTIFIER, VECTOR, DURATION, OTHER, NUMERIC, CATEGORICAL)
}
"""In the order in which they are tried on a column."""


def infer_kind(evidence: Evidence) -> Kind:
    """A declared type beats any guess."""
    sides = [side for side in evidence.sides if has_values(side)] or evidence.sides[:1]
    evidence = replace(evidence, sides=sides)
    return _declared(sides[0]) or next(kind for kind in KINDS.values() if kind.matches(evidence))


def kind_against_baseline(evidence: Evidence, stored: Kind, was_declared: bool) -> Kind:
    """The baseline's kind holds, since today's rows are under suspicion.

    It is found again if the baseline kept the numbers to go by, or no longer bears its own kind out.
    """
    baseline, *today = evidence.sides
    if baseline.numbers or not has_values(baseline):
        return infer_kind(evidence)
    if stored.compared_as or not (today and has_values(today[0])):
        return stored
    is_outdated = was_declared or _declared(today[0]) or _repeat_alike(baseline, today[0])
    return infer_kind(replace(evidence, sides=today)) if is_outdated else stored


def _declared(column: ColumnProfile) -> Kind | None:
    return next((kind for kind in KINDS.values() if kind.is_declared(column)), None)


def _repeat_alike(baseline: ColumnProfile, today: ColumnProfile) -> bool:
    """As after an accepted change from an id in each row to a few levels."""
    before, after = tally_of(baseline), tally_of(today)
    if not (before and after) or baseline.type != today.type or is_nearly_unique(before):
        return False
    return before.distinct / 1.5 <= after.distinct <= before.distinct * 1.5 and not is_nearly_unique(after)
