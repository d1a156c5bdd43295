"""What of a profile may be kept: enough for charts and baselines, and nothing that gives a row away."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from airflow_drift.core.descriptions import Kind
from airflow_drift.core.findings import FeatureKind
from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.policy import Policy
from airflow_drift.profiles.disclosure import is_too_few, with_masks
from airflow_drift.profiles.fingerprints import blurred
from airflow_drift.profiles.private_numbers import private
from airflow_drift.profiles.requests import DerivedColumn, Field
from airflow_drift.profiles.tables import ColumnProfile, RankCorrelations, TableProfile
from airflow_drift.stats.binning import exact_bins
from airflow_drift.stats.distributions import MAX_BIN_SHARE, Levels, Numbers, RareLevels
from airflow_drift.stats.membership import BloomFilter, hashes_of
from airflow_drift.stats.normality import assess_normality

_SEGMENT_BINS = 500_000
"""About how many bins all segments of a side may keep together."""
_NO_NUMBERS = Numbers(exact_bins(np.empty(0)), 0.0, 0.0, tails=(0.0, 0.0))


def safe_to_keep(
    profile: TableProfile, kind_of: dict[str, FeatureKind], policy: Policy, kinds: Mapping[str, Kind]
) -> TableProfile:
    """A derived column is kept as a column of the kind that it is compared as."""
    own = {name: kinds[kind] for name, kind in kind_of.items()}
    fields: dict[Field, Kind | None] = {name: own[name] for name in own}
    for name, kind in own.items():
        fields |= {DerivedColumn(name, each): kinds.get(like or "") for each, like in kind.derived.items()}

    def keep(table: TableProfile) -> TableProfile:
        wanted = {name: column for name, column in table.profiled.items() if name in fields}
        kept = TableProfile.of(0, {n: _column(each, fields[n], policy) for n, each in wanted.items()})
        return replace(table, columns=kept.columns, derived=kept.derived)

    segments = {
        column: {value: keep(part) for value, part in by_value.items() if part.rows >= MIN_NAMED_ROWS}
        for column, by_value in profile.segments.items()
    }
    trace = profile.fingerprint and blurred(profile.fingerprint)
    return with_private_numbers(replace(keep(profile), segments=segments, fingerprint=trace))


def with_private_numbers(profile: TableProfile) -> TableProfile:
    """Numbers that are private already stay as they are, so this is safe for a profile of any release."""
    profile = with_masks(profile)
    wholes = {name: each.numbers for name, each in profile.profiled.items() if each.numbers}
    parts = sum(map(len, profile.segments.values()))
    share = max(MAX_BIN_SHARE, parts * len(wholes) / _SEGMENT_BINS)

    def column(name: Field, found: ColumnProfile, is_whole: bool) -> ColumnProfile:
        if not (numbers := found.numbers) or numbers.tails:
            return found
        if is_too_few(numbers):
            return replace(found, numbers=_NO_NUMBERS, withheld=found.withheld + numbers.bins.total)
        if is_whole:
            return replace(found, numbers=private(numbers, MAX_BIN_SHARE, has_segments=parts > 0))
        return replace(found, numbers=private(numbers, share, wholes[name]))

    def table(found: TableProfile, is_whole: bool = False) -> TableProfile:
        kept = TableProfile.of(
            0, {name: column(name, each, is_whole) for name, each in found.profiled.items()}
        )
        return replace(found, columns=kept.columns, derived=kept.derived)

    return replace(
        table(profile, is_whole=True),
        segments={
            by: {value: table(part) for value, part in found.items()}
            for by, found in profile.segments.items()
        },
        correlations=profile.correlations and _brief(profile.correlations),
    )


def _brief(matrix: RankCorrelations) -> RankCorrelations:
    """To a few digits, which is far within their noise and takes a fifth of the room."""
    with np.errstate(all="ignore"):
        scale = 10 ** (1 - np.floor(np.log10(np.maximum(matrix.variances, 1e-20))))
        variances = np.round(matrix.variances * scale) / scale
    values = np.where(matrix.rows < MIN_NAMED_ROWS, np.nan, matrix.values.round(3))
    return replace(matrix, values=values, variances=variances)


def _column(column: ColumnProfile, kind: Kind | None, policy: Policy) -> ColumnProfile:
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
            numbers=replace(numbers, normality=normality),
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
    bloom = BloomFilter.of(hashes_of(name for name, count in levels.counts.items() if count < MIN_NAMED_ROWS))
    # A Bloom filter must hold every level that is not named, and be open enough to stop some that are new.
    can_filter = rare and not levels.unnamed_rows and bloom.miss_rate >= 0.25
    return replace(
        levels,
        rare=RareLevels(bloom, levels.singletons, levels.total) if can_filter else None,
        counts={name: count for name, count in levels.counts.items() if count >= MIN_NAMED_ROWS},
        unnamed_rows=levels.unnamed_rows + sum(rare),
        unnamed_ceiling=max([levels.unnamed_ceiling, *rare]),
    )
