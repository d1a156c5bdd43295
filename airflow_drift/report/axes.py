"""The axis that a numeric feature's histogram and Q-Q plot share, chosen so that the bulk of it shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

import numpy as np

from airflow_drift.stats.distributions import Bins, Floats
from airflow_drift.stats.ordered import count_at_most, quantiles
from airflow_drift.stats.rounding import round_step

MAX_DISCRETE_VALUES = 24
MAX_BARS = 28
_TICK_CHARACTERS = 40
"""About how much text fits along an axis."""
_HUGE = 1e300
"""Differences of values within this do not overflow."""


@dataclass(frozen=True)
class DiscreteAxis:
    """One bar for each value. Bar `i` is centred on position `i`."""

    values: Floats
    labels: list[str]

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return _thinned(list(enumerate(self.labels)))

    def shares(self, bins: Bins) -> Floats:
        return np.bincount(np.searchsorted(self.values, bins.low), bins.counts, len(self.values)) / bins.total

    def locate(self, value: float) -> tuple[float, str]:
        place = int(np.searchsorted(self.values, value))
        return place, self.labels[place]


@dataclass(frozen=True)
class WindowAxis:
    """Bars of equal width over a window, and set apart on either side, one for all that lies beyond it."""

    edges: Floats
    step: float
    origin: int
    has_below: bool
    has_above: bool

    @property
    def labels(self) -> list[str]:
        edges = self._edge_labels
        inside = [f"{low} to under {high}" for low, high in pairwise(edges)]
        return [*[f"< {edges[0]}", ""] * self.has_below, *inside, *["", f"≥ {edges[-1]}"] * self.has_above]

    @property
    def ticks(self) -> list[tuple[float, str]]:
        labels = self.labels
        beyond = [(0, labels[0])] * self.has_below + [(len(labels) - 1, labels[-1])] * self.has_above
        edges = [(self._start + index, label) for index, label in enumerate(self._edge_labels)]
        room = _stride(edges)
        first = -round(self.edges[0] / self.step) % room  # so that ticks fall on round values
        clear = [tick for tick in edges[first::room] if all(abs(tick[0] - at) >= room for at, _ in beyond)]
        return sorted([*beyond, *clear])

    def shares(self, bins: Bins) -> Floats:
        under = count_at_most(bins, np.nextafter(self.edges, -np.inf)) / bins.total
        below, above = [under[0], 0] * self.has_below, [0, 1 - under[-1]] * self.has_above
        return np.concatenate([below, np.diff(under), above])

    def locate(self, value: float) -> tuple[float, str]:
        if self.edges[0] <= value < self.edges[-1]:
            position = self._start + (value - self.edges[0]) / self.step
            return round(position, 2), _label(value, self.origin, self._decimals + 1)
        return (0, self.labels[0]) if value < self.edges[0] else (len(self.labels) - 1, self.labels[-1])

    @property
    def _start(self) -> float:
        return 2 * self.has_below - 0.5

    @property
    def _decimals(self) -> int:
        return -math.floor(math.log10(self.step))

    @property
    def _edge_labels(self) -> list[str]:
        return [_label(edge, self.origin, self._decimals) for edge in self.edges]


def choose_axis(sides: Sequence[Bins], origin: int) -> DiscreteAxis | WindowAxis:
    """An axis for sides that are not empty and whose values all lack `origin`."""
    values = np.unique(np.concatenate([bins.low for bins in sides]))
    if len(values) <= MAX_DISCRETE_VALUES and all(np.array_equal(bins.low, bins.high) for bins in sides):
        return DiscreteAxis(values, _distinct_labels(values, origin))

    low, high = _window(sides)
    bars = np.clip(math.sqrt(min(bins.total for bins in sides)), 10, MAX_BARS)
    # The edges of inexact bins lie between values, so they say nothing of whether those are whole.
    exact = np.concatenate([bins.low[bins.low == bins.high] for bins in sides])
    are_whole = len(exact) > 2 and bool(np.all(exact == np.floor(exact)))
    finest = max(1 if are_whole else 1 / _HUGE, 16 * math.ulp(max(abs(low), abs(high))))
    step = round_step(max((high - low) / bars, finest))
    # Through Decimal, as 3 * 0.1 is over 0.3 and would put that value in the bar before its own.
    multiples = range(math.floor(low / step), math.floor(high / step + 1e-9) + 2)
    edges = np.array([float(multiple * Decimal(repr(step))) for multiple in multiples])
    has_below = any(bins.low[0] < edges[0] for bins in sides)
    has_above = any(bins.high[-1] >= edges[-1] for bins in sides)
    return WindowAxis(edges, step, origin, has_below, has_above)


def _window(sides: Sequence[Bins]) -> tuple[float, float]:
    """The range that holds the bulk of every side, but no sentinel or outlier."""
    tails = [np.clip(quantiles(bins, np.array([0.005, 0.995])), -_HUGE, _HUGE) for bins in sides]
    bulks = []
    for bins, (least, most) in zip(sides, tails, strict=True):
        # Quartiles of the bins and not of the rows: a sentinel is one bin, however many rows hold it.
        first, third = np.quantile(np.clip(bins.low, least, most), [0.25, 0.75], method="nearest")
        reach = 3 * (third - first) if third > first else most - least
        near = bins.low[(bins.low >= max(least, first - reach)) & (bins.low <= min(most, third + reach))]
        bulks.append((near[0], near[-1]) if len(near) else (least, most))
    spread = [bulk for bulk in bulks if bulk[0] < bulk[1]] or bulks
    low, high = min(bulk[0] for bulk in spread), max(bulk[1] for bulk in spread)
    margin = (high - low) / 4
    extremes = [*np.concatenate(tails), *(end for bins in sides for end in (bins.low[0], bins.high[-1]))]
    ends = [low, high, *(end for end in extremes if low - margin <= end <= high + margin)]
    return float(min(ends)), float(max(ends))


def _label(value: float, origin: int, decimals: int) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    rounded = Decimal(repr(round(float(value), decimals) + 0.0))
    number = (rounded + origin).normalize()
    plain = f"{number:,f}" if abs(number) >= 10_000 else f"{number:f}"
    return min(plain, f"{number:e}", key=len) if len(plain) > 9 and not origin else plain


def _distinct_labels(values: Floats, origin: int) -> list[str]:
    """Each value with three digits, or as many more as tell them apart."""
    leading = [math.floor(math.log10(abs(value))) if 0 < abs(value) < math.inf else 0 for value in values]
    for digits in range(2, 18):
        decimals = [max(digits - power, 0) for power in leading]
        labels = [_label(value, origin, places) for value, places in zip(values, decimals, strict=True)]
        if len(set(labels)) == len(labels):
            break
    return labels


def _stride(ticks: Sequence[tuple[float, str]]) -> int:
    width = max(len(label) for _, label in ticks) + 2
    return int(round_step(max(1, len(ticks) * width / _TICK_CHARACTERS)))


def _thinned(ticks: Sequence[tuple[float, str]]) -> list[tuple[float, str]]:
    return list(ticks[:: _stride(ticks)])
