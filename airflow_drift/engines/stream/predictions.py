"""Scores and regression errors by group, and the rows of predictions themselves."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_drift.engines.stream import cells, numbers
from airflow_drift.engines.stream.groups import group_rows, split
from airflow_drift.engines.stream.memory import Chunks, Workers, Workspace
from airflow_drift.engines.stream.ordering import sort_values
from airflow_drift.engines.stream.reading import StoredTable
from airflow_drift.engines.stream.rows import sample_rows
from airflow_drift.profiles.requests import ErrorsOf, Field, RowsOf, ScoresOf
from airflow_drift.stats.distributions import Floats, Resolution
from airflow_drift.stats.predictions import (
    LABEL_FLOOR,
    PROBABILITY_FLOOR,
    TENTHS,
    Errors,
    Group,
    Moments,
    Scores,
)

_LOSSES: tuple[Callable[[Floats, Floats], Floats], ...] = (
    lambda label, output: output - label,
    lambda label, output: np.abs(output - label),
    lambda label, output: (output - label) ** 2,
    lambda label, output: np.abs(output - label) / np.maximum(np.abs(label), LABEL_FLOOR),
)


def scores(table: StoredTable, request: ScoresOf, workers: Workers) -> dict[Group, Scores]:
    is_single = table.columns[request.score].source.single_precision
    cutoff = float(np.float32(request.cutoff)) if is_single else request.cutoff
    with workers.workspace() as workspace:
        groups = _by_group(table, [request.score, request.paired_with], request.by, workspace)
        settings = cutoff, request.paired_with is not None, numbers.affordable(len(groups))
        jobs = {group: partial(_scores, rows, *settings) for group, rows in groups.items()}
        found = workers.run(jobs, f"summarising {request.side} scores")
    return {group: summary for group, summary in found.items() if summary}


def errors(table: StoredTable, request: ErrorsOf, workers: Workers) -> dict[Group, Errors]:
    with workers.workspace() as workspace:
        groups = _by_group(
            table, [request.label, request.prediction, request.champion], request.by, workspace
        )
        jobs = {group: partial(_errors, rows, request.champion is not None) for group, rows in groups.items()}
        found = workers.run(jobs, f"summarising {request.side} errors")
    return {group: summary for group, summary in found.items() if summary}


def rows(table: StoredTable, request: RowsOf, _: Workers) -> list[pa.ChunkedArray]:
    def named(chunk: pa.Array) -> pa.Array:
        values = cells.decode(chunk)
        distinct = values.unique()
        return pa.array(cells.names_of(distinct), pa.string()).take(pc.index_in(values, distinct))

    floats = (map(cells.as_floats, table.columns[name].chunks) for name in request.numbers)
    texts = (map(named, table.columns[name].chunks) for name in request.labels)
    return [
        *(pa.chunked_array(list(chunks), pa.float64()) for chunks in floats),
        *(pa.chunked_array(list(chunks), pa.string()) for chunks in texts),
    ]


def _by_group(
    table: StoredTable, names: Sequence[str | None], by: Sequence[Field], workspace: Workspace
) -> dict[Group, Chunks]:
    """Join columns, as floats, so that they are grouped and filtered together."""

    def side_by_side(*chunks: pa.Array) -> pa.StructArray:
        floats = [pa.array(cells.as_floats(chunk)) for chunk in chunks]
        return pa.StructArray.from_arrays(floats, list(map(str, range(len(chunks)))))

    first, *others = (table.columns[name].chunks for name in names if name is not None)
    return split(first.map(side_by_side, *others), group_rows(table, by, workspace.spill), workspace)


def _scores(
    rows: Chunks, cutoff: float, paired: bool, resolution: Resolution, workspace: Workspace
) -> Scores | None:
    """From rows of a score and, if paired, another. None if no row has them."""
    usable = rows.map(lambda chunk: _where_all(chunk, lambda values: ~np.isnan(values)))
    ordered = sort_values((chunk.field(0).to_numpy() for chunk in usable), rows.rows, workspace)
    if not ordered.total:
        return None

    def runs() -> Iterator[tuple[Floats, int]]:
        yield from ((window, 1) for window in ordered.windows())
        yield np.array([-np.inf]), ordered.negative_infinite
        yield np.array([np.inf]), ordered.positive_infinite

    over, sums, tenths = 0, [], np.zeros((2, 10))
    for values, times in runs():
        over += times * (len(values) - int(values.searchsorted(cutoff)))
        p = np.clip(values, PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR)
        sums.append([times * terms.sum() for terms in (np.log(p), np.log1p(-p), p, p * p)])
        parts = np.split(p, values.searchsorted(TENTHS, "right"))
        tenths += times * np.array([[len(part), part.sum()] for part in parts]).T
    sum_log, sum_log_complement, total, squares = map(math.fsum, zip(*sums, strict=True))
    pairs = None
    if paired:
        both: dict[Field, Chunks] = {
            "score": usable.map(lambda chunk: chunk.field(0)),
            "other": usable.map(lambda chunk: chunk.field(1)),
        }
        pairs = sample_rows(both, workspace)
    bins = numbers.bins(ordered, resolution)
    return Scores(bins, over, sum_log, sum_log_complement, total, squares, tenths, pairs)


def _errors(rows: Chunks, has_champion: bool, workspace: Workspace) -> Errors | None:
    """From rows of a label, a prediction and perhaps the champion's. None if no row has them."""
    usable = rows.map(lambda chunk: _where_all(chunk, np.isfinite))
    count = sum(map(len, usable))

    def moments_of(term: Callable[..., Floats]) -> Moments:
        terms = (term(*(field.to_numpy() for field in chunk.flatten())) for chunk in usable)
        with np.errstate(over="ignore", invalid="ignore"):
            ordered = sort_values(terms, count, workspace)
        if ordered.finite < count:  # an error too large to square is not one to leave out
            return Moments(
                -math.inf if ordered.finite + ordered.negative_infinite == count else math.inf, math.inf
            )
        return numbers.moments(ordered)

    if not count:
        return None
    terms: list[Callable[..., Floats]] = [lambda label, *_: label, lambda label, *_: np.abs(label)]
    terms += [lambda label, own, *_, loss=loss: loss(label, own) for loss in _LOSSES]
    if has_champion:
        terms += [lambda label, _, other, loss=loss: loss(label, other) for loss in _LOSSES]
        terms += [
            lambda label, own, other, loss=loss: loss(label, own) - loss(label, other) for loss in _LOSSES
        ]
    return Errors.of(count, list(map(moments_of, terms)))


def _where_all(chunk: pa.StructArray, test: Callable[[Floats], cells.Array]) -> pa.StructArray:
    keep = np.logical_and.reduce([test(field.to_numpy()) for field in chunk.flatten()])
    return chunk if keep.all() else chunk.filter(keep)
