"""Counts, scores and regression errors, by group, and the rows of predictions themselves."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_drift.engines.contract import MAX_GROUPS
from airflow_drift.engines.limits import too_many_groups
from airflow_drift.engines.pushdown.groups import Groups, Part
from airflow_drift.engines.pushdown.numbers import Extent, Series, summarise
from airflow_drift.engines.pushdown.rows import sample_groups
from airflow_drift.engines.pushdown.side import INFINITY, Number, SqlSide, as_double
from airflow_drift.profiles.requests import CountsOf, ErrorsOf, RowsOf, ScoresOf
from airflow_drift.stats.predictions import (
    LABEL_FLOOR,
    PROBABILITY_FLOOR,
    TENTHS,
    Errors,
    Group,
    Moments,
    Scores,
)

_TICKS = 2.0**56
"""Terms are added as whole multiples of 1 / this. A clipped score's logarithm then just fits a bigint."""


def counts(source: SqlSide, request: CountsOf) -> dict[Group, int]:
    parts, _ = _survey(Groups(source, [request.by]), [])
    return {part.group: part.rows for part in parts.values()}


def scores(source: SqlSide, request: ScoresOf) -> dict[Group, Scores]:
    score, cutoff, paired_with = request.score, request.cutoff, request.paired_with
    groups, double = Groups(source, [request.by]), source.sql.double
    number = Number(source.number(score).double)
    if paired_with:
        number = number.only_where(f"{source.number(paired_with).sql} IS NOT NULL")
    if source.columns[score].single_precision:
        cutoff = float(np.float32(cutoff))

    floor, ceiling = double(PROBABILITY_FLOOR), double(1 - PROBABILITY_FLOOR)
    p = f"CASE WHEN {{0}} < {floor} THEN {floor} WHEN {{0}} > {ceiling} THEN {ceiling} ELSE {{0}} END"
    sql, aggregates = Extent.term(number)
    aggregates.append(f"count(CASE WHEN {{0}} >= {double(float(cutoff))} THEN 1 END)")
    aggregates += [f"count(CASE WHEN {{0}} <= {double(edge)} THEN 1 END)" for edge in TENTHS]
    upto = [f"CASE WHEN {{0}} <= {double(edge)} THEN {p} ELSE 0 END" for edge in TENTHS]
    for term in (f"ln({p})", f"ln(1 - {p})", f"{p} * {p}", *upto, p):
        aggregates.append(as_double(source.sql.exact_sum(f"CAST({term} * {double(_TICKS)} AS bigint)")))
    parts, results = _survey(groups, [(sql, aggregates)])

    series = {g: Series(number, g, Extent.read(results[g][0])) for g in parts if results[g][0][0]}
    summarise(groups, list(series.values()))
    pairs = {}
    if paired_with:
        doubles = number.sql, source.number(paired_with).double
        pairs = sample_groups(groups, [("double", each) for each in doubles], where="x0 IS NOT NULL")
    summaries = {}
    for g, each in series.items():
        over, *counted = results[g][0][3 : 4 + len(TENTHS)]
        ticks = results[g][0][4 + len(TENTHS) :]
        sum_log, sum_log_complement, squares, *sums = (value / _TICKS for value in ticks)
        tenths = np.diff([[0, *counted, each.extent.count], [0, *sums]])
        summaries[parts[g].group] = Scores(
            each.bins, over, sum_log, sum_log_complement, sums[-1], squares, tenths, pairs.get(g)
        )
    return summaries


def errors(source: SqlSide, request: ErrorsOf) -> dict[Group, Errors]:
    groups, names = Groups(source, [request.by]), (request.label, request.prediction, request.champion)
    actual, *predicted = (source.number(name).double for name in names if name)
    size = f"greatest(abs({actual}), {source.sql.double(LABEL_FLOOR)})"
    own, *others = (_losses(f"({value} - {actual})", size) for value in predicted)
    terms = [actual, f"abs({actual})", *own]
    for other in others:
        terms += [*other, *(f"{mine} - {its}" for mine, its in zip(own, other, strict=True))]
    all_finite = " AND ".join(f"abs({value}) < {INFINITY}" for value in (actual, *predicted))
    numbers = [Number(source.sql.without_nan(term)).only_where(all_finite) for term in terms]

    parts, results = _survey(groups, list(map(Extent.term, numbers)))
    rows = {g: results[g][0][0] for g in parts if results[g][0][0]}
    series = [
        {g: Series(number, g, Extent.read(results[g][k])) for g in rows} for k, number in enumerate(numbers)
    ]
    summarise(groups, [each for by_group in series for each in by_group.values()])
    return {
        parts[g].group: Errors.of(rows[g], [_moments(by_group[g], rows[g]) for by_group in series])
        for g in rows
    }


def rows(source: SqlSide, request: RowsOf) -> list[pa.ChunkedArray]:
    def named(name: str, labels: pa.ChunkedArray) -> pa.ChunkedArray:
        distinct = labels.unique()
        names = [source.level_of(name, label) for label in distinct.to_pylist()]
        return pa.array(names, pa.string()).take(pc.index_in(labels, distinct))

    values = [*(source.number(name).double for name in request.numbers), *map(source.label, request.labels)]
    selected = ", ".join(f"{value} AS x{k}" for k, value in enumerate(values))
    batches = source.fetch(f"SELECT {selected}\nFROM {source.table}")
    split = len(request.numbers)
    types = [pa.float64()] * split + [pa.string()] * len(request.labels)
    columns = [pa.chunked_array([batch[k].cast(to) for batch in batches], to) for k, to in enumerate(types)]
    return [*columns[:split], *map(named, request.labels, columns[split:])]


def _survey(
    groups: Groups, terms: Sequence[tuple[str, Sequence[str]]]
) -> tuple[dict[int, Part], dict[int, list[list[Any]]]]:
    parts, results = groups.survey(terms, at_most=MAX_GROUPS + 1)
    if len(parts) > MAX_GROUPS:
        raise too_many_groups(groups.ways[0])
    return parts, results


def _losses(error: str, label_size: str) -> list[str]:
    """In the order of `Losses`. With neither overflow nor underflow, which are errors in some databases."""

    def guarded(term: str, most: str) -> str:
        return (
            f"CASE WHEN abs{error} > {most} THEN {INFINITY} WHEN abs{error} < 1e-150 THEN 0 ELSE {term} END"
        )

    squared, relative = f"{error} * {error}", f"abs{error} / {label_size}"
    return [error, f"abs{error}", guarded(squared, "1.3e154"), guarded(relative, "1e290")]


def _moments(series: Series, rows: int) -> Moments:
    """An error whose square overflows counts as infinite, and is not dropped."""
    bins = series.bins
    if bins.total < rows or bins.high[-1] == math.inf:
        return Moments(math.inf, math.inf)
    return Moments(-math.inf, math.inf) if bins.low[0] == -math.inf else series.moments
