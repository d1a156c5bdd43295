"""Which blocks only restate another on the same column."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from airflow_drift.core.findings import BROKEN_PERIOD, CREEP, Finding, subjects_of
from airflow_drift.core.registry import Measure


def mere_effects(
    findings: Sequence[Finding], measures: Mapping[str, Measure], is_excused: Callable[[Finding], bool]
) -> Iterator[int]:
    """Where the findings are that are not to gate. A broken column drags its pairs along.

    A finding that has no such cause is in turn one for the measures of a later rank. A limit that the user
    wrote always gates. `is_excused` says that the policy will let a block through.
    """
    causes = [
        each for each in findings if _is_a_cause(each) and not _may_follow(each, measures[each.measure])
    ]
    followers = [at for at, each in enumerate(findings) if _may_follow(each, measures[each.measure])]
    ranked = sorted(followers, key=lambda at: measures[findings[at].measure].rank)
    for at in (at for at in ranked if findings[at].is_flagged):
        finding, measure = findings[at], measures[findings[at].measure]
        has_cause = any(_explains(each, finding, measure, is_excused) for each in causes)
        if has_cause != measure.needs_cause:
            yield at
        elif _is_a_cause(finding) and (measure.needs_cause or finding.other_feature is None):
            causes.append(finding)


def _may_follow(finding: Finding, measure: Measure) -> bool:
    is_derived = measure.is_joint or measure.needs_cause or finding.measure in (BROKEN_PERIOD, CREEP)
    return is_derived and finding.limit_origin != "policy"


def _is_a_cause(finding: Finding) -> bool:
    return finding.status == "block" and not finding.segment_column


def _explains(
    cause: Finding, finding: Finding, measure: Measure, is_excused: Callable[[Finding], bool]
) -> bool:
    if measure.draws_on_all:  # Or one waived column would let any fault in the labels through.
        return cause.feature not in (None, finding.feature) and not is_excused(cause)
    is_same_fault = finding.measure not in (BROKEN_PERIOD, CREEP) or finding.reason in (
        cause.measure,
        cause.reason,
    )
    return (
        is_same_fault and cause.measure != finding.measure and bool(subjects_of(cause) & subjects_of(finding))
    )
