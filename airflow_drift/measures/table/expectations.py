"""What the policy says a feature must hold, whatever train is like."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import FACT, Measure, table_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.kinds.contents import levels_of, non_numbers
from airflow_drift.measures.subjects import ColumnPair, TablePair
from airflow_drift.policy import Policy
from airflow_drift.policy.limits import Limit
from airflow_drift.profiles.requests import RepeatsOf
from airflow_drift.profiles.tables import ColumnProfile, Side, level_name
from airflow_drift.stats.ordered import count_at_most

Breaches = Callable[[TablePair, ColumnPair, Side], tuple[int, str]]
"""How many rows of one side break an expectation, and what those rows are."""


def _limits(measure: Measure, finding: Finding, policy: Policy) -> Iterator[Limit]:
    if policy.rules_for(finding.feature).expects(measure.name):
        yield Limit("block", "policy", 0, finding.size, "block" if finding.test_value else "pass")
        yield Limit("warn", "policy", 0, finding.size, "warn" if finding.train_value else "pass")


def _expectation(name: str, about: str, breaches: Breaches, **description: Any) -> Measure:
    def compute(tables: TablePair) -> Iterator[Finding]:
        for column in tables.columns.values():
            if column.rules.expects(name) and column.test.rows:
                rows, what = breaches(tables, column, "test")
                in_train = (
                    breaches(tables, column, "train")[0] if tables.has_train_rows and column.train.rows else 0
                )
                yield Finding(
                    measure=name,
                    feature=column.name,
                    feature_kind=column.kind.name,
                    value=rows,
                    size=rows,
                    train_value=in_train,
                    test_value=rows,
                    message=f"{what}: {formatting.plural(rows, 'row')} in test"
                    + (f", {in_train:,} in train" if in_train else ""),
                    advice=f"Fix the source, or change `{name}` in the policy." if rows or in_train else None,
                )

    shared: dict[str, Any] = {"limits": _limits, "limited_in": None, "display": FACT, "rank": 4}
    return table_measure(name=name, about=about, **shared, **description)(compute)


def _beyond(side: ColumnProfile, edge: float, is_upper: bool) -> int:
    """Text that is no number is within no range. Whether any row is beyond is exact; how many, to a bin."""
    if not (side.numbers and side.numbers.bins.total):
        return non_numbers(side)
    numbers, bins = side.numbers, side.numbers.bins
    with np.errstate(over="ignore"):
        at = (
            float(np.float32(edge) if numbers.single_precision else edge) if isinstance(edge, float) else edge
        )
    at = float(at - numbers.origin)
    under = float(count_at_most(bins, at if is_upper else np.nextafter(at, -np.inf)))
    has_any = bins.high[-1] > at if is_upper else bins.low[0] < at
    return non_numbers(side) + max(round(bins.total - under if is_upper else under), int(has_any))


def _under_min(_: TablePair, column: ColumnPair, side: Side) -> tuple[int, str]:
    least = column.rules.min or 0
    return _beyond(getattr(column, side), least, False), f"under the minimum of {level_name(least)}"


def _over_max(_: TablePair, column: ColumnPair, side: Side) -> tuple[int, str]:
    most = column.rules.max or 0
    return _beyond(getattr(column, side), most, True), f"over the maximum of {level_name(most)}"


def _unlisted(_: TablePair, column: ColumnPair, side: Side) -> tuple[int, str]:
    profile: ColumnProfile = getattr(column, side)
    levels, listed = levels_of(profile, column.kind.name), set(column.rules.values or ())
    if levels is not profile.levels or profile.type != "text":
        listed = {_as_number(value, profile) for value in listed}
    strangers = sorted(((n, name) for name, n in levels.counts.items() if name not in listed), reverse=True)
    names = [formatting.level(name, rows) for rows, name in strangers if rows >= formatting.MIN_NAMED_ROWS]
    rows = sum(rows for rows, _ in strangers) + levels.unnamed_rows
    return rows, "not among the listed values" + (f" ({formatting.listing(names, 3)})" if names else "")


def _as_number(value: str, profile: ColumnProfile) -> str:
    """A listed value as a numeric column's levels spell it."""
    with suppress(ValueError):
        value = {"true": "1", "false": "0"}.get(value.lower(), value)
        is_single = profile.numbers and profile.numbers.single_precision and not profile.levels
        return value if value.isdigit() else level_name(float(np.float32(value) if is_single else value))
    return value


def _repeated(tables: TablePair, column: ColumnPair, side: Side) -> tuple[int, str]:
    repeats, missing = tables.summary(RepeatsOf(side, [column.name])), getattr(column, side).missing
    return repeats.rows - repeats.distinct - max(missing - 1, 0), "duplicates of a value that must be unique"


_NUMBERS = ["numeric", "boolean", "identifier"]
EXPECTATIONS = [
    _expectation("min", "The rows under the feature's `min`.", _under_min, kinds=_NUMBERS),
    _expectation("max", "The rows over the feature's `max`.", _over_max, kinds=_NUMBERS),
    _expectation(
        "values",
        "The rows outside the feature's `values`.",
        _unlisted,
        kinds=[*_NUMBERS, "categorical", "text"],
    ),
    _expectation(
        "unique", "The rows that repeat a value.", _repeated, kinds=[*_NUMBERS, "categorical", "text", "time"]
    ),
]
