"""What of a profile may be kept: enough for charts and baselines, and nothing that gives a row away."""

from dataclasses import replace

from airflow_drift.core.findings import FeatureKind
from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.policy import Policy
from airflow_drift.profiles.tables import ColumnProfile, TableProfile
from airflow_drift.stats.binning import coarsen
from airflow_drift.stats.distributions import MAX_BIN_SHARE, Levels
from airflow_drift.stats.normality import assess_normality

_SEGMENT_BINS = 500_000
"""About how many bins all segments of a side may keep together."""


def safe_to_keep(profile: TableProfile, kinds: dict[str, FeatureKind], policy: Policy) -> TableProfile:
    def keep(table: TableProfile, share: float) -> TableProfile:
        columns = {name: column for name, column in table.columns.items() if name in kinds}
        kept = {name: _column(columns[name], kinds[name], share, policy) for name in columns}
        return replace(table, columns=kept, aspects={})

    parts = sum(map(len, profile.segments.values()))
    share = max(MAX_BIN_SHARE, parts * list(kinds.values()).count("numeric") / _SEGMENT_BINS)
    segments = {
        column: {value: keep(part, share) for value, part in by_value.items() if part.rows >= MIN_NAMED_ROWS}
        for column, by_value in profile.segments.items()
    }
    return replace(keep(profile, MAX_BIN_SHARE), segments=segments)


def _column(column: ColumnProfile, kind: FeatureKind, share: float, policy: Policy) -> ColumnProfile:
    numbers, levels = column.numbers, column.levels
    if kind in ("categorical", "boolean") and levels and not (kind == "boolean" and numbers):
        return replace(column, numbers=None, levels=_frequent(levels))
    if kind in ("numeric", "boolean") and numbers:
        normality = assess_normality(numbers, policy.normality_test)
        return replace(
            column,
            levels=None,
            numbers=replace(numbers, bins=coarsen(numbers.bins, share), normality=normality),
        )
    bare = replace(column, numbers=None, levels=None)
    if column.type == "text" and kind in ("time", "other"):
        # Without its values, only the type can say what this text was.
        return replace(
            bare, type="time" if kind == "time" else "other", missing=column.missing + column.blank, blank=0
        )
    return bare


def _frequent(levels: Levels) -> Levels:
    rare = [count for count in levels.counts.values() if count < MIN_NAMED_ROWS]
    return replace(
        levels,
        counts={name: count for name, count in levels.counts.items() if count >= MIN_NAMED_ROWS},
        unnamed_rows=levels.unnamed_rows + sum(rare),
        unnamed_ceiling=max([levels.unnamed_ceiling, *rare]),
    )
