"""Whether the model under- or overfits."""

import math
from dataclasses import replace

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Display, Measure, performance_measure
from airflow_drift.core.findings import Finding, Status
from airflow_drift.measures.model.evaluation import Scored
from airflow_drift.measures.model.performance import Performance
from airflow_drift.measures.recording import measured
from airflow_drift.policy import Policy
from airflow_drift.policy.limits import ALPHA, Limit
from airflow_drift.policy.model import FitLimits
from airflow_drift.stats.estimate import Z_95, Estimate, normal_interval, normal_p_value

DEFAULT_BIAS = 0.35
DEFAULT_VARIANCE = 0.10
_ADVICE = {
    "bias": "It underfits: use boosting, more capacity or less regularisation.",
    "variance": "It overfits: use L2 or L1 regularisation, bagging, more data or fewer features. "
    "If the test side drifted, the gap may be drift instead: run the drift check.",
}


def _held(finding: Finding, rules: FitLimits) -> dict[str, Limit]:
    """Bias and variance against where each starts, be it `off` or not."""
    held = {}
    for name, size, default in (
        ("bias", finding.train_value, DEFAULT_BIAS),
        ("variance", finding.size, DEFAULT_VARIANCE),
    ):
        is_written = isinstance(at := getattr(rules, name), float)
        at = at if is_written else default
        is_sure = name == "bias" or is_written or (finding.p_value or 0) < ALPHA
        outcome: Status = "block" if size is not None and is_sure else "inconclusive"
        is_within = size is not None and (round(size - at, 12) < 0 or size <= 0)
        held[name] = Limit(
            "block", "policy" if is_written else "default", at, size, "pass" if is_within else outcome
        )
    return held


def _limits(_: Measure, finding: Finding, policy: Policy) -> list[Limit]:
    held = _held(finding, policy.model.fit)
    shown_first = ("bias", "variance") if held["bias"].outcome == "block" else ("variance", "bias")
    return [held[name] for name in shown_first if getattr(policy.model.fit, name) != "off"]


def _diagnosed(finding: Finding, policy: Policy) -> list[Finding]:
    if finding.size is None:
        return [finding]
    problems = [name for name, limit in _held(finding, policy.model.fit).items() if limit.outcome != "pass"]
    reason = f"high_{'_and_'.join(problems)}" if problems else "good_fit"
    return [replace(finding, reason=reason, advice=" ".join(map(_ADVICE.__getitem__, problems)) or None)]


@performance_measure(
    limits=_limits, restate=_diagnosed, rank=11, display=Display(limit_text="{reason} {size}")
)
def fit(scored: Scored) -> Finding | None:
    """Each side's error, on a scale where 0 is perfect and 0.5 is chance for two classes or a regression."""
    train, test = scored.train, scored.test
    if train is None or test.skill is None or test.is_estimated or scored.in_segment:
        return None
    before, after = train.metrics[test.skill], test.metrics[test.skill]
    if before.value is None or after.value is None:
        return Finding(
            measure="fit", reason=before.reason or after.reason, message=f"{test.skill} is undefined"
        )
    scale, name = (0.5, "(1 - r2) / 2") if test.skill == "r2" else (1.0, f"1 - {test.skill}")
    errors = (1 - before.value) * scale, (1 - after.value) * scale
    gap = errors[1] - errors[0]
    variance = sum(
        ((high - low) * scale / (2 * Z_95)) ** 2
        for low, high in filter(None, (before.interval, after.interval))
    )
    return measured(
        "fit",
        Estimate(
            gap,
            normal_interval(gap, variance),
            normal_p_value(gap, variance),
            before.error_bound + after.error_bound,
        ),
        size=gap,
        n_train=train.rows,
        n_test=test.rows,
        train_value=errors[0],
        test_value=errors[1],
        message=f"error ({name}) is {errors[0]:.3g} on train and {errors[1]:.3g} on test, a gap of {gap:.3g}"
        + _label_drift(train, test),
    )


def _label_drift(train: Performance, test: Performance) -> str:
    moved = ""
    if train.label and test.label and min(train.rows, test.rows) >= formatting.MIN_NAMED_ROWS:
        shift, spread = (
            abs(train.label.mean - test.label.mean),
            math.sqrt((train.label.variance + test.label.variance) / 2),
        )
        can_tell = min(train.rows, test.rows) >= formatting.MIN_NAMED_ROWS
        if can_tell and shift >= max(0.2, 3 * math.sqrt(1 / train.rows + 1 / test.rows)) * spread:
            moved = f"mean {formatting.change(train.label.mean, test.label.mean)}"
    elif train.confusion is not None and test.confusion is not None:
        before, after = (side.sum(axis=1) / side.sum() for side in (train.confusion, test.confusion))
        effects = 2 * np.abs(np.arcsin(np.sqrt(after)) - np.arcsin(np.sqrt(before)))
        top = 1 if len(effects) == 2 else int(effects.argmax())
        if effects[top] >= max(0.2, 3 * math.sqrt(1 / train.rows + 1 / test.rows)):
            which = "positive" if len(effects) == 2 else "one class"
            moved = f"{which} {formatting.percent_change(before[top], after[top])}"
    return f"; the labels drifted ({moved}), so a gap may be drift" if moved else ""
