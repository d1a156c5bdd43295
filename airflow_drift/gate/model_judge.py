"""Holding the model check's findings against their limits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from airflow_drift.core import formatting
from airflow_drift.core.findings import WORST_FIRST, Finding, Status
from airflow_drift.errors import PolicyError, did_you_mean
from airflow_drift.gate.drift_judge import ALPHA, judge_drift, ungated
from airflow_drift.policy import Policy
from airflow_drift.policy.measures import CLASS_METRICS, LOWER_IS_BETTER, MODEL_METRICS
from airflow_drift.policy.model import Bound, FitLimits, MetricLimits, ModelRules

DEFAULT_BIAS = 0.35
DEFAULT_VARIANCE = 0.10
_MOST_MISSING: dict[str, Any] = {"warn": 0.01, "block": 0.5}
_VARIANCE_ADVICE = (
    "It overfits: use L2 or L1 regularisation, bagging, more data or fewer features. "
    "If the test side drifted, the gap may be drift instead: run the drift check."
)
_BIAS_ADVICE = "It underfits: use boosting, more capacity or less regularisation."


def judge_model(findings: Sequence[Finding], policy: Policy) -> list[Finding]:
    rules = policy.model
    _require_measured(findings, rules)
    judged: list[Finding] = []
    for finding in findings:
        if finding.measure in MODEL_METRICS:
            judged += _metric(finding, _limits_on(finding, policy))
        elif finding.measure == "baseline":
            judged.append(_baseline(finding) if rules.baseline else ungated(finding))
        elif finding.measure == "fit":
            judged.append(_fit(finding, rules.fit))
        elif finding.measure.endswith("_vs_champion"):
            judged.append(_champion(finding, rules.champion_margin))
        elif not finding.measure.endswith("_drop"):  # Those follow from the metrics, under this policy.
            judged += judge_drift([finding], policy)
    return judged


def _require_measured(findings: Sequence[Finding], rules: ModelRules) -> None:
    """A limit that has nothing to act on must not look as if it held."""
    metrics = [finding for finding in findings if finding.measure in MODEL_METRICS - {"missing"}]
    if not metrics:
        return
    whole = {finding.measure for finding in metrics if finding.feature is None} | {"missing"}
    classes = {finding.feature for finding in metrics if finding.feature is not None}
    if unknown := sorted(rules.metrics.keys() - whole):
        raise PolicyError(
            f"The policy limits {unknown[0]}, which these predictions do not have. "
            f"They have {', '.join(sorted(whole))}."
        )
    has_fit = any(finding.measure == "fit" for finding in findings)
    if not has_fit and any(isinstance(limit, float) for _, limit in rules.fit):
        raise PolicyError(
            "The policy limits the `fit`, which needs predictions on train. Pass a train side with rows."
        )
    if unknown := sorted(rules.classes.keys() - classes):
        remedy = (
            did_you_mean(unknown[0], classes) or " Only a model with over two classes has per-class metrics."
        )
        raise PolicyError(
            f"The policy's `model.classes` names {unknown[0]!r}, but there is no such class.{remedy}"
        )


def _limits_on(finding: Finding, policy: Policy) -> MetricLimits:
    if finding.feature is not None and finding.measure in CLASS_METRICS:
        return policy.model.classes.get(finding.feature, {}).get(finding.measure, MetricLimits())
    limits = policy.model.metrics.get(finding.measure, MetricLimits())
    if finding.measure != "missing":
        return limits
    # Each level comes from the `model` section, or else `thresholds`, or else the default.
    levels = dict(_MOST_MISSING)
    for given in filter(None, (policy.thresholds.get("missing"), limits.max)):
        levels |= given.model_dump(exclude_none=True)
    return limits.model_copy(
        update={"max": Bound(**{level: at for level, at in levels.items() if at != "off"})}
    )


def _metric(finding: Finding, limits: MetricLimits) -> Iterator[Finding]:
    held = [_hold(finding, limits.min, "below"), _hold(finding, limits.max, "above")]
    yield min(filter(None, held), key=lambda each: WORST_FIRST.index(each.status), default=ungated(finding))
    if drop := _hold(_drop(finding), limits.max_drop, "above"):
        yield drop


def _drop(finding: Finding) -> Finding:
    """How much worse test is than train."""
    before, after = finding.train_value, finding.test_value
    drop, reason = None, finding.reason or "no_train_value"
    message = f"the drop in {finding.measure} is undefined ({reason})"
    if before is not None and after is not None:
        drop, reason = (after - before if finding.measure in LOWER_IS_BETTER else before - after), ""
        message = f"{finding.measure} {formatting.change(before, after)} from train to test"
    return replace(
        finding,
        measure=f"{finding.measure}_drop",
        value=drop,
        size=drop,
        ci_low=None,
        ci_high=None,
        p_value=None,
        error_bound=finding.error_bound and 2 * finding.error_bound,
        reason=reason or None,
        message=message,
    )


def _hold(finding: Finding, bound: Bound | None, direction: Literal["above", "below"]) -> Finding | None:
    """A value equal to a minimum or maximum is within it. An undefined one never is."""
    if bound is None or not bound.numbers:
        return None
    size, sign = finding.size, 1 if direction == "above" else -1

    def is_past(limit: float | None) -> bool:
        return limit is not None and (size is None or round(sign * (size - limit), 12) > 0)

    status: Status = "block" if is_past(bound.block) else "warn" if is_past(bound.warn) else "pass"
    if size is None and finding.segment_column is not None:
        status = "warn"  # A segment may rightly have one class only.
    return replace(
        finding,
        status=status,
        gated_value=size,
        direction=direction,
        warn_at=bound.warn,
        block_at=bound.block,
    )


def _baseline(finding: Finding) -> Finding:
    if finding.segment_column is not None:
        return replace(ungated(finding), status=finding.at_least or ungated(finding).status)
    status = finding.at_least or "pass"
    return replace(
        finding, status=status, gated_value=finding.size, direction="below", block_at=finding.net_size
    )


def _fit(finding: Finding, limits: FitLimits) -> Finding:
    error, gap = finding.train_value, finding.size
    if error is None or gap is None:
        gates = (limits.bias, limits.variance) != ("off", "off")
        return replace(ungated(finding), status="inconclusive") if gates else ungated(finding)
    bias_at = limits.bias if isinstance(limits.bias, float) else DEFAULT_BIAS
    variance_at = limits.variance if isinstance(limits.variance, float) else DEFAULT_VARIANCE
    has_bias, has_variance = round(error - bias_at, 12) >= 0, round(gap - variance_at, 12) >= 0
    problems = [name for name, found in (("bias", has_bias), ("variance", has_variance)) if found]
    advice = [text for text, found in ((_BIAS_ADVICE, has_bias), (_VARIANCE_ADVICE, has_variance)) if found]
    finding = replace(
        ungated(finding),
        reason=f"high_{'_and_'.join(problems)}" if problems else "good_fit",
        advice=" ".join(advice) or None,
    )
    if has_bias and limits.bias != "off":
        return replace(finding, status="block", gated_value=error, direction="above", block_at=bias_at)
    if limits.variance == "off":
        return finding
    is_sure = limits.variance is not None or (finding.p_value or 0) < ALPHA
    status: Status = "pass" if not has_variance else "block" if is_sure else "inconclusive"
    return replace(finding, status=status, gated_value=gap, direction="above", block_at=variance_at)


def _champion(finding: Finding, margin: float | str) -> Finding:
    """It blocks when even the challenger's end of the interval is worse than the margin allows."""
    finding = replace(ungated(finding), advice=finding.advice if finding.value is None else None)
    if isinstance(margin, str):
        return finding
    if finding.value is None or finding.ci_low is None or finding.ci_high is None:
        return replace(finding, status="block")
    is_loss = finding.measure == "loss_vs_champion"
    sign, kindest = (1, finding.ci_low) if is_loss else (-1, finding.ci_high)
    status: Status = "pass"
    if sign * kindest > 0 and sign * finding.value > margin:
        status = "block" if sign * kindest > margin else "inconclusive"
    return replace(
        finding,
        status=status,
        gated_value=kindest,
        direction="above" if is_loss else "below",
        block_at=sign * margin,
        advice=None if status == "pass" else "The challenger is worse: keep the champion.",
    )
