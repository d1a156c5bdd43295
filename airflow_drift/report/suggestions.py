"""The policy line under which a feature's findings would not block."""

import json
import math
import re

from airflow_drift.core.findings import Finding
from airflow_drift.policy.measures import MEASURES, MODEL_METRICS, SHARE_METRICS


def accept_drift(blocking: list[Finding], related: list[Finding]) -> str | None:
    """`related` are all the findings on that feature: a limit in the policy is firm for each of them."""
    first = blocking[0]
    if first.measure == "rows":
        if first.segment_column is not None:
            return "thresholds: {rows: {block: off}}"
        return f"min_rows: {first.size:.0f}" if first.size else None
    if first.measure not in MEASURES:
        return None
    if any(finding.measure == "schema" for finding in blocking):
        return f"ignore: [{_yaml_name(first.feature or '')}]"
    # A correlation that is only `info` because the feature blocks would block once it no longer does.
    most = MEASURES["correlation_shift"].block or 0
    hidden = [f for f in related if f.measure == "correlation_shift" and (f.size or 0) >= most]
    by_measure = {
        name: [f for f in related if f.measure == name and (f.size is not None or f.at_least)]
        for name in dict.fromkeys(finding.measure for finding in blocking + hidden)
    }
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


def accept_model(blocking: list[Finding]) -> str | None:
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
    if first.measure in MEASURES.keys() - MODEL_METRICS:
        return accept_drift(blocking, blocking)
    return _accept_metric(blocking) if len({f.measure for f in blocking}) == 1 else None


def _accept_metric(blocking: list[Finding]) -> str | None:
    """None if it is undefined, as no limit is met then."""
    first, sizes = blocking[0], [finding.size for finding in blocking if finding.size is not None]
    if len(sizes) < len(blocking):
        return None
    name = first.measure.removesuffix("_drop")
    key = "max_drop" if name != first.measure else "min" if first.direction == "below" else "max"
    limit = _round_past(min(sizes), -1) if key == "min" else _round_past(max(sizes), 1)
    line = f"{name}: {{{key}: {min(limit, 1) if name in SHARE_METRICS else limit:g}}}"
    if first.feature is not None and name != "missing":
        return f"model: {{classes: {{{_yaml_name(first.feature)}: {{{line}}}}}}}"
    return f"model: {{metrics: {{{line}}}}}"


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
