"""Giving each finding that moved its precedent, and finding the periods of train that are broken."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.findings import Finding
from airflow_drift.core.registry import Measure, built_in, table_measure
from airflow_drift.measures.past.assessment import Assessment, Review, with_precedent
from airflow_drift.measures.past.calendar import follows_calendar
from airflow_drift.measures.past.heaps import SPIKES
from airflow_drift.measures.past.periods import FEWEST_PERIODS, Period
from airflow_drift.measures.past.signatures import DISTRIBUTION, LEVELS, Readings, Series, Signature
from airflow_drift.measures.past.tails import OUTLIERS
from airflow_drift.measures.subjects import ColumnPair, TablePair
from airflow_drift.profiles.requests import DerivedColumn
from airflow_drift.profiles.tables import Side, TableProfile


def with_precedents(
    tables: TablePair, findings: list[Finding], measures: Mapping[str, Measure]
) -> list[Finding]:
    """Only those that are at least half the way to a limit are looked into."""
    if not (tables.past.timeline or tables.past.runs):
        return findings
    moved = {
        id(each): each
        for each in findings
        if each.measure in measures and _has_moved(measures[each.measure], each)
    }

    @cache
    def slices_by(segment: str) -> Mapping[int, TableProfile]:
        features = sorted({each.feature or "" for each in moved.values() if each.segment_column == segment})
        return tables.past.in_segments(segment, features) if tables.past.in_segments else {}

    @cache
    def is_calendar(name: str) -> bool:
        return follows_calendar(tables, name)

    def annotated(finding: Finding) -> Finding:
        signature, timeline = measures[finding.measure].signature, tables.past.timeline
        assert signature
        names = filter(None, (finding.feature, finding.other_feature))
        if (
            timeline
            and signature.follows_time
            and finding.reason != "respelt"
            and any(map(is_calendar, names))
        ):
            words = f"it follows from {timeline.column}"
            return replace(finding, novelty=0, precedent=words, message=f"{finding.message}; {words}")
        by = finding.segment_column
        segmented = slices_by(by) if by and tables.past.is_sliced else {}
        found = _Place(tables, finding, signature, segmented).assessment()
        if signature is OUTLIERS and found and (finding.size or 0) > 2 * found.readings.typical[-1] + 0.01:
            # Most of what is out of range is the bulk, which moved as one.
            found = _Place(tables, finding, DISTRIBUTION, segmented).assessment()
        return with_precedent(finding, found)

    return [annotated(each) if id(each) in moved else each for each in findings]


def _has_moved(measure: Measure, finding: Finding) -> bool:
    return None not in (measure.signature, finding.feature, finding.size) and measure.is_noticeable(finding)


class _Place:
    """What one signature reads of one feature, in all rows or in one segment."""

    def __init__(
        self, tables: TablePair, finding: Finding, signature: Signature, segmented: Mapping[int, TableProfile]
    ) -> None:
        self._tables, self._finding, self._signature, self._segmented = tables, finding, signature, segmented
        column = tables.columns[finding.feature or ""]
        self._column = column.derived.get(signature.derived_column or "", column)
        self._sides = [part for side in (tables.train, tables.test) if (part := self._part(side))]

    def assessment(self) -> Assessment | None:
        past = self._tables.past
        found = self._against(past.periods)
        if past.is_sliced and past.runs and not (found and (found.novelty or 0) <= 1):
            found = self._against([*past.slices, *past.runs])
        if found and found.novelty is not None and self._tables.has_train_rows and not past.is_sliced:
            return replace(found, train_novelty=self._novelty_of_train(found))
        return found

    def review(self, periods: Sequence[Period]) -> Review | None:
        if len(self._sides) < 2 or not (known := self._readable(periods, "test")):
            return None
        readings = self._read(list(known), list(known.values()))
        features = self._finding.feature, self._finding.other_feature
        return Review(self._signature, readings, list(known), self._tables.past, features)

    def _against(self, periods: Sequence[Period]) -> Assessment | None:
        return review.assessment if (review := self.review(periods)) else None

    def _novelty_of_train(self, of_test: Assessment) -> float:
        """Runs say nothing of today's train, so it needs a precedent too: a side of an earlier good run."""
        good = list(compress(of_test.periods, of_test.is_good))
        tests, trains = self._readable(good, "test"), self._readable(good, "train")
        vectors = self._read([*tests, *trains], [*tests.values(), *trains.values()]).vectors
        distances = np.linalg.norm(vectors[:-2] - vectors[-2], self._signature.norm, axis=1)
        return float(np.nanmin(distances)) / of_test.usual_distance

    def _read(self, periods: list[Period], profiles: list[TableProfile]) -> Readings:
        train, test = (side.columns[self._column.name] for side in self._sides)
        column = (
            self._column if train is self._column.train else replace(self._column, train=train, test=test)
        )
        assert self._signature.read
        return self._signature.read(
            Series(column, [*profiles, *self._sides], self._finding, self._tables, periods)
        )

    def _readable(self, periods: Sequence[Period], side: Side) -> dict[Period, TableProfile]:
        def load(period: Period) -> TableProfile | None:
            is_segmented = self._segmented and period in self._tables.past.slices
            return self._segmented.get(period.number) if is_segmented else period.load(side)

        return {period: part for period in periods if (part := self._part(load(period)))}

    def _part(self, profile: TableProfile | None) -> TableProfile | None:
        """The segment, with the derived column in its column's place, if it has enough to read."""
        name, by, derived_column = (
            self._column.name,
            self._finding.segment_column,
            self._signature.derived_column,
        )
        if profile and by is not None:
            profile = profile.segments.get(by, {}).get(self._finding.segment_value)
        if profile and derived_column:
            found = profile.derived.get(DerivedColumn(name, derived_column))
            profile = TableProfile(profile.rows, {name: found}) if found else None
        return profile if profile and self._signature.can_read(self._column, profile) else None


