"""Which blocks are causes, and which only follow from another."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from airflow_drift.core.findings import Finding
from airflow_drift.core.registry import Measure


def mere_effects(
    findings: Sequence[Finding], measures: Mapping[str, Measure], is_excused: Callable[[Finding], bool]
) -> Iterator[int]:
    """Where the findings are that are not to gate. A broken column drags others along, such as its pairs.

    A finding that yields, but is not explained, is in turn a cause for the measures of a later rank.
    `is_excused` says that the policy will let a block through.
    """
    places: dict[str, list[int]] = {}
    causes = []
    for index, finding in enumerate(findings):
        if measures[finding.measure].yields_to or measures[finding.measure].needs_cause:
            places.setdefault(finding.measure, []).append(index)
        elif _blocks_a_column(finding):
            causes.append(finding)

    for measure in sorted(map(measures.__getitem__, places), key=lambda each: (each.rank, each.name)):
        relevant = [each for each in causes if _may_explain(each, measure, is_excused)]
        blocked = {each.feature for each in relevant}
        for index in places[measure.name]:
            finding = findings[index]
            if _has_cause(finding, measure, blocked) != measure.needs_cause:
                yield index
            elif _blocks_a_column(finding) and (measure.needs_cause or finding.other_feature is None):
                causes.append(finding)


def _blocks_a_column(finding: Finding) -> bool:
    return finding.status == "block" and finding.feature is not None and not finding.segment_column


def _may_explain(cause: Finding, measure: Measure, is_excused: Callable[[Finding], bool]) -> bool:
    # Or one waived column would let any fault in the labels through.
    if measure.draws_on_all and is_excused(cause):
        return False
    return measure.needs_cause or measure.yields_to == "any" or cause.measure in measure.yields_to


def _has_cause(finding: Finding, measure: Measure, blocked: set[str | None]) -> bool:
    if finding.feature is None or measure.draws_on_all:
        return bool(blocked - {finding.feature})
    return finding.feature in blocked or finding.other_feature in blocked
