"""Scores and regression errors of one group of rows."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from airflow_drift.engines.stream import cells, numbers
from airflow_drift.engines.stream.memory import Chunks, Workspace
from airflow_drift.engines.stream.ordering import sort_values
from airflow_drift.engines.stream.rows import sample_rows
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.predictions import PROBABILITY_FLOOR, Errors, Moments, Scores


def side_by_side(*chunks: pa.Array) -> pa.StructArray:
    """Join columns, as floats, so that they are grouped and filtered together."""
    names = [str(index) for index in range(len(chunks))]
    return pa.StructArray.from_arrays([pa.array(cells.as_floats(chunk)) for chunk in chunks], names)


def summarise_scores(
    rows: Chunks, cutoff: float, paired: bool, allowance: int, workspace: Workspace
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

    over, sums = 0, []
    for values, times in runs():
        over += times * (len(values) - int(values.searchsorted(cutoff)))
        p = np.clip(values, PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR)
        sums.append([times * terms.sum() for terms in (np.log(p), np.log1p(-p), p, p * p)])
    sum_log, sum_log_complement, total, squares = map(math.fsum, zip(*sums, strict=True))
    pairs = None
    if paired:
        both = {
            "score": usable.map(lambda chunk: chunk.field(0)),
            "other": usable.map(lambda chunk: chunk.field(1)),
        }
        pairs = sample_rows(both, workspace)
    return Scores(numbers.bins(ordered, allowance), over, sum_log, sum_log_complement, total, squares, pairs)


def summarise_errors(rows: Chunks, has_champion: bool, workspace: Workspace) -> Errors | None:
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
    return Errors(
        count,
        moments_of(lambda label, *_: label),
        moments_of(lambda label, prediction, *_: np.abs(prediction - label)),
        moments_of(lambda label, prediction, *_: (prediction - label) ** 2),
        moments_of(lambda label, prediction, champion: (prediction - label) ** 2 - (champion - label) ** 2)
        if has_champion
        else None,
    )


def _where_all(chunk: pa.StructArray, test: Callable[[Floats], cells.Array]) -> pa.StructArray:
    keep = np.logical_and.reduce([test(field.to_numpy()) for field in chunk.flatten()])
    return chunk if keep.all() else chunk.filter(keep)