@table_measure(
    needs_past=True,
    block=1,
    largest=1,
    limited_in="features",
    limit_text=None,
    rank=6,
)
def broken_period(tables: TablePair) -> Iterator[Finding]:
    """A period of train that is unlike the others warns. It blocks if test is like that period."""
    for name, its_reviews in tables.shared(reviews).items():
        assessments = (each.assessment for each in its_reviews if each.may_have_break)
        column, broken = tables.columns[name], [each for each in assessments if each and each.is_broken.any()]
        if broken and not follows_calendar(tables, name):
            worst = max(broken, key=lambda each: each.is_like_broken)
            yield replace(broken_finding(worst), feature=name, feature_kind=column.kind.name)


def reviews(tables: TablePair) -> dict[str, list[Review]]:
    """Train's own periods, for each feature by each of its signatures."""
    found = {}
    for name, column in tables.compared.items() if tables.past.is_sliced else ():
        blank = Finding(measure="broken_period", feature=name)
        places = (_Place(tables, blank, signature, {}) for signature in _signatures(column))
        found[name] = [each for place in places if (each := place.review(tables.past.slices))]
    return found


def _signatures(column: ColumnPair) -> list[Signature]:
    measures = (each for each in built_in("drift").values() if each.scope == "column")
    found = [each.signature for each in measures if each.signature and each.applies_to(column.kind)]
    # A number may have an odds ratio, but is no set of levels. A level that came to stay is a spike.
    is_levels = column.kind.compared_as == "categorical"
    found = [*found, SPIKES] if is_levels else [each for each in found if each is not LEVELS]
    return [signature for signature in dict.fromkeys(found) if signature.finds_broken]


def broken_finding(found: Assessment) -> Finding:
    typical = found.readings.typical[: len(found.periods)]
    labels = [
        period.label for period, is_broken in zip(found.periods, found.is_broken, strict=True) if is_broken
    ]
    which = f"{formatting.listing(labels, 3)} {'is' if len(labels) == 1 else 'are'}"
    values = (
        f"{found.name} {found.span(typical[found.is_broken])}, against {found.span(typical[found.is_good])}"
    )
    message = f"in train, {which} unlike the other {found.noun}s ({values})"
    return Finding(
        measure="broken_period",
        value=float(found.is_like_broken),
        size=float(found.is_like_broken),
        at_least="warn",
        message=f"{message}, and so is test" if found.is_like_broken else message,
        advice="One of the two is wrong. Fix those periods at the source, or leave them out of train.",
    )


@table_measure(limited_in=None, is_note=True, rank=0)
def past_periods(tables: TablePair) -> Finding | None:
    """How many past periods the run was judged against, and where they came from."""
    past = tables.past
    if tables.policy.period and not past.timeline:
        message = "the policy has a `period`, but there is no time column on which test lies after train"
        return Finding(
            measure="past_periods",
            size=1,
            at_least="warn",
            reason="no_time",
            message=message,
            advice="Name it as `time`.",
        )
    if not (past.timeline or past.runs):
        return None
    count = len(past.periods) if past.is_sliced else sum(not run.is_rejected() for run in past.runs)
    by = f"{past.timeline.unit}s of {past.timeline.column}" if past.timeline else ""
    if count >= FEWEST_PERIODS:
        message = f"{count} {by} in train" if past.is_sliced else f"{count} earlier runs"
        return Finding(measure="past_periods", value=count, message=f"judged against {message}")
    has = [f"{len(past.slices)} whole {by} in train"] * bool(by and tables.has_train_rows)
    has.append(formatting.plural(count, "earlier run"))
    limits = (
        "only what was accepted is usual"
        if any(run.is_accepted for run in past.runs)
        else "the fixed limits apply"
    )
    message = f"with {' and '.join(has)}, {limits}: it takes {FEWEST_PERIODS} to learn what is usual"
    return Finding(measure="past_periods", value=count, reason="too_few_periods", message=message)
