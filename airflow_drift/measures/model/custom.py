"""`@metric`: a model metric of one's own, in a few lines."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from inspect import signature

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import DEFINED_BY_USERS, Measure
from airflow_drift.core.findings import Finding
from airflow_drift.errors import UsageError
from airflow_drift.measures.custom import call_users_measure
from airflow_drift.measures.model import champion, metrics
from airflow_drift.measures.model.evaluation import Evaluation, Scored
from airflow_drift.measures.model.limits import in_range, within, written
from airflow_drift.measures.model.rows import ROLES, Rows, rows_by_segment
from airflow_drift.policy import Policy
from airflow_drift.policy.limits import Limit
from airflow_drift.policy.model import Bound
from airflow_drift.profiles.tables import Side
from airflow_drift.stats import paired
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.metrics import mean_estimate
from airflow_drift.stats.predictions import Moments

_DRAWS = 100
_NO_VALUE = Estimate(None, reason="no_value")


def metric(
    *,
    per: str | None = None,
    lower_is_better: bool = False,
    warn: float | None = None,
    block: float | None = None,
) -> Callable[[Callable[..., float | None]], Measure]:
    """Make a function of NumPy arrays a model metric, named after the function.

    Its parameters say which arrays it gets: `label`, `score`, `prediction`, or any other column by its name.
    With two classes, `label` and `prediction` are 1 for the positive class and 0 for the other.
    Name it in a policy's `measures`, or in the entry point group ``airflow_drift.measures``.

    :param per: A column, such as a query's id. The function gets the rows of one value at a time, and the
        metric is the mean of its results, leaving out None and NaN.
    :param lower_is_better: As for a cost.
    :param warn: A result worse than this warns. The policy can set other limits.
    :param block: A result worse than this blocks.

    >>> @metric(lower_is_better=True, block=5)
    ... def cost(label, prediction, amount):
    ...     return (amount * (label > prediction) + 2 * (label < prediction)).mean()
    """
    if warn is not None and block is not None and (warn > block if lower_is_better else warn < block):
        raise UsageError("This metric would block before it warns: swap `warn` and `block`.")

    def limits(measure: Measure, finding: Finding, policy: Policy) -> Iterator[Limit]:
        given = written(measure.name, finding, policy)
        yield from in_range(finding, given)
        if not (given.max if lower_is_better else given.min):
            for limit in within(finding, Bound(warn=warn, block=block), measure.direction):
                is_early = finding.reason == "needs_labels"
                yield replace(limit, origin="default", outcome="warn" if is_early else limit.outcome)

    def define(function: Callable[..., float | None]) -> Measure:
        name = function.__name__
        if not name.isidentifier() or len(name) > 52:
            raise UsageError(f"A metric is a named function of at most 52 characters, not {name!r}.")
        takes = [key for key, each in signature(function).parameters.items() if each.default is each.empty]
        if not {"score", "prediction"} & {*takes}:
            raise UsageError(f"The metric {name!r} needs a parameter named `score` or `prediction`.")
        own = _OwnMetric(function, takes, per, lower_is_better)
        made = metrics.metric(
            name,
            function.__doc__ or "",
            lower_is_better,
            compute=own.measure,
            limits=limits,
            reads=[*takes, *filter(None, [per])],
            companions=[champion.versus_champion(name, lower_is_better, own.compare)],
        )
        DEFINED_BY_USERS[f"{function.__module__}:{name}"] = made
        return made

    return define


@dataclass(frozen=True)
class _OwnMetric:
    function: Callable[..., float | None]
    takes: list[str]
    per: str | None
    lower_is_better: bool

    @property
    def name(self) -> str:
        return self.function.__name__

    def measure(self, scored: Scored) -> Finding | None:
        model = scored.model
        if self.name not in model.own_metrics:
            return None
        on_train, on_test = (self._estimate(model, self._rows(scored, side)) for side in ("train", "test"))
        return metrics.metric_finding(self.name, on_test, on_train.value, scored, p_value=None)

    def compare(self, scored: Scored) -> Finding | None:
        model = scored.model
        if self.name not in model.own_metrics or not model.has_champion:
            return None
        rows = self._rows(scored, "test")
        shared = rows and rows.with_output(model.columns.champion or "")
        if shared and (found := self._difference(model, shared)):
            finding = champion.compared(self.name, self.lower_is_better, *found, scored)
            message = f"{finding.message} on {formatting.plural(len(shared), 'row')}"
            return replace(finding, n_test=len(shared), message=message)
        return champion.not_compared(self.name, scored, len(shared or ()), "no_value", must_hold=True)

    def _rows(self, scored: Scored, side: Side) -> Rows | None:
        model = scored.model
        if not model.has_columns(side, [name for name in self._columns if name not in ROLES]):
            return None
        return model.remember(rows_by_segment, side, self._columns, scored.by).get(scored.group)

    @property
    def _columns(self) -> tuple[str, ...]:
        return *self.takes, *filter(None, [self.per])

    def _estimate(self, model: Evaluation, rows: Rows | None) -> Estimate:
        if not rows:
            return _NO_VALUE
        if "label" in self.takes and model.columns.label not in rows.columns:
            return Estimate(None, reason="needs_labels")
        results = self._results(rows, model.columns.output)
        results = results[~np.isnan(results)]
        if not len(results) or not np.isfinite(results).all():
            return _NO_VALUE
        if self.per is None:
            return Estimate(float(results[0]))
        return mean_estimate(Moments(float(results.mean()), float(results.var())), len(results))

    def _difference(self, model: Evaluation, rows: Rows) -> tuple[tuple[float, float], float, int] | None:
        """Both models' values, the variance of their difference, and how many units that rests on."""
        outputs = model.columns.output, model.columns.champion or ""
        results = np.array([self._results(rows, output) for output in outputs])
        own, other = results[:, ~np.isnan(results).any(axis=0)]
        if not len(own) or not np.isfinite([own, other]).all():
            return None
        if self.per:
            variance = paired.of_mean(own - other, np.ones(len(own)))
        else:
            times = paired.resampled(np.ones(len(rows)), _DRAWS)
            draws = (rows.take(np.arange(len(rows)).repeat(each)) for each in times)
            variance = paired.variance_of([self._gap(draw, outputs) for draw in draws])
        values = float(own.mean()), float(other.mean())
        return (
            None
            if math.isnan(variance)
            else (values, variance, len(own) if self.per else min(len(rows), _DRAWS))
        )

    def _gap(self, draw: Rows, outputs: tuple[str, str]) -> float:
        try:
            own, other = (float(self._results(draw, output)[0]) for output in outputs)
        except UsageError:  # It worked on all the rows, so this draw lacks something, such as a rare class.
            return math.nan
        return own - other

    def _results(self, rows: Rows, output: str) -> Floats:
        """One for each value of `per`, or else just one. NaN where there is none."""
        arrays = [rows.given_as(name, output) for name in self.takes]
        parts = rows.places_by(self.per) if self.per else [np.arange(len(rows))]
        where = f"the rows of one {self.per!r}" if self.per else formatting.plural(len(rows), "row")
        results = (
            call_users_measure(self.function, where, *(each[part] for each in arrays)) for part in parts
        )
        return np.array(list(results), dtype=float)
