"""One signature's readings, put to the question: has test a precedent?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.findings import Finding
from airflow_drift.measures.past.periods import CYCLES, FEWEST_PERIODS, Past, Period
from airflow_drift.measures.past.signatures import Readings, Signature
from airflow_drift.stats import precedents
from airflow_drift.stats.distributions import Floats

_RECENT = 6
_EXPLAINED = 0.3
"""A precedent that leaves only this share of the distance from train explains the move, however steady
the past.
"""


@dataclass(frozen=True, eq=False)
class Assessment:
    signature: Signature
    readings: Readings
    periods: Sequence[Period]
    is_good: precedents.Flags
    is_broken: precedents.Flags
    novelty: float | None
    """None if the signature does not see what moved, and so can excuse nothing."""
    nearest: int
    """The good period that test is most like."""
    is_like_broken: bool
    usual_distance: float
    noun: str
    train_novelty: float = 0

    @property
    def name(self) -> str:
        return self.readings.name or self.signature.name

    @property
    def recent(self) -> Floats:
        return np.asarray(self.readings.typical[: len(self.periods)][self.is_good][-_RECENT:])

    def stated(self, value: float) -> str:
        return f"{self.name} {self.signature.show(value)}"

    def span(self, values: Floats) -> str:
        return " to ".join(dict.fromkeys(map(self.signature.show, (values.min(), values.max()))))

    def in_words(self) -> str:
        if (self.novelty or 0) > 1:
            # Beside slices, earlier runs are mostly the same periods again.
            count = (
                sum(period.data_time is None for period in self.periods)
                if self.noun != "run"
                else len(self.periods)
            )
            return f"unlike any of the last {formatting.plural(count, self.noun)}"
        if self.train_novelty > 1:
            return (
                f"train is unlike either side of the last {formatting.plural(len(self.periods), self.noun)}"
            )
        today, recent = self.readings.typical[-1], self.recent
        if recent.min() <= today <= recent.max():
            return f"{self.stated(today)}, within the {self.span(recent)} of recent {self.noun}s"
        then = self.signature.show(self.readings.typical[self.nearest])
        return f"{self.stated(today)}, much like the {then} of {self.periods[self.nearest].label}"


@dataclass(frozen=True, eq=False)
class Review:
    """Readings that are assessed only if someone asks."""

    signature: Signature
    readings: Readings
    periods: Sequence[Period]
    past: Past
    features: Sequence[str | None]

    @property
    def may_have_break(self) -> bool:
        """Mostly no two periods are far enough apart for one."""
        spans = np.ptp(self.readings.vectors[: len(self.periods)], axis=0)
        return not np.linalg.norm(spans, self.signature.norm) <= self.signature.least

    @cached_property
    def assessment(self) -> Assessment | None:
        return assess(self.signature, self.readings, self.periods, self.past, *self.features)


def with_precedent(finding: Finding, found: Assessment | None) -> Finding:
    if found is None or found.novelty is None:
        return finding
    words = found.in_words()
    return replace(
        finding,
        novelty=max(found.novelty, found.train_novelty),
        precedent=words,
        message=f"{finding.message}; {words}",
        usual_low=found.recent.min(),
        usual_high=found.recent.max(),
    )


def assess(
    signature: Signature, readings: Readings, periods: Sequence[Period], past: Past, *features: str | None
) -> Assessment | None:
    """`readings` start with those of `periods`, and end with train's and test's.

    None if the past is too short.
    """
    is_known = np.isfinite(readings.vectors.sum(axis=1))
    if not is_known[-2:].all():
        return None
    periods = list(compress(periods, is_known))
    kept = {name: getattr(readings, name)[is_known] for name in ("vectors", "typical", "rows")}
    readings = replace(readings, **kept)
    own = {id(period) for period in past.periods}
    is_own = np.array([id(period) in own for period in periods], dtype=bool)
    is_accepted = np.array([period.is_accepted for period in periods], dtype=bool)
    is_good = np.array([not period.is_rejected(*features) for period in periods], dtype=bool)
    # One accepted period is a precedent, though it cannot say how much periods differ.
    if (is_good & is_own).sum() < FEWEST_PERIODS and not is_accepted.any():
        return None

    count, vectors = len(periods), readings.vectors
    to_test = np.linalg.norm(vectors - vectors[-1], signature.norm, axis=1)
    is_broken, step = np.zeros(count, dtype=bool), 0.0
    if (is_good & is_own).sum() >= FEWEST_PERIODS:
        mine = np.flatnonzero(is_own)
        is_broken[mine], is_worse, step = _sort_out(
            signature, vectors[mine], to_test[mine], [periods[i] for i in mine], ~is_good[mine], past
        )
        is_good[mine] &= ~is_broken[mine] & ~is_worse
    if not is_good.any():
        return None
    nearest = int(np.where(is_good, to_test[:count], np.inf).argmin())
    noise = readings.noise * np.sqrt(1 / readings.rows[-1] + 1 / readings.rows)
    learnt = min(precedents.ROOM * step, signature.least if signature.is_capped else np.inf)
    leeway = signature.leeway * float(np.linalg.norm(vectors[nearest], signature.norm))
    span = float(np.ptp(vectors[:count][is_good])) * signature.wanders
    usual = max(learnt, leeway, span, float(noise[nearest]), _EXPLAINED * float(to_test[-2]), 1e-9)
    novelty = float(to_test[nearest]) / usual
    is_blind = novelty <= 1 and not signature.is_fault and to_test[-2] <= noise[-2] / 2
    is_like_broken = novelty > 1 and bool(is_broken[to_test[:count].argmin()])
    return Assessment(
        signature,
        readings,
        periods,
        is_good,
        is_broken,
        None if is_blind else novelty,
        nearest,
        is_like_broken,
        usual,
        past.noun,
    )


def _sort_out(
    signature: Signature,
    vectors: Floats,
    to_test: Floats,
    periods: list[Period],
    is_rejected: precedents.Flags,
    past: Past,
) -> tuple[precedents.Flags, precedents.Flags, float]:
    """Which periods are broken, which are the end of a worsening trend, and the largest ordinary step."""
    distances = precedents.distances_between(vectors, signature.norm)
    is_accepted = np.array([period.is_accepted for period in periods], dtype=bool)
    is_worse = np.zeros(len(periods), dtype=bool)
    if signature.is_fault:
        is_worse = precedents.worsening(vectors.sum(axis=1), signature.least / 2, is_accepted)
    regimes = precedents.find_regimes(distances, signature.least)
    is_broken = np.zeros(len(periods), dtype=bool)
    if past.is_sliced and past.timeline:  # Earlier runs have each been judged already.
        numbers = np.array([*(period.number for period in periods), past.timeline.number])
        cycles = CYCLES[past.timeline.unit]
        like_test, is_dead = int(to_test.argmin()), signature.is_dead(vectors)
        is_broken = precedents.broken_periods(
            distances, regimes, numbers, cycles, is_accepted, like_test, is_dead, signature.glaring
        )
    is_ordinary = ~(is_worse | is_accepted | is_rejected | is_broken)
    return is_broken, is_worse, precedents.largest_step(distances, regimes, is_ordinary, signature.least)
