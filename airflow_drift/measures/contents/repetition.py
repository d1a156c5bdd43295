"""Values that should vary from row to row, and have stopped: a stuck clock, one id or sentence for all."""

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import column_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.kinds.contents import is_nearly_unique, tally_of
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.stats.distributions import Levels
from airflow_drift.stats.rates import Rate, rates_p_value

_ROOM = 3
"""One value may have this many times the rows of train's most frequent: days and customers vary."""
_FEWEST_EXPECTED = 5
_STAND_INS = 0.02
"""Where train's ids were all different, one id in this share of test's rows blocks: it is a default."""


@column_measure(kinds=["identifier", "text", "time"], warn=0.05, block=0.2, largest=1, rank=6)
def repetition(column: ColumnPair) -> Finding | None:
    """The share of rows that one value has taken over, or that repeat where train's were all different."""
    counted = column if column.test.levels else column.derived.get("seconds", column)
    train, test = tally_of(counted.train), tally_of(counted.test)
    if not (train and test and train.total and test.total):
        return None
    found = [_taken_over(train, test, column)]
    # Some repeats are natural: busy tables have equal times, and one key of several need not be unique.
    is_exempt = column.kind.stands_for or column.name in column.policy.keys or column.in_segment
    if is_nearly_unique(train) and not is_exempt:
        found.append(_no_longer_unique(train, test))
    return max(found, key=lambda finding: (bool(finding.at_least), finding.size or 0))


def _most_rows(levels: Levels) -> int:
    return max([*levels.counts.values(), levels.unnamed_ceiling])


def _taken_over(train: Levels, test: Levels, column: ColumnPair) -> Finding:
    before, after = Rate(_most_rows(train), train.total), Rate(_most_rows(test), test.total)
    # One day or customer may have all its rows in test, so the allowance never shrinks with test's size.
    allowed = _ROOM * before.hits * max(test.total / train.total, 1)
    size = max(after.hits - allowed, 0) / test.total
    if test.distinct == 1 and train.distinct * test.total / train.total >= _FEWEST_EXPECTED:
        size = 1
    elif 2 * before.share > after.share:
        size = 0
    is_a_stand_in = (
        size >= _STAND_INS and before.hits <= 2 and not (column.kind.is_input or column.kind.stands_for)
    )
    return Finding(
        measure="repetition",
        value=size,
        size=size,
        at_least="block" if is_a_stand_in and train.distinct >= 0.99 * train.total else None,
        p_value=rates_p_value(before, after),
        train_value=before.share,
        test_value=after.share,
        reason="constant" if test.distinct == 1 else "one_value",
        message=f"duplicates of one value: {formatting.percent_change(before.share, after.share)}",
        advice="It looks stuck, or like a default written to many rows. Fix the source." if size else None,
    )


def _no_longer_unique(train: Levels, test: Levels) -> Finding:
    before, after = (Rate(side.total - side.distinct, side.total) for side in (train, test))
    # More rows need not bring more values, as with more months of the same customers.
    expected = train.distinct * min(test.total / train.total, 1)
    size = max(1 - test.distinct / expected, 0)
    return Finding(
        measure="repetition",
        value=size,
        size=size,
        p_value=rates_p_value(before, after),
        train_value=before.share,
        test_value=after.share,
        reason="duplicates",
        message=f"duplicates of another row's value: {formatting.percent_change(before.share, after.share)}",
        advice="Look for a join that fans out, or for values that were cut short." if size else None,
    )
