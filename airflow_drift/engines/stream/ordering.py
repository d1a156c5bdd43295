"""Sorts any number of values in bounded memory.

The result always comes in windows of the same size, so sums over it do not depend, even in their last
bit, on the order of the rows, on how they were batched or on how much memory there was.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa

from airflow_drift.engines.stream.cells import Array
from airflow_drift.engines.stream.memory import Handle, Workspace
from airflow_drift.stats.binning import run_edges

WINDOW = 65_536


@dataclass
class Ordered:
    """The finite values, ascending, and a count of the infinite ones. NaN is left out."""

    windows: Callable[[], Iterator[Array]] = lambda: iter(())
    finite: int = 0
    least: float = 0
    greatest: float = 0
    """Like `least`, an `int` if the values are."""
    negative_infinite: int = 0
    positive_infinite: int = 0

    @property
    def total(self) -> int:
        return self.finite + self.negative_infinite + self.positive_infinite


def sort_values(pieces: Iterable[Array], at_most: int, workspace: Workspace) -> Ordered:
    """Sort up to `at_most` values, in memory if they fit and otherwise as runs that are merged from disk."""
    ordered = Ordered()
    if at_most <= workspace.size // 12:  # all of the workspace but its spill store
        for run in _regroup(pieces, max(1, at_most)):
            ordered.windows = _windows_of(_sort_run(run, ordered))
        return ordered

    capacity = workspace.size // 24  # a merge holds the pages, their sorted copy and what is carried over
    runs = (_sort_run(run, ordered) for run in _regroup(pieces, capacity))
    page_size = max(capacity * capacity // (2 * at_most), 256)  # one page of every run fits in half of it
    pages = [
        (run[start], workspace.spill.put_on_disk(pa.array(run[start : start + page_size])))
        for run in runs
        for start in range(0, len(run), page_size)
    ]
    merged = _merge(sorted(pages, key=lambda page: page[0]), max(1, capacity // (2 * page_size)))
    handles = [workspace.spill.put_on_disk(pa.array(window)) for window in _regroup(merged, WINDOW)]
    ordered.windows = lambda: (fetch().to_numpy() for fetch in handles)
    return ordered


def tally(ordered: Ordered) -> Iterator[tuple[Array, Array]]:
    """Yield the distinct finite values in order, each once, with their counts."""
    held: tuple[Array, Array] | None = None
    for window in ordered.windows():
        edges = run_edges(window)
        values, counts = window[edges[:-1]], edges[1:] - edges[:-1]
        if held and held[0][-1] == values[0]:
            counts[0] += held[1][-1]
            held = held[0][:-1], held[1][:-1]
        if held and len(held[0]):
            yield held
        held = values, counts
    if held:
        yield held


def _windows_of(run: Array) -> Callable[[], Iterator[Array]]:
    return lambda: (run[start : start + WINDOW] for start in range(0, len(run), WINDOW))


def _regroup(pieces: Iterable[Array], size: int) -> Iterator[Array]:
    """Copy the values into new arrays of this size, and a last one that may be shorter."""
    group, filled = np.empty(0), 0
    for piece in pieces:
        while len(piece):
            if not filled:
                # NumPy has vectorised sorts for 32 and 64 bits on every common processor.
                group = np.empty(size, piece.dtype if piece.itemsize >= 4 else np.int32)
            taken = min(len(piece), size - filled)
            group[filled : filled + taken] = piece[:taken]
            piece, filled = piece[taken:], (filled + taken) % size
            if not filled:
                yield group
    if filled:
        yield group[:filled]


def _sort_run(run: Array, ordered: Ordered) -> Array:
    """Sort in place, add the run to the counts of `ordered`, and return its finite part."""
    run.sort()
    if run.dtype.kind == "f" and not -np.inf < run[0] <= run[-1] < np.inf:
        largest = np.finfo(run.dtype).max
        start, end, nan = run.searchsorted(np.array([-largest, np.inf, np.nan], run.dtype)).tolist()
        ordered.negative_infinite += start
        ordered.positive_infinite += nan - end
        run = run[start:end]
    if len(run):
        least, greatest = run[0].item(), run[-1].item()
        ordered.least = min(least, ordered.least) if ordered.finite else least
        ordered.greatest = max(greatest, ordered.greatest) if ordered.finite else greatest
        ordered.finite += len(run)
    return run


def _merge(pages: Sequence[tuple[float, Handle]], at_once: int) -> Iterator[Array]:
    """Merge sorted pages, given in the order of their first values."""
    carried: list[Array] = []
    for start in range(0, len(pages), at_once):
        end = start + at_once
        merged = np.concatenate(list(chain(carried, (fetch().to_numpy() for _, fetch in pages[start:end]))))
        merged.sort()
        # No page still on disk holds anything lower than the next one's first value.
        settled = merged.searchsorted(pages[end][0], "right") if end < len(pages) else len(merged)
        yield merged[:settled]
        carried = [merged[settled:].copy()]
