"""The profile of one side and its segments, in a few scans that all columns share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import numpy as np

from airflow_drift.engines.contract import MAX_SEGMENTS
from airflow_drift.engines.limits import require_few_segments
from airflow_drift.engines.pushdown.groups import Groups, Part
from airflow_drift.engines.pushdown.levels import NO_VALUES, Tally, tally
from airflow_drift.engines.pushdown.numbers import Extent, Series, summarise
from airflow_drift.engines.pushdown.side import Number, SqlSide, in_chunks, source_changed
from airflow_drift.profiles.requests import ProfileOf
from airflow_drift.profiles.tables import ColumnProfile, TableProfile, ValueType
from airflow_drift.stats.distributions import Bins, Numbers, choose_origin

_WHOLE = 0
"""The `g` of all rows."""
_NUMERIC = ("integer", "float", "boolean")


def profile(source: SqlSide, request: ProfileOf) -> TableProfile:
    return _Profiler(source, request).run()


class _Profiler:
    """Scans for counts and ranges, for levels, and for bins."""

    def __init__(self, source: SqlSide, request: ProfileOf) -> None:
        self._source = source
        self._request = request
        self._segments = request.segments
        self._groups = Groups(source, [(), *((name,) for name in self._segments)])
        self._parts: dict[int, Part] = {}
        self._present: dict[tuple[int, str], int] = {}
        self._series: dict[tuple[int, str], Series] = {}
        self._tallies: dict[tuple[int, str], Tally] = {}
        self._identifiers: set[str] = set()
        self.numbers: dict[str, Number] = {}

    def run(self) -> TableProfile:
        source, request = self._source, self._request
        kinds = {name: source.columns[name].type for name in request.columns or ()}
        numeric = {name: source.number(name) for name in kinds if kinds[name] in _NUMERIC}
        texts = [name for name in kinds if kinds[name] == "text"]

        self._survey(numeric, others=[name for name in kinds if name not in numeric])
        self._tallies = tally(self._groups, texts + [name for name in numeric if name in request.as_levels])
        if spelt := {name: number for name in texts if (number := self._spelt_number(name))}:
            self._survey(spelt, others=[])
        summarise(self._groups, list(self._series.values()))
        self._identifiers = self._find_identifiers()
        source.binned |= self.numbers

        segments = {
            name: {part.group[0]: self._table(g) for g, part in self._parts.items() if part.by == (name,)}
            for name in self._segments
        }
        return replace(self._table(_WHOLE), segments=segments)

    def _survey(self, numbers: Mapping[str, Number], others: list[str]) -> None:
        terms = [
            *map(Extent.term, numbers.values()),
            *((self._source.value(name), ["count({0})"]) for name in others),
        ]
        parts, results = self._groups.survey(terms, at_most=MAX_SEGMENTS + len(self._segments) + 2)
        require_few_segments((*part.by, *part.group) for part in parts.values() if part.by)
        if not parts:
            parts, results = {_WHOLE: Part((), (), 0)}, {_WHOLE: [[0, None, None]] * len(terms)}
        if self._parts and parts != self._parts:
            raise source_changed()
        self._parts = parts
        for k, name in enumerate([*numbers, *others]):
            for g in parts:
                self._present.setdefault((g, name), results[g][k][0])
        for k, (name, number) in enumerate(numbers.items()):
            extents = {g: Extent.read(results[g][k]) for g in parts}
            self.numbers[name] = replace(
                number, origin=choose_origin(extents[_WHOLE].least, extents[_WHOLE].greatest)
            )
            self._series |= {(g, name): Series(self.numbers[name], g, extents[g]) for g in parts}

    def _spelt_number(self, name: str) -> Number | None:
        found = self._tallies.get((_WHOLE, name), NO_VALUES)
        if name in self._request.as_numbers or 2 * found.numbers > found.levels.total - found.blank:
            return self._source.number(name, spelt_as_integers=found.integers == found.numbers)
        return None

    def _find_identifiers(self) -> set[str]:
        """The columns of whole numbers that never repeat. Only those that bins leave in doubt cost a scan."""
        bins = {name: self._series[_WHOLE, name].bins for name in self.numbers}
        found = {name for name in bins if _plainly_distinct(bins[name])}
        doubtful = [
            name for name in bins if name not in found and _may_be_distinct(bins[name], self.numbers[name])
        ]
        for chunk in in_chunks(doubtful):
            whole = [
                n if n.is_integer else n.only_where(f"{n.sql} = floor({n.sql})")
                for n in map(self.numbers.__getitem__, chunk)
            ]
            counts = ", ".join(f"count(DISTINCT {number.sql}) AS a{k}" for k, number in enumerate(whole))
            (distinct,) = self._source.fetch_rows(f"SELECT {counts}\nFROM {self._source.table}")
            found |= {name for name, count in zip(chunk, distinct, strict=True) if count == bins[name].total}
        return found

    def _table(self, g: int) -> TableProfile:
        return TableProfile(
            self._parts[g].rows, {name: self._column(g, name) for name in self._request.columns or ()}
        )

    def _column(self, g: int, name: str) -> ColumnProfile:
        column, rows, present = self._source.columns[name], self._parts[g].rows, self._present[g, name]
        profile = ColumnProfile(
            cast("ValueType", column.type), column.type_name, rows, missing=rows - present
        )
        if column.type == "text" or (column.type in _NUMERIC and name in self._request.as_levels):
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
