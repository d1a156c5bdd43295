"""What of a profile may be kept: enough for charts and baselines, and nothing that gives a row away."""

from dataclasses import replace

from airflow_drift.core.findings import FeatureKind
from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.core.registry import Kind, kinds
from airflow_drift.policy import Policy
from airflow_drift.profiles.requests import Aspect, Field
from airflow_drift.profiles.tables import ColumnProfile, TableProfile
from airflow_drift.stats.binning import coarsen
from airflow_drift.stats.distributions import MAX_BIN_SHARE, Levels
from airflow_drift.stats.normality import assess_normality

_SEGMENT_BINS = 500_000
"""About how many bins all segments of a side may keep together."""


def safe_to_keep(profile: TableProfile, kind_of: dict[str, FeatureKind], policy: Policy) -> TableProfile:
    """An aspect is kept as a column of the kind that it is compared as."""
    own = {name: kinds()[kind] for name, kind in kind_of.items()}
    fields: dict[Field, Kind | None] = {name: own[name] for name in own}
    for name, kind in own.items():
        fields |= {Aspect(name, each): kinds().get(like or "") for each, like in kind.aspects.items()}

    def keep(table: TableProfile, share: float) -> TableProfile:
        wanted = {name: column for name, column in table.profiled.items() if name in fields}
        kept = TableProfile.of(0, {n: _column(each, fields[n], share, policy) for n, each in wanted.items()})
        return replace(table, columns=kept.columns, aspects=kept.aspects)

    parts = sum(map(len, profile.segments.values()))
    numeric = sum(kind is not None and kind.compared_as == "numeric" for kind in fields.values())
    share = max(MAX_BIN_SHARE, parts * numeric / _SEGMENT_BINS)
    segments = {
        column: {value: keep(part, share) for value, part in by_value.items() if part.rows >= MIN_NAMED_ROWS}
        for column, by_value in profile.segments.items()
    }
    return replace(keep(profile, MAX_BIN_SHARE), segments=segments)


def _column(column: ColumnProfile, kind: Kind | None, share: float, policy: Policy) -> ColumnProfile:
    numbers, levels = column.numbers, column.levels
    if not (kind and kind.compared_as):
        bare = replace(column, numbers=None, levels=_unnamed(column))
        if column.type == "text" and kind and kind.stands_for:
            # Without its values, only the type can say what this text was.
            return replace(bare, type=kind.stands_for, missing=column.missing + column.blank, blank=0)
        return bare
    if kind.compared_as == "categorical" and levels and (kind.needs_levels or not numbers):
        return replace(column, numbers=None, levels=_frequent(levels))
    if numbers and not kind.needs_levels:
        normality = assess_normality(numbers, policy.normality_test)
        return replace(
            column,
            levels=None,
            numbers=replace(numbers, bins=coarsen(numbers.bins, share), normality=normality),
        )
    return replace(column, numbers=None, levels=None)


def _unnamed(column: ColumnProfile) -> Levels | None:
    """How often the values repeat, without any of them."""
    numbers, levels = column.numbers, column.levels
    if levels:
        most = max([*levels.counts.values(), levels.unnamed_ceiling])
        return Levels({}, levels.distinct, levels.singletons, levels.total, most)
    total = numbers.bins.total if numbers and numbers.all_distinct else 0
    return Levels({}, total, total, total, 1) if total else None


def _frequent(levels: Levels) -> Levels:
    rare = [count for count in levels.counts.values() if count < MIN_NAMED_ROWS]
    return replace(
        levels,
        counts={name: count for name, count in levels.counts.items() if count >= MIN_NAMED_ROWS},
        unnamed_rows=levels.unnamed_rows + sum(rare),
        unnamed_ceiling=max([levels.unnamed_ceiling, *rare]),
    )
