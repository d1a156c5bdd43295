"""Findings in words: one line for each feature that needs attention, and what the effects mean."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from airflow_drift.core import formatting
from airflow_drift.core.findings import WARNING_STATUSES, Finding, Status
from airflow_drift.report.suggestions import accept_drift, accept_model

_TELLING_FIRST = (
    "schema",
    "missing",
    "constant",
    "out_of_range",
    "infinite",
    "unseen",
    "cohens_d",
    "cliffs_delta",
    "ks",
)
"""The more particular a measure, the better its message explains the others."""
_RESTATED_BY = {
    "total_variation": {"unseen", "constant"},
    "odds_ratio": {"unseen", "constant", "total_variation"},
    "infinite": {"out_of_range"},
    "train_out_of_range": {"out_of_range", "constant", "ks"},
    **{measure: {"constant"} for measure in ("cohens_d", "cliffs_delta", "ks")},
}
_GENERAL_ADVICE = (
    "If the source is right, re-split at random or stratify, reweight train, or add recent rows to it."
)
_TARGET_ADVICE = "If the source is right, stratify the split on it, or rebalance or reweight the classes."


@dataclass(frozen=True)
class Explanation:
    feature: str | None
    """None for the whole table."""
    status: Status
    text: str
    """What moved, then the values and their limits."""
    advice: str | None
    accept: str | None
    """The policy line under which it would not block."""
    findings: list[Finding]
    """Those that warn or block."""


def explain(findings: Iterable[Finding]) -> list[Explanation]:
    """Blocks first."""
    related: dict[tuple[str | None, str], list[Finding]] = defaultdict(list)
    flagged: dict[tuple[str | None, str], list[Finding]] = defaultdict(list)
    is_model = False
    for finding in findings:
        # Every model check counts missing values, and only a drift check gives its columns a kind.
        is_model |= finding.measure == "missing" and finding.feature_kind is None
        subject = finding.feature, finding.measure if finding.feature is None else ""
        related[subject].append(finding)
        if finding.other_feature is not None:
            related[finding.other_feature, ""].append(finding)
        if finding.status == "block" or finding.status in WARNING_STATUSES:
            flagged[subject].append(finding)
    explanations = [_explain(group, related[subject], is_model) for subject, group in flagged.items()]
    return sorted(explanations, key=lambda explanation: explanation.status != "block")


def _explain(group: list[Finding], related: list[Finding], is_model: bool) -> Explanation:
    feature = group[0].feature
    blocking = [finding for finding in group if finding.status == "block"]
    worst = blocking or [finding for finding in group if finding.status == "waived"] or group
    places: dict[tuple[str | None, str | None], list[Finding]] = defaultdict(list)
    for finding in sorted(worst, key=_telling_rank):
        places[finding.segment_column, finding.segment_value].append(finding)
    shown = [(None, None)] if (None, None) in places else list(places)[:3]
    text = "; ".join(_describe(places[place]) for place in shown)
    if others := len(places) - len(shown):
        text += f"; also in {formatting.plural(others, 'segment')}"
    lead = places[shown[0]]
    advice = next((finding.advice for finding in lead if finding.advice), None)
    if advice is None and blocking and feature is not None and not is_model:
        advice = (
            _TARGET_ADVICE if any(finding.measure == "odds_ratio" for finding in lead) else _GENERAL_ADVICE
        )
    accept = None
    if blocking:
        accept = accept_model(blocking) if is_model else accept_drift(blocking, related)
    return Explanation(feature, worst[0].status, text, advice, accept, group)


def _telling_rank(finding: Finding) -> int:
    return _TELLING_FIRST.index(finding.measure) if finding.measure in _TELLING_FIRST else len(_TELLING_FIRST)


def _describe(findings: list[Finding]) -> str:
    measures = {finding.measure for finding in findings}
    telling = [finding for finding in findings if not _RESTATED_BY.get(finding.measure, set()) & measures]
    text = ", ".join(dict.fromkeys(finding.message for finding in telling if finding.message))
    if limits := "; ".join(filter(None, map(_against_limit, findings))):
        text = f"{text} ({limits})".lstrip()
    first = findings[0]
    if first.segment_column is None:
        return text
    value = "NULL" if first.segment_value is None else repr(first.segment_value)
    return f"where {first.segment_column} is {value}: {text}"


def _against_limit(finding: Finding) -> str | None:
    limit = finding.warn_at if finding.status == "warn" else finding.block_at
    if limit is None or finding.gated_value is None or finding.measure in ("schema", "constant", "baseline"):
        return None
    if (
        (finding.gated_value > limit)
        if finding.direction == "below"
        else (round(finding.gated_value, 12) < limit)
    ):
        return None  # The fact decided, and not its size.
    name = finding.reason if finding.measure == "fit" else finding.measure
    scale = " as Cohen's h" if name == "missing" and finding.gated_value != finding.size else ""
    value, limit_text = formatting.change(finding.gated_value, limit).split(" -> ")
    if finding.gated_value and finding.value == -finding.gated_value:
        value = f"-{value}"
    doubt = ", but it may be noise" if finding.status == "inconclusive" else ""
    return f"{name} {value}{scale}, limit {limit_text}{doubt}"


def summarise_effects(findings: Sequence[Finding]) -> list[str]:
    """The primary effects by size, with what each means for the model and what to do."""
    by_size: dict[str, list[str]] = defaultdict(list)
    flagged = {f.feature for f in findings if f.status == "block" or f.status in WARNING_STATUSES}
    for finding in findings:
        if finding.is_primary and finding.segment_column is None and finding.magnitude:
            is_small = finding.magnitude == "negligible" or finding.reason == "barely_moved"
            by_size["small" if is_small else finding.magnitude].append(finding.feature or "")
    meanings = {
        "large": "The model would be judged on other data than it learnt from. "
        "Fix the source if it is at fault; otherwise re-split, stratify, rebalance or reweight.",
        "medium": "Test scores may be somewhat off where the model leans on these. "
        "Watch their trend, and stratify or reweight if it lasts.",
        "small": "A shift of this size seldom matters to a model, and needs no action.",
    }
    if others := [feature for feature in by_size["small"] if feature in flagged]:
        meanings["small"] += f" But see the findings on {formatting.listing(others)}."
    return [
        f"{size.capitalize()} effects ({len(features):,}): {formatting.listing(features, 8)}. {meaning}"
        for size, meaning in meanings.items()
        if (features := by_size[size])
    ]
