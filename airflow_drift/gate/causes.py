"""Which blocks only restate another on the same column."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from airflow_drift.core.descriptions import Measure
from airflow_drift.core.findings import BROKEN_PERIOD, CREEP, Finding, Subject, cause_of, subjects_of


def mere_effects(
    findings: Sequence[Finding], measures: Mapping[str, Measure], is_excused: Callable[[Finding], bool]
) -> Iterator[int]:
    """Where the findings are that are not to gate. A broken column drags its pairs along.

    A finding that has no such cause is in turn one for the measures of a later rank. A limit that the user
    wrote always gates. `is_excused` says that the policy will let a block through.
    """
    causes: dict[Subject, list[Finding]] = defaultdict(list)
    ranks = [
        measures[each.measure].rank if _may_follow(each, measures[each.measure]) else -1 for each in findings
    ]
    for at in sorted(range(len(findings)), key=ranks.__getitem__):
        finding, measure = findings[at], measures[findings[at].measure]
        needs_cause = measure.role == "explains"
        if ranks[at] >= 0 and _has_cause(finding, measure, causes, is_excused) != needs_cause:
            yield at
        elif (
            finding.status == "block"
            and not finding.segment_column
            and not (ranks[at] >= 0 and measure.is_joint and finding.other_feature)
        ):
            for subject in subjects_of(finding):
                causes[subject].append(finding)


def _may_follow(finding: Finding, measure: Measure) -> bool:
    is_derived = measure.is_joint or measure.role == "explains" or finding.measure in (BROKEN_PERIOD, CREEP)
    return is_derived and finding.limit_origin != "policy"


def _has_cause(
    finding: Finding,
    measure: Measure,
    causes: Mapping[Subject, list[Finding]],
    is_excused: Callable[[Finding], bool],
) -> bool:
    if measure.role == "labels":
        # One that is excused does not count, or it would let any fault in the labels by.
        others = (
            each
            for (name, _), found in causes.items()
            if name not in (None, finding.feature)
            for each in found
        )
        return not all(map(is_excused, others))
    own = [
        each
        for subject in subjects_of(finding)
        for each in causes.get(subject, ())
        if each.measure != finding.measure
    ]
    return any(
        finding.measure not in (BROKEN_PERIOD, CREEP) or cause_of(each) == finding.reason for each in own
    )
