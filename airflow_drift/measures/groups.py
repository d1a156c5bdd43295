"""Rows that are not independent, as when each customer has many, are less evidence than their number says.

Values and sizes go by every row. Each finding's noise is taken again, from profiles thinned to as many rows
as the groups are worth for what it measures.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, repeat

import numpy as np

from airflow_drift.core.descriptions import FACT, Measure, table_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.subjects import ColumnPair, TablePair
from airflow_drift.profiles.tables import ColumnProfile, Groups, Side, TableProfile
from airflow_drift.stats.clusters import Clusters, design_effect, thinned_bins, thinned_levels
from airflow_drift.stats.dependence import midranks
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.membership import BloomFilter, Hashes, hashes_of

_SIDES: tuple[Side, Side] = ("train", "test")
_WORTH_THINNING = 1.25
"""A design effect is how many rows are worth one independent row. Under this, it is taken to be 1."""

Factors = tuple[float, float]
"""Train's design effect, and test's."""


@dataclass(frozen=True)
class Grouping:
    """The groups of both sides. Those of a baseline are as it stored them."""

    tables: TablePair
    clusters: Mapping[Side, Clusters]
    by_side: Mapping[Side, Groups]
    rows: tuple[int, int]

    def against(self, stored: TableProfile) -> "Grouping":
        """With a stored profile as train."""
        by_side: dict[Side, Groups] = {"test": self.by_side["test"]}
        if stored.groups and stored.groups.column == self.tables.group:
            by_side["train"] = stored.groups
        return replace(self, by_side=by_side, rows=(stored.rows, self.rows[1]))

    @cached_property
    def concentrations(self) -> Factors:
        """For each side, the chance that two rows share a group, discounted for groups that both sides have.

        A customer who is in both train and test adds no noise to the difference between them.
        """
        test = self.by_side["test"].concentration
        train = self.by_side["train"].concentration if "train" in self.by_side else test
        turnover = max(1 - 2 * min(self._in_common(), math.sqrt(train * test)) / (train + test), 0)
        return train * turnover, test * turnover

    def _in_common(self) -> float:
        """The chance that a row of train and a row of test share a group."""
        test = self.clusters["test"]
        if train := self.clusters.get("train"):
            _, before, after = np.intersect1d(train.codes, test.codes, True, return_indices=True)
            return float(train.shares[before] @ test.shares[after])
        if not (stored := self.by_side.get("train")):
            return math.inf  # Nothing says that the groups changed, so the rows count in full.
        missed = float(test.shares @ stored.members.misses(_hashes(test)))
        # The Bloom filter misses half of the new groups. Scale up for that, and add two standard errors.
        new = missed and missed / stored.members.miss_rate
        new += 2 * math.sqrt(min(new, 1) * self.by_side["test"].concentration)
        return max(1 - new, 0) * stored.concentration

    def factors(self, icc: Mapping[Side, float | None], rows: Iterable[int]) -> Factors:
        """Each side's design effect. A side that cannot give one, as it is constant, borrows the other's."""
        known = [each for each in icc.values() if each is not None]
        own = (icc.get(side) for side in _SIDES)
        train, test = map(
            design_effect,
            (max(known, default=0) if each is None else each for each in own),
            rows,
            self.concentrations,
        )
        return train, test

    def icc_of(self, score: Callable[[Side], Iterable[Floats]]) -> dict[Side, float | None]:
        """On each side that has rows, the least intraclass correlation of any of its scores."""
        found = {side: map(clusters.icc, score(side)) for side, clusters in self.clusters.items()}
        return {side: min((x for x in each if x is not None), default=None) for side, each in found.items()}

    def column_factors(self, name: str, measure: Measure | None = None) -> Factors:
        """For a column's values, or for the rows that a measure counts, which may well be scattered."""
        tables = self.tables
        column, samples = tables.columns[name], tables.sample.by_side
        rows = self.rows
        if measure and (row_masks := measure.row_masks):

            def marked(side: Side) -> Iterable[Floats]:
                values = samples[side].get(name)
                return (
                    () if values is None else (mask.astype(float) for mask in row_masks(column, side, values))
                )

            icc = self.icc_of(marked)
            # Prefer test: the faulty rows are there, and show whether the fault hits whole groups.
            if known := [each for side in reversed(_SIDES) if (each := icc.get(side)) is not None]:
                return self.factors({"test": known[0]}, rows)
        return self.factors({side: each.icc.get(name) for side, each in self.by_side.items()}, rows)


def grouping(tables: TablePair) -> Grouping | None:
    if tables.group is None or not tables.test.rows:
        return None
    codes = {side: fields.get(tables.group) for side, fields in tables.sample.by_side.items()}
    clusters = {side: Clusters.of(each) for side, each in codes.items() if each is not None and len(each)}
    if "test" not in clusters:
        return None
    by_side = {side: _describe(tables, side, each) for side, each in clusters.items()}
    found = Grouping(tables, clusters, by_side, (tables.train.rows, tables.test.rows))
    return found if tables.has_train_rows else found.against(tables.train)


