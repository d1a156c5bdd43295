"""Findings in words: one line for each feature that needs attention, and what the effects mean."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from airflow_drift.checks import wording
from airflow_drift.findings import WARNING_STATUSES, Finding, Status
from airflow_drift.measures import MEASURES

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


def explain(findings: Iterable[Finding]) -> list[Explanation]:
    """Blocks first."""
    groups: dict[tuple[str | None, str], list[Finding]] = defaultdict(list)
    is_model = False
    for finding in findings:
        is_model |= finding.measure == "baseline" or (
            finding.measure == "missing" and finding.feature_kind is None
        )
        if finding.status == "block" or finding.status in WARNING_STATUSES:
            groups[finding.feature, finding.measure if finding.feature is None else ""].append(finding)
    explanations = [_explain(feature, group, is_model) for (feature, _), group in groups.items()]
    return sorted(explanations, key=lambda explanation: explanation.status != "block")


def _explain(feature: str | None, group: list[Finding], is_model: bool) -> Explanation:
    blocking = [finding for finding in group if finding.status == "block"]
    worst = blocking or [finding for finding in group if finding.status == "waived"] or group
    places: dict[tuple[str | None, str | None], list[Finding]] = defaultdict(list)
    for finding in sorted(worst, key=_telling_rank):
        places[finding.segment_column, finding.segment_value].append(finding)
    shown = [(None, None)] if (None, None) in places else list(places)[:3]
    text = "; ".join(_describe(places[place]) for place in shown)
    if others := len(places) - len(shown):
        text += f"; also in {wording.plural(others, 'segment')}"
    lead = places[shown[0]]
    advice = next((finding.advice for finding in lead if finding.advice), None)
    if advice is None and blocking and feature is not None and not is_model:
        advice = (
            _TARGET_ADVICE if any(finding.measure == "odds_ratio" for finding in lead) else _GENERAL_ADVICE
        )
    accept = (_accept_model if is_model else _accept_drift)(blocking) if blocking else None
    return Explanation(feature, worst[0].status, text, advice, accept)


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
    value, limit_text = wording.change(finding.gated_value, limit).split(" -> ")
    if finding.gated_value and finding.value == -finding.gated_value:
        value = f"-{value}"
    doubt = ", but it may be noise" if finding.status == "inconclusive" else ""
    return f"{name} {value}{scale}, limit {limit_text}{doubt}"


def _accept_drift(blocking: list[Finding]) -> str | None:
    first = blocking[0]
    if first.measure == "rows":
        if first.segment_column is not None:
            return "thresholds: {rows: {block: off}}"
        return f"min_rows: {first.size:.0f}" if first.size else None
    if first.measure not in MEASURES:
        return None
    if any(finding.measure == "schema" for finding in blocking):
        return f"ignore: [{_yaml_name(first.feature or '')}]"
    by_measure: dict[str, list[Finding]] = defaultdict(list)
    for finding in blocking:
        by_measure[finding.measure].append(finding)
    limits = ", ".join(f"{name}: {{block: {_limit_past(group)}}}" for name, group in by_measure.items())
    return (
        f"thresholds: {{{limits}}}"
        if first.feature is None
        else f"features: {{{_yaml_name(first.feature)}: {{{limits}}}}}"
    )


def _limit_past(findings: list[Finding]) -> str:
    """A round limit a little beyond all of them, or `off` if none fits."""
    measure = MEASURES[findings[0].measure]
    sizes = [finding.size for finding in findings if finding.size is not None]
    if len(sizes) < len(findings):
        return "off"
    limit = _round_past(min(sizes), -1) if measure.direction == "below" else _round_past(max(sizes), 1)
    return "off" if limit < 0 or limit > (measure.largest or math.inf) else f"{limit:g}"


def _round_past(value: float, sign: int) -> float:
    step = 10.0 ** (math.floor(math.log10(abs(value))) - 1) if value else 0.01
    return round((round(value / step) + sign) * step, 15)


def _accept_model(blocking: list[Finding]) -> str | None:
    first = blocking[0]
    if first.measure == "baseline":
        return "model: {baseline: off}"
    if first.measure == "fit":
        bias, variance = (max(_round_past(size or 0, 1), 0.01) for size in (first.train_value, first.size))
        limits = [
            f"{name}: {at:g}"
            for name, at in (("bias", bias), ("variance", variance))
            if name in (first.reason or "")
        ]
        return f"model: {{fit: {{{', '.join(limits)}}}}}"
    if first.measure.endswith("_vs_champion") and first.value is not None:
        return f"model: {{champion_margin: {_round_past(abs(first.value), 1):g}}}"
    return _accept_drift(blocking) if first.measure == "rows" else None


def _yaml_name(name: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in {
        "null",
        "no",
        "yes",
        "on",
        "off",
        "true",
        "false",
    }
    return name if is_plain else json.dumps(name, ensure_ascii=False)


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
        meanings["small"] += f" But see the findings on {wording.listing(others)}."
    return [
        f"{size.capitalize()} effects ({len(features):,}): {wording.listing(features, 8)}. {meaning}"
        for size, meaning in meanings.items()
        if (features := by_size[size])
    ]
