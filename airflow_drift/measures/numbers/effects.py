"""How far a numeric feature moved."""

from dataclasses import replace
from typing import Any

from airflow_drift.core.descriptions import Display, column_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.numbers.causes import cause_of_move, describe_move, public_mean
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.profiles.disclosure import public_estimate
from airflow_drift.stats import dominance, location, shape
from airflow_drift.stats.distributions import Normality
from airflow_drift.stats.estimate import Estimate

_D_MAGNITUDES = ((0.5, "large"), (0.2, "medium"), (0.0, "small"))
_DELTA_MAGNITUDES = ((0.474, "large"), (0.33, "medium"), (0.147, "small"), (0.0, "negligible"))
_VISIBLE_GAP = 0.08


def _move_in_words(column: ColumnPair) -> dict[str, Any]:
    train, test = column.numbers
    return {
        "message": describe_move(train, test),
        "advice": cause_of_move(train, test, column.gap) if (column.gap.value or 0) >= _VISIBLE_GAP else None,
    }


_OF_MEANS = Display(restated_by=["constant"], sides="mean")
_EFFECT: dict[str, Any] = {
    "kinds": ["numeric"],
    "display": _OF_MEANS,
    "words": lambda column: column.shared(_move_in_words),
}


def _plotted(title: str) -> dict[str, Any]:
    plot = title, "higher in test", "lower in test"
    return _EFFECT | {"display": replace(_OF_MEANS, plot=plot, is_signed=True)}


@column_measure(**_plotted("Cohen's d"), warn=0.2, block=0.5, rank=20)
def cohens_d(column: ColumnPair) -> Finding:
    """The difference of the means in standard deviations: the primary effect if both sides are normal."""
    estimate = location.cohens_d(*column.numbers)
    return _standardised("cohens_d", estimate, column, is_primary=_is_normal(column))


@column_measure(**_plotted("Cliff's delta"), warn=0.33, block=0.474, largest=1, rank=21)
def cliffs_delta(column: ColumnPair) -> Finding:
    """How much more often train's value is the higher one than test's: the primary effect otherwise."""
    delta = dominance.cliffs_delta(*(side.bins for side in column.numbers))
    magnitude = _magnitude(delta, _DELTA_MAGNITUDES)
    return _by_rank("cliffs_delta", delta, column, magnitude=magnitude, is_primary=not _is_normal(column))


@column_measure(**_EFFECT, warn=_VISIBLE_GAP, block=0.2, largest=1, rank=22)
def ks(column: ColumnPair) -> Finding:
    """The largest gap between the two distribution functions, which any change of shape opens."""
    return _by_rank("ks", column.gap, column)


@column_measure(**_EFFECT, role="informs")
def hedges_g(column: ColumnPair) -> Finding:
    """Cohen's d over the pooled standard deviation, corrected for small samples."""
    return _standardised("hedges_g", location.hedges_g(*column.numbers), column)


@column_measure(**_EFFECT, role="informs")
def wasserstein(column: ColumnPair) -> Finding:
    """How far the values must move on average, in the column's own units."""
    distance = shape.wasserstein(*(side.bins for side in column.numbers))
    return measured("wasserstein", public_estimate(distance, *column.numbers), **column.shared(_means))


@column_measure(kinds=["numeric"], limited_in=None, role="informs")
def normality(column: ColumnPair) -> Finding:
    """Whether both sides are normal, which chooses the primary effect."""
    train, test = column.normality

    def outcome(side: Normality) -> str:
        evidence = f"p = {side.p_value:.3g}" if side.p_value is not None else f"D = {side.statistic or 0:.3g}"
        detail = (
            "too few distinct values, or infinite ones"
            if side.statistic is None
            else f"{side.test} {evidence}"
        )
        return f"{'normal' if side.is_normal else 'not normal'} ({detail})"

    return Finding(
        measure="normality",
        value=float(train.is_normal and test.is_normal),
        train_value=train.statistic,
        test_value=test.statistic,
        reason="/".join(dict.fromkeys((train.test, test.test))),
        message=f"train {outcome(train)}, test {outcome(test)}",
    )


def _is_normal(column: ColumnPair) -> bool:
    return all(side.is_normal for side in column.normality)


def _means(column: ColumnPair) -> dict[str, Any]:
    train, test = map(public_mean, column.numbers)
    return {"train_value": train, "test_value": test}


def _standardised(measure: str, estimate: Estimate, column: ColumnPair, **fields: Any) -> Finding:
    # Two different constants are infinitely far apart, so any limit on d must stop them.
    at_least = "block" if estimate.reason == location.NO_VARIANCE else None
    estimate = public_estimate(estimate, *column.numbers, is_standardised=True)
    magnitude = _magnitude(estimate, _D_MAGNITUDES)
    return measured(
        measure, estimate, magnitude=magnitude, at_least=at_least, **column.shared(_means), **fields
    )


def _by_rank(measure: str, estimate: Estimate, column: ColumnPair, **fields: Any) -> Finding:
    excuse = {"at_most": "pass", "reason": "barely_moved"} if column.shared(_barely_moved) else {}
    return measured(measure, estimate, **column.shared(_means), **excuse, **fields)


def _magnitude(estimate: Estimate, scale: tuple[tuple[float, str], ...]) -> str | None:
    if estimate.value is None:
        return None
    return next(word for least, word in scale if round(abs(estimate.value), 12) >= least)


def _barely_moved(column: ColumnPair) -> bool:
    """Whether the values moved too little to matter. By ranks alone, 1 to 1.001 is a total change."""
    if (gap := column.gap.value or 0) < _VISIBLE_GAP:
        return False
    train, test = column.numbers
    left = shape.kolmogorov_smirnov(train.bins, test.bins, column.slack)
    is_noise = (left.value or 0) < _VISIBLE_GAP or (left.p_value or 0) >= 0.01
    return is_noise and (left.value or 0) < gap / 2
