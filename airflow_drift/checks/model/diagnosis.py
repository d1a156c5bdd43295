"""What the metrics say about the model: whether it has skill, how it fits, and how it meets the champion."""

import math
from dataclasses import replace

import numpy as np

from airflow_drift.checks.model.performance import Performance
from airflow_drift.checks.recording import measured
from airflow_drift.core import formatting
from airflow_drift.core.findings import Finding
from airflow_drift.stats.estimate import Z_95, Estimate, normal_interval, normal_p_value

_NO_SKILL_ADVICE = (
    "Check that labels and predictions belong to the same rows, the positive class, and the features."
)


def baseline_finding(test: Performance, in_segment: bool) -> Finding:
    """Against a model that knows nothing. Its `size` is the skill that can be relied on."""
    skill = test.metrics[test.skill]
    finding = measured(
        "baseline", skill, n_test=test.rows, test_value=skill.value, p_value=None, net_size=test.chance
    )
    if skill.value is None or skill.interval is None:
        message = f"skill cannot be shown: {test.skill} is undefined ({skill.reason})"
        advice = "Evaluate on rows whose labels vary."
        return replace(finding, at_least=None if in_segment else "block", message=message, advice=advice)
    low, high = skill.interval
    reliable = low if test.is_graded else skill.value
    rival = (
        "always answering the mean"
        if test.skill == "r2"
        else f"chance ({formatting.number(test.chance, digits=3)})"
    )
    stated = f"{test.skill} {skill.value:.3g} ({low:.3g} to {high:.3g})"
    finding = replace(finding, size=reliable, message=f"{stated} against {rival}")
    if in_segment:
        # Skill may rightly come from telling segments apart, and a small one proves nothing.
        is_clear = test.skill != "r2" and skill.value + 2 * (high - skill.value) < test.chance + 0.05
        return replace(finding, at_least="warn", reason="no_skill") if is_clear else finding
    if round(reliable - test.chance, 12) <= 0:
        message = f"no skill: {stated} is not {'clearly ' if test.is_graded else ''}better than {rival}"
        return replace(finding, at_least="block", reason="no_skill", message=message, advice=_NO_SKILL_ADVICE)
    return _with_accuracy_warning(finding, test)


def _with_accuracy_warning(finding: Finding, test: Performance) -> Finding:
    if test.confusion is None:
        return finding
    right, majority = int(test.confusion.trace()), int(test.confusion.sum(axis=1).max())
    if right > majority:
        return finding
    return replace(
        finding,
        at_least="warn",
        reason="accuracy_misleads",
        message=f"accuracy misleads here: {right / test.rows:.3g} is no better than always answering "
        f"the majority class ({majority / test.rows:.3g})",
        advice="Judge it by recall and precision, and tune the cutoff or the class weights.",
    )


def fit_finding(train: Performance, test: Performance) -> Finding:
    """Each side's error, on a scale where 0 is perfect and 0.5 is chance for two classes or a regression."""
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
        message=f"error ({name}) is {errors[0]:.3g} on train and {errors[1]:.3g} on test"
        + _label_drift(train, test),
    )


def _label_drift(train: Performance, test: Performance) -> str:
    moved = ""
    if train.label and test.label:
        shift, spread = (
            abs(train.label.mean - test.label.mean),
            math.sqrt((train.label.variance + test.label.variance) / 2),
        )
        if shift >= max(0.2, 3 * math.sqrt(1 / train.rows + 1 / test.rows)) * spread:
            moved = f"mean {formatting.change(train.label.mean, test.label.mean)}"
    elif train.confusion is not None and test.confusion is not None:
        before, after = (side.sum(axis=1) / side.sum() for side in (train.confusion, test.confusion))
        effects = 2 * np.abs(np.arcsin(np.sqrt(after)) - np.arcsin(np.sqrt(before)))
        top = 1 if len(effects) == 2 else int(effects.argmax())
        if effects[top] >= max(0.2, 3 * math.sqrt(1 / train.rows + 1 / test.rows)):
            which = "positive" if len(effects) == 2 else "one class"
            moved = f"{which} {formatting.percent_change(before[top], after[top])}"
    return f"; the labels drifted ({moved}), so a gap may be drift" if moved else ""


def champion_finding(measure: str, what: str, difference: Estimate, rows: int, note: str = "") -> Finding:
    """`difference` is challenger minus champion."""
    if difference.value is None or difference.interval is None:
        message = f"cannot be compared with the champion on {formatting.plural(rows, 'shared row')}"
        advice = "Have both models predict the same labelled rows."
        return measured(measure, difference, n_test=rows, at_least="block", message=message, advice=advice)
    low, high = difference.interval
    return measured(
        measure,
        difference,
        n_test=rows,
        test_value=difference.value,
        message=f"{what}, challenger minus champion: {difference.value:+.3g} ({low:+.3g} to {high:+.3g}) "
        f"on {rows:,} rows{note}",
    )
