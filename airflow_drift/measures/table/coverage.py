"""What a check left out, as a table: no verdict may look wider than what was compared."""

from collections.abc import Iterator
from dataclasses import replace

from airflow_drift.core.descriptions import table_measure
from airflow_drift.core.findings import NOT_COMPARED, Finding
from airflow_drift.measures.kinds.contents import has_values
from airflow_drift.measures.subjects import MAX_PAIRWISE_FEATURES, ColumnPair, TablePair
from airflow_drift.policy import Policy
from airflow_drift.policy.patterns import has_wildcard, matching

NOTHING_COMPARED = Finding(
    measure=NOT_COMPARED,
    size=1,
    at_least="block",
    reason="nothing_compared",
    message="no column could be compared",
    advice="Check the sources and the policy's `columns` and `ignore`, or set a column's `kind`.",
)


def _is_feature(column: ColumnPair) -> bool:
    return bool(column.kind.compared_as) or column.kind.is_input


@table_measure(limited_in=None)
def coverage(tables: TablePair) -> Iterator[Finding]:
    """Whether any column, and each segment column, could be compared."""
    if tables.is_first_run:
        message = "first run: this table is recorded as the baseline, and later runs are compared with it"
        first = replace(
            NOTHING_COMPARED, at_least="warn", reason="baseline_recorded", message=message, advice=None
        )
        is_usable = any(_is_feature(each) and has_values(each.test) for each in tables.columns.values())
        yield first if is_usable else NOTHING_COMPARED
        return
    compared = (each for each in tables.columns.values() if not each.obstacle and all(each.counts))
    if tables.train.rows and tables.test.rows and not any(map(_is_feature, compared)):
        yield NOTHING_COMPARED
    for column in tables.policy.segments:
        if column not in tables.train.segments or column not in tables.test.segments:
            yield Finding(
                measure=NOT_COMPARED,
                segment_column=column,
                size=1,
                at_least="warn",
                reason="no_segments",
                message=f"segments of {column} not compared: one side does not have them",
            )


@table_measure(limited_in=None)
def pairwise(tables: TablePair) -> Finding | None:
    """Says so if there are more features than the measures of pairs cover."""
    if not tables.has_train_rows or len(tables.features) <= MAX_PAIRWISE_FEATURES:
        return None
    message = (
        f"correlation, VIF and target leakage cover the first {MAX_PAIRWISE_FEATURES} of "
        f"{len(tables.features):,} features by name"
    )
    return Finding(measure="pairwise", reason="too_many_features", message=message)


def _idle(pattern: str) -> Finding:
    return Finding(
        measure="idle_pattern",
        size=1,
        at_least="warn",
        message=f"the policy's `ignore` has {pattern!r}, which matches no column",
        advice="Correct the pattern, or remove it.",
    )


def _if_still_ignored(finding: Finding, policy: Policy) -> list[Finding]:
    return [finding] if any(_idle(pattern).message == finding.message for pattern in policy.ignore) else []


@table_measure(limited_in=None, restate=_if_still_ignored)
def idle_pattern(tables: TablePair) -> list[Finding]:
    """A wildcard in `ignore` that matches no column warns."""
    patterns = filter(has_wildcard, tables.policy.ignore)
    return [_idle(pattern) for pattern in patterns if not matching(pattern, tables.all_names)]
