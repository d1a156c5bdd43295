"""The profile of several tables' rows together, from their profiles alone."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from airflow_drift.profiles.disclosure import shown_range
from airflow_drift.profiles.tables import ColumnProfile, RankCorrelations, TableProfile
from airflow_drift.stats.binning import pool
from airflow_drift.stats.distributions import FINE, Levels, Numbers, RareValues, by_frequency
from airflow_drift.stats.joint.label_pattern import pooled
from airflow_drift.stats.ordered import finite, on_one_scale
from airflow_drift.stats.shape import Fences, tails_of

Key = TypeVar("Key")
Part = TypeVar("Part")

_WIDENING = ("boolean", "integer", "float", "text", "time", "other")


def merge(profiles: Sequence[TableProfile]) -> TableProfile:
    """Of one or more profiles, fresh or stored. Merge all at once: each merge can widen the error bounds.

    A column or a segment goes by the profiles that have it. Fingerprints cannot be merged.
    """
    if len(profiles) == 1:
        return profiles[0]
    columns = {name: _column(parts) for name, parts in _by_key(each.profiled for each in profiles).items()}
    segments = {
        by: {value: merge(parts) for value, parts in _by_key(sides).items()}
        for by, sides in _by_key(each.segments for each in profiles).items()
        if len(sides) == len(profiles)
    }
    matrices = [each.correlations for each in profiles if each.correlations]
    patterns = [each.label_pattern for each in profiles if each.label_pattern]
    whole = TableProfile.of(sum(each.rows for each in profiles), columns)
    whole = replace(whole, label_pattern=pooled(patterns) if patterns else None)
    return replace(whole, segments=segments, correlations=_correlations(matrices) if matrices else None)


def _by_key(mappings: Iterable[Mapping[Key, Part]]) -> dict[Key, list[Part]]:
    gathered: dict[Key, list[Part]] = {}
    for mapping in mappings:
        for key, part in mapping.items():
            gathered.setdefault(key, []).append(part)
    return gathered


def _column(parts: list[ColumnProfile]) -> ColumnProfile:
    filled = [part for part in parts if part.rows > part.missing] or parts
    widest = max(filled, key=lambda part: _WIDENING.index(part.type))
    numbers = [part.numbers for part in filled if part.numbers]
    levels = [part.levels for part in filled if part.levels]
    return ColumnProfile(
        widest.type,
        widest.type_name,
        rows=sum(part.rows for part in parts),
        missing=sum(part.missing for part in parts),
        numbers=_numbers(numbers, sum(part.withheld for part in parts)) if numbers else None,
        levels=_levels(levels) if len(levels) == len(filled) else None,
        blank=sum(part.blank for part in parts),
        mixed=any(part.mixed for part in parts),
        withheld=sum(part.withheld for part in parts),
    )


def _numbers(parts: list[Numbers], withheld: int) -> Numbers:
    scaled = on_one_scale(*([part for part in parts if part.bins.total] or parts[:1]))
    bins = pool([part.bins for part in scaled], FINE)
    if withheld:
        bins = replace(bins, misplaced=bins.misplaced + withheld, displaced=math.inf)
    sizes = np.array([finite(part.bins).total for part in scaled])
    shares = sizes[sizes > 0] / sizes.sum()
    means, variances, blurs = np.array([(each.mean, each.variance, each.blur) for each in scaled])[
        sizes > 0
    ].T
    with np.errstate(over="ignore", invalid="ignore"):
        # From one of the means, so that equal ones give exactly that, and no variance.
        mean = (
            means[0] + shares @ (means - means[0])
            if len(means) and np.ptp(means) < np.inf
            else shares @ means
        )
        variance, blur = shares @ (variances + (means - mean) ** 2), np.sqrt(2 * shares @ blurs**2)
    has_repeats = bool((bins.counts[bins.low == bins.high] > 1).any())
    merged = Numbers(
        bins,
        float(mean),
        float(variance),
        scaled[0].origin,
        all_distinct=all(part.all_distinct for part in scaled) and not has_repeats,
        single_precision=any(part.single_precision for part in scaled),
        blur=float(blur),
        rare=_rare_values(scaled),
    )
    return _with_tails(merged, scaled) if all(part.tails for part in scaled) else merged


def _rare_values(parts: Sequence[Numbers]) -> RareValues | None:
    known = [part.rare for part in parts if part.rare]
    if len(known) < len(parts):
        return None
    decimals = [each.decimals for each in known if each.decimals is not None]
    return RareValues(
        sum(each.ceiling for each in known), max(decimals) if len(decimals) == len(known) else None
    )


def _with_tails(merged: Numbers, parts: Sequence[Numbers]) -> Numbers:
    """Set the 1st and 99th percentiles from the merged bins, kept within the range of the parts' own."""
    if not finite(merged.bins).total:
        return replace(merged, tails=parts[0].tails)
    own = np.array(list(map(tails_of, parts)))
    tails = shown_range(merged, *np.clip(tails_of(merged), own.min(axis=0), own.max(axis=0)).tolist())
    fences = Fences.around(merged := replace(merged, tails=tails), 0)

    def outliers(part: Numbers) -> int:
        """The part's own count of outliers, held to what its bins allow under the merged fences."""
        if (surely := fences.rate(part.bins).hits) >= part.outliers:
            return surely
        return min(part.outliers, surely + round(fences.unresolved_share(part.bins) * part.bins.total))

    return replace(merged, outliers=sum(map(outliers, parts)))


def _levels(parts: list[Levels]) -> Levels:
    counts = Counter[str]()
    for part in parts:
        counts.update(part.counts)
    ranked = [(name, counts[name]) for name in by_frequency(counts)]
    named, cut = dict(ranked[: FINE.levels]), [rows for _, rows in ranked[FINE.levels :]]
    distinct = max(len(counts), *(part.distinct for part in parts))
    singletons = sum(rows == 1 for rows in counts.values())
    singletons += sum(
        part.singletons - sum(rows == 1 for rows in part.counts.values())
        for part in parts
        if part.unnamed_rows
    )
    return Levels(
        named,
        distinct,
        min(singletons, distinct),
        unnamed_rows=sum(part.unnamed_rows for part in parts) + sum(cut),
        unnamed_ceiling=sum(part.unnamed_ceiling for part in parts) + max(cut, default=0),
        uncounted=sum(
            min(part.unnamed_rows, part.uncounted + part.unnamed_ceiling * (len(counts) - len(part.counts)))
            for part in parts
        ),
        # Joined, the Bloom filters would let everything through. One part's says what is new to that part.
        rare=None if cut else parts[0].rare,
    )


def _correlations(parts: list[RankCorrelations]) -> RankCorrelations:
    """The mean of the parts' correlations, weighted by rows.

    Two columns that both rise from run to run would look correlated in the pooled rows, but not here.
    """
    names = tuple(dict.fromkeys(name for part in parts for name in part.names))
    place = {name: index for index, name in enumerate(names)}
    values, variances, rows = np.zeros((3, len(names), len(names)))
    for part in parts:
        own = np.ix_(*[[place[name] for name in part.names]] * 2)
        weights = np.where(np.isfinite(part.values + part.variances), part.rows, 0)
        rows[own] += weights
        values[own] += weights * np.nan_to_num(part.values)
        variances[own] += weights**2 * np.nan_to_num(part.variances)
    with np.errstate(invalid="ignore"):
        return RankCorrelations(names, values / rows, variances / rows**2, rows, is_merged=True)
