"""The share of one value: the only one left, the higher of two, or a class of the target."""

from collections.abc import Iterator
from dataclasses import replace

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import FACT, Display, Measure, column_measure
from airflow_drift.core.findings import Finding
from airflow_drift.errors import PolicyError
from airflow_drift.measures.categories.levels import name_of, rate_of
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.policy import Policy
from airflow_drift.policy.limits import Limit, standard_limits
from airflow_drift.stats import rates
from airflow_drift.stats.ordered import count_of, is_constant
from airflow_drift.stats.rates import Rate

_MOST_TARGET_CLASSES = 20
_RARE_CLASS_ODDS = 4
_TARGET_ADVICE = "If the source is right, stratify the split on it, or rebalance or reweight the classes."

Share = tuple[str, Rate, Rate]
"""A value as it may be shown, and its share of train and of test."""


@column_measure(kinds=["numeric", "categorical"], block=1, largest=1, rank=5, display=FACT)
def constant(column: ColumnPair) -> Finding:
    """1 if test has one value and train had more."""
    if not (only := _only_value(column)):
        return Finding(measure="constant", value=0, size=0)
    value, train, test = only
    return Finding(
        measure="constant",
        value=1,
        size=1,
        p_value=rates.rates_p_value(train, test),
        train_value=train.share,
        test_value=test.share,
        message=f"stopped varying: every value is {value}, "
        f"against {formatting.percent(train.share)} in train",
        advice="It looks like a stuck feed, or a default written to every row. Fix the source.",
    )


def _only_value(column: ColumnPair) -> Share | None:
    if column.kind.compared_as == "numeric":
        train, test = (side.bins for side in column.numbers)
        return _of_number(column, test.low[0], 6) if is_constant(test) and not is_constant(train) else None
    before, after = column.levels
    only = next(iter(after.counts), "")
    has_stopped = after.distinct == 1 < before.distinct and only in column.contingency.names
    return _of_level(column, only) if has_stopped else None


def _blocking_only_the_target(measure: Measure, finding: Finding, policy: Policy) -> Iterator[Limit]:
    is_target = finding.feature == policy.target
    return standard_limits(measure if is_target else replace(measure, block=None), finding, policy)


@column_measure(
    kinds=["numeric", "categorical"],
    warn=1.5,
    block=2.5,
    unchanged=1,
    limits=_blocking_only_the_target,
    rank=31,
    display=Display(restated_by=["unseen", "constant", "total_variation"]),
)
def odds_ratio(column: ColumnPair) -> Finding | None:
    """Train's odds over test's, for a column of two values or the target's most moved class."""
    if column.is_target and 2 < max(column.train.distinct, column.test.distinct) <= _MOST_TARGET_CLASSES:
        return _most_moved_class(column)
    if column.train.distinct > 2 and "odds_ratio" in column.rules.demands and not column.in_segment:
        raise PolicyError(
            f"The policy sets `odds_ratio` on {column.name!r}, which has over two values. Remove it."
        )
    if column.kind.compared_as == "categorical":
        table = column.contingency
        is_two_valued = len(table.names) == len(table.train) == 2
        return _odds(column, _of_level(column, table.names[1])) if is_two_valued else None
    sides = [side.bins for side in column.numbers]
    if all(len(bins.counts) <= 2 and bins.is_exact for bins in sides):
        values = sorted({*sides[0].low, *sides[1].low})
        if len(values) == 2 and values[1] > values[0] + column.slack:
            return _odds(column, _of_number(column, values[1], 12))
    return None


def _odds(column: ColumnPair, share: Share) -> Finding:
    value, train, test = share
    estimate, size = rates.odds_ratio(train, test)
    return measured(
        "odds_ratio",
        estimate,
        size=size,
        train_value=train.share,
        test_value=test.share,
        message=f"{value} {formatting.percent_change(train.share, test.share)}",
        advice=_TARGET_ADVICE if column.is_target else None,
    )


def _most_moved_class(column: ColumnPair) -> Finding | None:
    """The target's class whose share moved most.

    A class of 4% that vanishes hardly shows in the total variation, but leaves the model untested on it.
    """
    shares = [_of_level(column, name) for name in column.contingency.names]
    found = [_odds(column, share) for share in shares]
    # A small shift of a graded target moves its rare ends a lot, so a rare class must move further.
    found = [
        each
        for each in found
        if max(each.train_value or 0, each.test_value or 0) >= 0.01
        or ((each.size or 0) >= _RARE_CLASS_ODDS and (each.p_value or 0) * len(shares) < 0.01)
    ]
    if not found:
        return None
    worst = max(found, key=lambda each: ((each.p_value or 0) * len(shares) < 0.01, each.size))
    return replace(worst, p_value=min((worst.p_value or 0) * len(shares), 1))


def _of_level(column: ColumnPair, name: str) -> Share:
    train, test = column.levels
    return name_of(name, train, test), rate_of(train, name), rate_of(test, name)


def _of_number(column: ColumnPair, value: float, digits: int) -> Share:
    train, test = (Rate(count_of(side.bins, value), side.bins.total) for side in column.numbers)
    is_rare = max(train.hits, test.hits) < formatting.MIN_NAMED_ROWS
    name = formatting.number(float(value), column.numbers[1].origin, digits)
    return formatting.RARE_VALUE if is_rare else name, train, test