def _describe(tables: TablePair, side: Side, clusters: Clusters) -> Groups:
    sample = tables.sample.by_side[side]
    icc: dict[str, float] = {}
    for name in (name for name in tables.columns if name in sample and name != tables.group):
        is_amount = tables.columns[name].kind.compared_as == "numeric"
        found = _of_amounts(clusters, sample[name]) if is_amount else clusters.agreement(sample[name])
        icc |= {} if found is None else {name: round(found, 5)}
    concentration = clusters.concentration((tables.train if side == "train" else tables.test).rows)
    return Groups(tables.group or "", concentration, icc, BloomFilter.of(_hashes(clusters)))


def findings_of(measure: Measure, column: ColumnPair, groups: Grouping | None) -> list[Finding]:
    """A column measure's findings, with the noise that the groups give them."""
    found = list(measure.findings(column))
    if groups is None or column.name == groups.tables.group or all(f.p_value is None for f in found):
        return found
    factors = groups.column_factors(column.name, measure)
    if max(factors) < _WORTH_THINNING:
        return found
    rows = column.counts if measure.kinds else (column.train.rows, column.test.rows)
    effective = math.ceil(min(count / factor for count, factor in zip(rows, factors, strict=True)))
    thinned = column.shared(_thinned_columns)
    if factors not in thinned:
        thinned[factors] = _thinned(column, factors)
    again = chain(measure.findings(thinned[factors]), repeat(Finding(measure=measure.name)))
    return [_with_noise_of(each, next(again), measure, effective) for each in found]


def _with_noise_of(finding: Finding, thinned: Finding, measure: Measure, effective_rows: int) -> Finding:
    if finding.p_value is None:
        return finding
    # If the thinned rows show nothing of it, there is no evidence.
    p_value = 1 if thinned.p_value is None else max(thinned.p_value, finding.p_value)
    low, high = (
        None if None in ends else pick(filter(None, ends), default=0)
        for pick, ends in ((min, (finding.ci_low, thinned.ci_low)), (max, (finding.ci_high, thinned.ci_high)))
    )
    net_size = finding.net_size
    if net_size is not None and thinned.net_size is not None and not measure.display.net_scale:
        net_size = min(net_size, thinned.net_size)
    return replace(
        finding, p_value=p_value, ci_low=low, ci_high=high, net_size=net_size, effective_rows=effective_rows
    )


def _thinned_columns(_: ColumnPair) -> dict[Factors, ColumnPair]:
    return {}


def _thinned(column: ColumnPair, factors: Factors) -> ColumnPair:
    train, test = map(_thinned_side, (column.train, column.test), factors)
    derived = {name: _thinned(each, factors) for name, each in column.derived.items()}
    return replace(column, train=train, test=test, derived=derived)


def _thinned_side(side: ColumnProfile, factor: float) -> ColumnProfile:
    numbers = side.numbers and replace(side.numbers, bins=thinned_bins(side.numbers.bins, factor))
    levels = side.levels and thinned_levels(side.levels, factor)
    missing, blank = round(side.missing / factor), round(side.blank / factor)
    others = side.rows - side.missing - side.blank - (side.numbers.bins.total if side.numbers else 0)
    rows = missing + blank + round(others / factor) + (numbers.bins.total if numbers else 0)
    return replace(side, rows=max(rows, 1), missing=missing, blank=blank, numbers=numbers, levels=levels)


def _of_amounts(clusters: Clusters, values: Floats) -> float | None:
    """Groups may differ in where their values lie, or in how widely they spread."""
    ranks = midranks(values)
    middle = (np.isfinite(ranks).sum() + 1) / 2
    found = (clusters.icc(score) for score in (ranks, np.abs(ranks - middle)))
    return max((each for each in found if each is not None), default=None)


def _hashes(clusters: Clusters) -> Hashes:
    return hashes_of(map(repr, clusters.codes.tolist()))


@table_measure(warn=30, direction="below", rank=0, display=FACT)
def groups(tables: TablePair) -> Iterator[Finding]:
    """How many independent rows the most clustered feature is worth. Too few hide drift, which warns."""
    if not (found := tables.shared(grouping)) or not tables.compared or not tables.train.rows:
        return
    rows = found.rows
    worth = {
        name: min(count / factor for count, factor in zip(rows, found.column_factors(name), strict=True))
        for name in tables.compared
    }
    name = min(worth, key=worth.__getitem__)
    count = round(1 / found.by_side["test"].concentration)
    yield Finding(
        measure="groups",
        value=worth[name],
        size=worth[name] if worth[name] < min(rows) / _WORTH_THINNING else None,
        test_value=count,
        message=f"noise goes by {tables.group}, with about {count:,} groups in test: "
        f"for {name}, the smaller side is worth {worth[name]:,.0f} independent rows",
        advice="So few can hide drift. Check more rows at a time, or set `group: off` to count every row.",
    )
