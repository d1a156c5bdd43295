"""A model's metrics. Each comes with its drop from train to test, and its comparison with the champion."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.model.champion import versus_champion
from airflow_drift.measures.model.evaluation import Scored
from airflow_drift.measures.model.limits import OF_CLASSES, in_range, within, written
from airflow_drift.measures.recording import measured
from airflow_drift.policy import Policy
from airflow_drift.policy.limits import Limit
from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.unlabelled import ESTIMATED

_ESTIMATE_ADVICE = (
    "This is an estimate from the scores alone. Run the drift check to see which inputs moved, "
    "and confirm it when the labels arrive."
)


def metric(
    name: str,
    about: str,
    lower_is_better: bool = False,
    keys: Sequence[str] = (),
    size: Callable[[float], float] = float,
    **description: Any,
) -> Measure:
    """A measure that the policy limits under `model`: by its name, and by any further `keys`.

    Its drop is that of its `size`. Unless `description` says otherwise, `Performance` holds it.
    """
    keys = [name, *keys]

    def limits(_: Measure, finding: Finding, policy: Policy) -> list[Limit]:
        return [limit for key in keys for limit in in_range(finding, written(key, finding, policy))]

    def drop_limits(_: Measure, finding: Finding, policy: Policy) -> list[Limit]:
        bounds = (written(key, finding, policy).max_drop for key in keys)
        return [limit for bound in bounds for limit in within(finding, bound, "above")]

    def with_drop(finding: Finding, policy: Policy) -> list[Finding]:
        is_limited = any(written(key, finding, policy).max_drop for key in keys)
        return [finding, _drop(finding, size, lower_is_better)] if is_limited else [finding]

    drop = Measure(
        name=f"{name}_drop",
        scope="performance",
        limited_in=None,
        limits=drop_limits,
        restate=lambda *_: [],  # A stored one follows from the metric again, under this policy.
    )
    usual: dict[str, Any] = {"scope": "performance", "compute": partial(held, name), "limits": limits}
    return Measure(
        name=name,
        about=about,
        direction="above" if lower_is_better else "below",
        limited_in="model",
        restate=with_drop,
        companions=[drop, *description.pop("companions", ())],
        **usual | description,
    )


def compared_metric(name: str, about: str, lower_is_better: bool = False, **description: Any) -> Measure:
    champion = versus_champion(name, lower_is_better)
    return metric(name, about, lower_is_better, companions=[champion], **description)


def held(metric: str, scored: Scored) -> Iterator[Finding]:
    """A metric of `Performance`, as a whole or for each class."""
    train, test = scored.train, scored.test
    for name, found in [] if test.is_estimated else [(None, test.metrics), *test.by_class.items()]:
        if estimate := found.get(metric):
            on_train = train.of_class(name)[metric].value if train else None
            yield metric_finding(metric, estimate, on_train, scored, feature=name)


def metric_finding(
    name: str, estimate: Estimate, on_train: float | None, scored: Scored, **fields: Any
) -> Finding:
    stated = f"undefined ({estimate.reason})" if estimate.value is None else formatting.number(estimate.value)
    before = "" if on_train is None else f", {formatting.number(on_train)} on train"
    usual = {
        "size": estimate.value,
        "n_train": scored.train.rows if scored.train else None,
        "n_test": scored.test.rows,
        "train_value": on_train,
        "test_value": estimate.value,
        "message": f"{name} is {stated} on test{before}",
    }
    return measured(name, estimate, **usual | fields)


def _estimated(metric: str, scored: Scored) -> Finding | None:
    if not scored.test.is_estimated:
        return None
    estimate = scored.test.metrics[metric]
    on_train = scored.train.metrics[metric].value if scored.train else None
    finding = metric_finding(f"estimated_{metric}", estimate, on_train, scored, advice=_ESTIMATE_ADVICE)
    if estimate.value is None or estimate.interval is None:
        return finding
    low, high = estimate.interval
    before = "" if on_train is None else f"; it is {on_train:.3g} on train"
    message = (
        f"{metric} is estimated at {estimate.value:.3g} ({low:.3g} to {high:.3g}) without labels{before}"
    )
    return replace(finding, message=message)


def _drop(finding: Finding, size: Callable[[float], float], lower_is_better: bool) -> Finding:
    """How much worse test is than train."""
    before, after = finding.train_value, finding.test_value
    drop, reason = None, finding.reason or "no_train_value"
    message = f"the drop in {finding.measure} is undefined ({reason})"
    if before is not None and after is not None:
        drop, reason = (size(after) - size(before)) * (1 if lower_is_better else -1), ""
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


_SHARES = {
    "roc_auc": "How often a positive row scores over a negative one.",
    "average_precision": "The mean precision at each positive row's score.",
    "accuracy": "The share of the rows that are called rightly.",
    "balanced_accuracy": "The mean of the classes' recalls.",
    "mcc": "Matthews' correlation between labels and predictions.",
    "specificity": "The share of the negative rows that are called so.",
    "r2": "The share of the label's variance that is explained.",
    "precision": "The share of the rows called positive that are.",
    "recall": "The share of the positive rows that are found.",
    "f1": "The harmonic mean of precision and recall.",
    **{
        f"{mean}_{name}": f"The {mean} mean of `{name}` over classes."
        for name in OF_CLASSES
        for mean in ("macro", "weighted")
    },
}
_loss = partial(compared_metric, lower_is_better=True)
METRICS = [
    *(compared_metric(name, about, largest=1) for name, about in _SHARES.items()),
    compared_metric("tp", "Positive rows that are called so."),
    _loss("fp", "Negative rows that are called positive."),
    _loss("fn", "Positive rows that are called negative."),
    compared_metric("tn", "Negative rows that are called so."),
    _loss("log_loss", "The mean negative log of the true class's probability."),
    _loss("brier", "The mean squared error of the probabilities.", largest=1),
    _loss(
        "calibration_error",
        "How far scores are from the share of positive rows, in ten even bins weighted by their rows.",
        largest=1,
    ),
    _loss("mae", "The mean absolute error."),
    _loss("rmse", "The root of the mean squared error."),
    _loss("mape", "The mean of each absolute error over its label. A label of 0 makes it huge."),
    _loss("wape", "The sum of the absolute errors over the sum of the labels' sizes."),
    *(
        metric(
            f"estimated_{name}",
            f"`{name}`, estimated without labels. The limits on `{name}` hold for it too.",
            keys=[name],
            compute=partial(_estimated, name),
            largest=1,
        )
        for name in ESTIMATED
    ),
]
