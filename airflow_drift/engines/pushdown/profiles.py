"""The profile of one side and its segments, in a few scans that all columns share."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from airflow_drift.engines.contract import MAX_PERIODS, MAX_SEGMENTS
from airflow_drift.engines.limits import require_few_periods, require_few_segments
from airflow_drift.engines.pushdown.groups import Groups, Part
from airflow_drift.engines.pushdown.levels import NO_VALUES, Tally, tally
from airflow_drift.engines.pushdown.numbers import Extent, Series, summarise
from airflow_drift.engines.pushdown.side import Number, SqlSide, in_chunks, source_changed
from airflow_drift.profiles.requests import DerivedColumn, Field, PeriodsOf, ProfileOf
from airflow_drift.profiles.tables import ColumnProfile, Profiled, TableProfile, ValueType
from airflow_drift.stats.distributions import COARSE, Bins, Numbers, choose_origin

_WHOLE = 0
"""The `g` of all rows."""
_NUMERIC = ("integer", "float", "boolean")


def profile(source: SqlSide, request: ProfileOf) -> TableProfile:
    groups = Groups(source, [(), *((name,) for name in request.segments)])
    profiler = _Profiler(groups, request.columns or (), request.as_levels)
    profiler.scan(request.as_numbers)
    whole = profiler.table(_WHOLE)
    for name in request.segments:
        parts = {g: part for g, part in profiler.parts.items() if part.by == (name,)}
        whole.segments[str(name)] = {part.group[0]: profiler.table(g) for g, part in parts.items()}
    return whole


def periods(source: SqlSide, request: PeriodsOf, known: Profiled) -> dict[int, TableProfile]:
    ways = [(request.by,), *((request.by, name) for name in request.segments)]
    groups = Groups(source, ways, -(2**30) if request.since is None else request.since, COARSE)
    profiler = _Profiler(groups, list(known), request.as_levels)
    profiler.scan_periods(request.by, known)
    found: dict[int, TableProfile] = {}
    for g, part in sorted(profiler.parts.items(), key=lambda each: len(each[1].by)):
        if len(part.by) == 1:
            found[int(part.group[0] or 0)] = profiler.table(g)
        else:
            found[int(part.group[0] or 0)].segments.setdefault(str(part.by[1]), {})[part.group[1]] = (
                profiler.table(g)
            )
    return dict(sorted(found.items()))


class _Profiler:
    """Scans for counts and ranges, for levels, and for bins."""

    def __init__(self, groups: Groups, names: Sequence[Field], as_levels: Collection[Field]) -> None:
        self._source = source = groups.source
        self._groups = groups
        self._names = names
        self._numeric = {name: source.number(name) for name in names if source.column(name).type in _NUMERIC}
        self._texts = [name for name in names if source.column(name).type == "text"]
        self._tallied = self._texts + [name for name in self._numeric if name in as_levels]
        self.parts: dict[int, Part] = {}
        self._present: dict[tuple[int, Field], int] = {}
        self._series: dict[tuple[int, Field], Series] = {}
        self._tallies: dict[tuple[int, Field], Tally] = {}
        self._identifiers: set[Field] = set()
        self._numbers: dict[Field, Number] = {}

    def scan(self, as_numbers: Collection[Field]) -> None:
        """The whole and its segments. The whole decides how each column is read."""
        at_most = MAX_SEGMENTS + len(self._groups.ways) + 1
        self._survey(self._numeric, [name for name in self._names if name not in self._numeric], at_most)
        require_few_segments((*part.by, *part.group) for part in self.parts.values() if part.by)
        self._tallies = tally(self._groups, self._tallied)
        spelt = {}
        for name in self._texts:
            found = self._tallies.get((_WHOLE, name), NO_VALUES)
            if name in as_numbers or 2 * found.numbers > found.levels.total - found.blank:
                spelt[name] = self._source.number(name, spelt_as_integers=found.integers == found.numbers)
        if spelt:
            self._survey(spelt, [], at_most)
        summarise(self._groups, list(self._series.values()))
        self._identifiers = self._find_identifiers()
        self._source.binned |= self._numbers

    def scan_periods(self, by: DerivedColumn, known: Profiled) -> None:
        """With each column read as it was for the whole, which is `known`."""
        numbers = {name: self._source.binned[name] for name in known if known[name].numbers}
        self._survey(numbers, [name for name in known if name not in self._numeric], MAX_PERIODS + 1)
        require_few_periods(by, len(self.parts))
        require_few_segments({(part.by[1], part.group[1]) for part in self.parts.values() if part.by[1:]})
        self._tallies = tally(self._groups, self._tallied)
        summarise(self._groups, list(self._series.values()))
        self._identifiers = {name for name in known if (whole := known[name].numbers) and whole.all_distinct}

    def table(self, g: int) -> TableProfile:
        return TableProfile.of(self.parts[g].rows, {name: self._column(g, name) for name in self._names})

    def _survey(self, numbers: Mapping[Field, Number], others: Sequence[Field], at_most: int) -> None:
        terms = [
            *map(Extent.term, numbers.values()),
            *((self._source.value(name), ["count({0})"]) for name in others),
        ]
        parts, results = self._groups.survey(terms, at_most)
        has_whole = () in self._groups.ways
        if has_whole and not parts:
            parts, results = {_WHOLE: Part((), (), 0)}, {_WHOLE: [[0, None, None]] * len(terms)}
        if self.parts and parts != self.parts:
            raise source_changed()
        self.parts = parts
        if len(parts) == at_most:  # too many, which the caller refuses
            return
        # Text that spells numbers may be in both lists, and is present even where it spells none.
        for k, name in reversed(list(enumerate([*numbers, *others]))):
            for g in parts:
                self._present.setdefault((g, name), results[g][k][0])
        for k, (name, number) in enumerate(numbers.items()):
            extents = {g: Extent.read(results[g][k]) for g in parts}
            origin = (
                choose_origin(extents[_WHOLE].least, extents[_WHOLE].greatest) if has_whole else number.origin
            )
            self._numbers[name] = replace(number, origin=origin)
            self._series |= {
                (g, name): Series(self._numbers[name], g, extents[g], self._groups.resolution) for g in parts
            }

    def _find_identifiers(self) -> set[Field]:
        """The columns of whole numbers that never repeat. Only those that bins leave in doubt cost a scan."""
        bins = {name: self._series[_WHOLE, name].bins for name in self._numbers}
        found = {name for name in bins if _plainly_distinct(bins[name])}
        doubtful = [
            name for name in bins if name not in found and _may_be_distinct(bins[name], self._numbers[name])
        ]
        for chunk in in_chunks(doubtful):
            whole = [
                n if n.is_integer else n.only_where(f"{n.sql} = {self._source.sql.floor(n.sql)}")
                for n in map(self._numbers.__getitem__, chunk)
            ]
            counts = ", ".join(f"count(DISTINCT {number.sql}) AS a{k}" for k, number in enumerate(whole))
            (distinct,) = self._source.fetch_rows(f"SELECT {counts}\nFROM {self._source.table}")
            found |= {name for name, count in zip(chunk, distinct, strict=True) if count == bins[name].total}
        return found

    def _column(self, g: int, name: Field) -> ColumnProfile:
        column, rows, present = self._source.column(name), self.parts[g].rows, self._present[g, name]
        profile = ColumnProfile(
            cast("ValueType", column.type), column.type_name, rows, missing=rows - present
        )
        if name in self._tallied:
            found = self._tallies.get((g, name), NO_VALUES)
            if found.levels.total != present:
                raise source_changed()
            profile = replace(profile, levels=found.levels, blank=found.blank)
        if series := self._series.get((g, name)):
            bins, moments = series.bins, series.moments
            all_distinct = (name in self._identifiers and bins.total > 0) or _plainly_distinct(bins)
            numbers = Numbers(
                bins,
                moments.mean,
                moments.variance,
                series.number.origin,
                all_distinct,
                column.single_precision,
            )
            profile = replace(profile, numbers=numbers)
        return profile


def _are_whole(bins: Bins) -> bool:
    ends = np.concatenate([bins.low, bins.high])
    return bins.total > 0 and bool((np.isfinite(ends) & (ends == np.floor(ends))).all())


def _plainly_distinct(bins: Bins) -> bool:
    return len(bins.counts) == bins.total and _are_whole(bins)


def _may_be_distinct(bins: Bins, number: Number) -> bool:
    if not _are_whole(bins):
        return False
    # Past 2**53, integers that differ may be one float.
    is_blurred = number.is_integer & (np.maximum(-bins.low, bins.high) >= 2.0**53)
    with np.errstate(over="ignore"):
        return bool((is_blurred | (bins.counts <= bins.high - bins.low + 1)).all())
