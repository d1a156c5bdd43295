"""Signals that are a share of faulty rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from airflow_drift.measures.categories.placeholders import is_placeholder
from airflow_drift.signals.readings import Reading
from airflow_drift.signals.signal import Signal, Trace, angle, of_shares
from airflow_drift.stats.novelty import Rule


def _nulls(readings: Sequence[Reading]) -> Iterator[Trace]:
    yield of_shares("NULL", [each.missing for each in readings], [each.rows for each in readings])


def _placeholders(readings: Sequence[Reading]) -> Iterator[Trace]:
    names = set(filter(is_placeholder, {name for each in readings for name in each.values}))
    hits = [sum(each.values.get(name, 0) for name in names) for each in readings]
    yield of_shares("placeholders", hits, [each.count for each in readings])


def _commonest(readings: Sequence[Reading]) -> Iterator[Trace]:
    tops = [each.top or max(each.values.values(), default=0) for each in readings]
    yield of_shares("commonest value", tops, [each.count for each in readings], np.asarray)


def _off_grid(readings: Sequence[Reading]) -> Iterator[Trace]:
    hits, rows = [each.off_grid for each in readings], [each.rows * bool(each.slabs) for each in readings]
    yield of_shares("rows of one made-up value", hits, rows, np.asarray)


def _filled(readings: Sequence[Reading]) -> Iterator[Trace]:
    """The rows that are neither NULL nor a number that most others have."""

    def background(each: Reading) -> int:
        top = max(each.values.values(), default=0)
        return top if each.slabs and 2 * top > each.count else 0

    hits = [each.rows - each.missing - background(each) for each in readings]
    yield of_shares(
        "rows with a value", hits, [each.rows for each in readings], lambda shares: -angle(shares)
    )


def _new_levels(readings: Sequence[Reading]) -> Iterator[Trace]:
    rows = [0 if each.new is None else each.count for each in readings]
    yield of_shares("new levels", [(each.new or 0) * each.count for each in readings], rows, np.sqrt)


SIGNALS = (
    Signal(("missing",), _nulls, Rule(0.5, is_fault=True, least_gradual=0.35), follows_time=False),
    Signal(("placeholders",), _placeholders, Rule(0.6, is_fault=True), follows_time=False),
    Signal(("repetition",), _commonest, Rule(0.08, noise=1, is_fault=True, builds_up=False), is_proof=True),
    Signal(("spike",), _off_grid, Rule(0.1, noise=0, is_fault=True), is_proof=True, follows_time=False),
    Signal(("constant",), _commonest, Rule(0.1, noise=0, is_fault=True), is_watched=False),
    Signal(("dried_up",), _filled, Rule(0.3, most=np.pi, is_fault=True), is_watched=False),
    Signal(("unseen",), _new_levels, Rule(0.25, noise=0, is_fault=True, has_regimes=False), is_watched=False),
)
