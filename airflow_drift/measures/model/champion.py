"""Whether the challenger is worse than the model in use, in any metric, overall or in a segment."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from scipy import special

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import FACT, Display, Measure, predictions_measure
from airflow_drift.core.findings import Finding, Status
from airflow_drift.measures.model.comparisons import PairedComparison, comparisons
from airflow_drift.measures.model.evaluation import Evaluation, Scored
from airflow_drift.measures.model.limits import written
from airflow_drift.measures.recording import measured
from airflow_drift.policy import Policy
from airflow_drift.policy.limits import Limit
from airflow_drift.stats.estimate import Estimate, normal_interval, normal_p_value
from airflow_drift.stats.metrics import MOST_OFF_SCALE, share_off_scale

DEFAULT_MARGINS = {
    "roc_auc": 0.0,
    "loss": 0.0,
    "mae": 0.0,
    "mape": 0.0,
    "brier": 0.0,
    "calibration_error": 0.02,
    "f1": 0.01,
    "balanced_accuracy": 0.01,
}
"""The metrics that gate with no policy, where the predictions have them."""
_ALSO_SHOWN = ("accuracy", "precision", "recall", "wape", "bias")
_FALSE_BLOCKS = 0.006
"""How often an equal challenger may be blocked by the tests on the whole table; and by those in segments."""
_LEAST_EVIDENCE = 5
"""A variance from fewer rows than this, such as one positive row, proves nothing."""
_RECALL_TO_TRADE = 0.1
_CALIBRATION_TO_TRADE = 0.05
_MAE_TO_CONFIRM = 1 / 3
"""`mape` rewards guessing low, so it counts against a model only if `mae` is also this much worse."""
_TRADE_ADVICE = "The challenger does well on the whole. If this matters more, tune or recalibrate it."


def versus_champion(
    metric: str, lower_is_better: bool, compute: Callable[[Scored], Finding | None] | None = None
) -> Measure:
    """The measure ``<metric>_vs_champion``. With a `compute` of its own it gates by default."""
    return Measure(
        name=f"{metric}_vs_champion",
        about=f"The challenger's `{metric}` minus the champion's, on the rows that both predict.",
        scope="performance",
        compute=compute or partial(_compare, metric, lower_is_better),
        direction="above" if lower_is_better else "below",
        limited_in=None,
        limits=partial(_limits, metric, compute is not None),
        rank=60,
        display=Display(limit_text="at best {size}"),
    )


def _margin(metric: str, is_own: bool, finding: Finding, policy: Policy) -> tuple[float | None, bool]:
    """How much worse the challenger may be, or None if any amount; and whether the policy says so."""
    particular, general = written(metric, finding, policy).champion_margin, policy.model.champion_margin
    if particular is not None:
        return None if isinstance(particular, str) else particular, True
    if isinstance(general, str) or finding.feature is not None or not (is_own or metric in DEFAULT_MARGINS):
        return None, False
    default = DEFAULT_MARGINS.get(metric, 0.0)
    return (general, True) if general > default and not is_own else (default, False)


def _limits(metric: str, is_own: bool, measure: Measure, finding: Finding, policy: Policy) -> Iterator[Limit]:
    """It blocks when the whole interval is worse than the margin, and being worse at all is beyond doubt."""
    margin, is_written = _margin(metric, is_own, finding, policy)
    if margin is None:
        return
    is_demanded = written(metric, finding, policy).champion_margin is not None
    if finding.value is None or finding.ci_low is None or finding.ci_high is None:
        demanded: Status = "warn" if finding.segment_column else "block"
        yield Limit("block", "default", None, None, demanded if is_demanded else finding.at_least or "pass")
        return
    sign, kindest = (1, finding.ci_low) if measure.direction == "above" else (-1, finding.ci_high)
    is_sure = sign * (kindest if finding.net_size is None else finding.net_size) > 0
    outcome: Status = "pass"
    if is_sure and sign * kindest > margin:
        outcome = "warn" if finding.at_most and not is_demanded else "block"
    elif sign * finding.value > margin and (is_sure if finding.segment_column else sign * kindest > 0):
        outcome = "inconclusive"
    yield Limit(
        "block", "policy" if is_written else "default", sign * margin, kindest, outcome, measure.direction
    )


def _compare(metric: str, lower_is_better: bool, scored: Scored) -> Iterator[Finding]:
    model, rules = scored.model, scored.model.policy.model
    if not model.has_champion:
        return
    is_wanted = metric in DEFAULT_MARGINS or (metric in _ALSO_SHOWN and not scored.in_segment)
    if metric == "mape" and metric in scored.test.metrics:
        comparison = model.remember(comparisons, scored.by).get(scored.group)
        is_wanted = comparison is not None and not _is_trade(metric, comparison, scored)
    wanted = [
        of_class
        for of_class in (None, *scored.test.by_class)
        if metric in scored.test.of_class(of_class)
        if (metric in rules.classes.get(of_class, ()) if of_class else is_wanted or metric in rules.metrics)
    ]
    for of_class in wanted:
        comparison = model.remember(comparisons, scored.by).get(scored.group)
        yield replace(_compared(metric, lower_is_better, of_class, comparison, scored), feature=of_class)


def _compared(
    metric: str,
    lower_is_better: bool,
    of_class: str | None,
    comparison: PairedComparison | None,
    scored: Scored,
) -> Finding:
    must_hold = metric in ("roc_auc", "loss")
    if comparison is None:
        return not_compared(metric, scored, 0, "too_few_shared_rows", must_hold)
    own, other = (each.of_class(of_class)[metric] for each in (comparison.challenger, comparison.champion))
    if (
        own.value is None
        or other.value is None
        or math.isnan(variance := comparison.variance(metric, of_class))
    ):
        reason = own.reason or other.reason or "too_few_shared_rows"
        finding = not_compared(metric, scored, comparison.challenger.rows, reason, must_hold)
        is_lost = metric == "brier" and other.value is not None and not scored.in_segment
        return _calibration_lost(finding, comparison) if is_lost else finding
    values = (abs(own.value), abs(other.value)) if metric == "bias" else (own.value, other.value)
    finding = compared(metric, lower_is_better, values, variance, comparison.evidence(metric), scored)
    is_trade = _is_trade(metric, comparison, scored)
    note = ", the interval from a sample" if comparison.is_sampled else ""
    return replace(
        finding,
        n_test=comparison.challenger.rows,
        error_bound=own.error_bound + other.error_bound,
        at_most="warn" if is_trade else None,
        advice=finding.advice and (_TRADE_ADVICE if is_trade else finding.advice),
        message=f"{finding.message} on {comparison.challenger.rows:,} rows{note}",
    )


def _calibration_lost(finding: Finding, comparison: PairedComparison) -> Finding:
    """The champion gives probabilities, and the challenger does not. Just short of them, it only warns."""
    own, other = (
        share_off_scale(*each.scores or ()) for each in (comparison.challenger, comparison.champion)
    )
    return replace(
        finding,
        at_least="block" if own - other > MOST_OFF_SCALE else "warn",
        message=f"the champion gives probabilities, but {formatting.percent(own)} of the challenger's "
        "scores are outside 0 to 1",
        advice="Give probabilities. If nothing needs them, set the `champion_margin` of `brier` to off.",
    )


def _is_trade(metric: str, comparison: PairedComparison, scored: Scored) -> bool:
    """A model that errs less may give up some MAE, calibration or recall; in a segment, any recall."""

    def change(name: str) -> float:
        own, other = (each.metrics[name].value or 0 for each in (comparison.challenger, comparison.champion))
        return own - other

    if metric in ("mae", "mape"):
        mae = comparison.champion.metrics["mae"].value or 0
        # Aiming at the mean, and not the median, lowers the squared error and at most doubles the absolute.
        aims_at_mean = change("loss") < 0 and change("mae") < mae
        margin, _ = _margin("mae", False, Finding(measure="mae_vs_champion"), scored.model.policy)
        is_large = margin is not None and change("mae") > max(margin, _MAE_TO_CONFIRM * mae)
        return aims_at_mean or (metric == "mape" and not is_large)
    if metric == "calibration_error":
        return change("brier") < 0 and change(metric) < _CALIBRATION_TO_TRADE
    if metric not in ("f1", "balanced_accuracy"):
        return False
    recall = "recall" if "recall" in comparison.challenger.metrics else "balanced_accuracy"
    return change("accuracy") > 0 and (scored.in_segment or change(recall) > -_RECALL_TO_TRADE)


def compared(
    metric: str,
    lower_is_better: bool,
    values: tuple[float, float],
    variance: float,
    evidence: float,
    scored: Scored,
) -> Finding:
    """`values` are the challenger's and the champion's. `net_size` is the difference that is beyond doubt."""
    (own, other), sign = values, 1 if lower_is_better else -1
    gap = own - other
    low, high = normal_interval(gap, variance)
    beyond_doubt = 0.0
    if evidence >= _LEAST_EVIDENCE:
        errors = -special.stdtrit(evidence - 1, _FALSE_BLOCKS / _tests(scored))
        beyond_doubt = gap - sign * errors * variance**0.5
    what = {
        "loss": "squared error" if scored.model.outputs == "numbers" else "error rate",
        "bias": "size of bias",
    }
    old, new = formatting.change(other, own).split(" -> ")
    return measured(
        f"{metric}_vs_champion",
        Estimate(gap, (low, high), normal_p_value(gap, variance)),
        net_size=beyond_doubt,
        train_value=other,
        test_value=own,
        message=f"{what.get(metric, metric)} is {new} against the champion's {old}, "
        f"a difference of {gap:+.3g} ({low:+.3g} to {high:+.3g})",
        advice="The challenger is worse: keep the champion." if min(sign * low, sign * high) > 0 else None,
    )


def not_compared(metric: str, scored: Scored, rows: int, reason: str, must_hold: bool) -> Finding:
    shared = formatting.plural(rows, "shared row")
    return Finding(
        measure=f"{metric}_vs_champion",
        n_test=rows,
        reason=reason,
        at_least="block" if must_hold and not scored.in_segment else None,
        message=f"{metric} cannot be compared with the champion's on {shared} ({reason})",
        advice="Have both models give the same sort of output for the same labelled rows.",
    )


def _tests(scored: Scored) -> int:
    """How many comparisons share the allowance of false blocks with this one."""
    model, rules = scored.model, scored.model.policy.model
    named = sum(
        isinstance(limits.champion_margin, float)
        for by_metric in (rules.metrics, *rules.classes.values())
        for limits in by_metric.values()
    )
    each = len(DEFAULT_MARGINS.keys() & scored.test.metrics.keys()) + named + len(model.own_metrics)
    # Related metrics fail together and leave part of the allowance unused. A lone one would spend it all.
    return max(each, 3) * (model.segment_count if scored.in_segment else 1)


def _limits_without_champion(_: Measure, finding: Finding, policy: Policy) -> Iterator[Limit]:
    yield Limit("warn", "default", None, None, "warn")


@predictions_measure(limits=_limits_without_champion, rank=60, display=FACT)
def champion(model: Evaluation) -> Finding | None:
    """Warns that the champion's column is empty, as it is before the first model is promoted."""
    if model.columns.champion is None or model.has_champion or "test" not in model.whole:
        return None
    return Finding(
        measure="champion",
        reason="no_champion",
        message=f"there is no champion yet: {model.columns.champion!r} has no values",
        advice="If a model is in use, find out why it scored no rows.",
    )


LOSS = versus_champion("loss", lower_is_better=True)
