"""Times may move on, and fall on other days of the week. They may not change their hours, or leap."""

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Display, column_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.kinds.contents import tally_of
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.profiles.periods import moment_of
from airflow_drift.stats.distributions import Bins, Floats
from airflow_drift.stats.ordered import count_at_most, quantiles
from airflow_drift.stats.rates import Rate, rate_change, rates_p_value

_DAY = 24
_LEAST_REACH = 5.5 * 365 * _DAY
_ROOM = 3
"""An hour may be this many times as busy as in train."""
_SHIFT = 6
"""A train side of fewer hours than this does not show when the day's rows come."""


@column_measure(kinds=["time"], warn=0.005, block=0.02, largest=1, rank=5)
def far_times(column: ColumnPair) -> Finding | None:
    """The added share of times that are years away from train's, or are no times at all."""
    hours = column.derived.get("hour")
    if not (hours and hours.train.numbers and all(column.counts)) or 2 * hours.counts[0] < column.counts[0]:
        return None
    train, test = _bins(hours)
    # The message names years by these ends, so no handful of rows may set them.
    outer = max(0.01, min(formatting.MIN_NAMED_ROWS / max(train.total, 1), 0.5))
    low, high = quantiles(train, [outer, 1 - outer])
    reach = max((high - low) / 2, _LEAST_REACH)
    # Where train has many such, as 9999-12-31 for "still open", their share is free to move.
    has_unread = hours.counts[0] < 0.99 * column.counts[0]
    outliers = {
        f"before {_year(low - reach)}": _beyond(train, test, low, -reach),
        f"after {_year(high + reach)}": _beyond(train, test, high, reach),
        "unreadable, or at the end of the calendar": [
            0 if has_unread else total - read for total, read in zip(column.counts, hours.counts, strict=True)
        ],
    }
    before, after = map(Rate, map(sum, zip(*outliers.values(), strict=True)), column.counts)
    where = max(outliers, key=lambda name: outliers[name][1])
    return measured(
        "far_times",
        rate_change(before, after),
        size=max(after.share - before.share, 0),
        train_value=before.share,
        test_value=after.share,
        message=f"times {where}: {formatting.percent_change(before.share, after.share)}",
        advice="Look for a default date, another format, or an epoch in another unit."
        if after.hits
        else None,
    )


def _bins(hours: ColumnPair) -> list[Bins]:
    """Hours since 1970. A side in which no time can be read has none."""
    empty = Bins(np.empty(0), np.empty(0), np.empty(0, np.int64))
    return [
        Bins(each.bins.low + each.origin, each.bins.high + each.origin, each.bins.counts) if each else empty
        for each in (hours.train.numbers, hours.test.numbers)
    ]


def _year(hour: float) -> int:
    return int(1970 + hour // (365.2425 * _DAY))


def _beyond(train: Bins, test: Bins, edge: float, reach: float) -> list[int]:
    """Each side's times past `reach` from the edge; none if test's lead up to there without a break."""
    if not test.total:
        return [0, 0]
    fence = edge + reach
    if abs(np.diff(count_at_most(test, [edge + reach / 2, fence]))[0]) >= 0.02 * test.total:
        return [0, 0]
    if reach > 0:
        return [int(train.counts[train.high > fence].sum()), int(test.counts[test.low > fence].sum())]
    return [int(train.counts[train.low < fence].sum()), int(test.counts[test.high < fence].sum())]


def hour_shares(bins: Bins) -> Floats:
    """A bin of several hours is spread over them."""
    hours = np.arange(_DAY)
    covers = (bins.low[:, None] <= hours) & (hours <= bins.high[:, None])
    return np.asarray(bins.counts / np.maximum(covers.sum(axis=1), 1) @ covers / bins.total)


@column_measure(
    kinds=["time"],
    warn=0.1,
    block=0.2,
    largest=1,
    rank=16,
    display=Display(restated_by=["far_times", "repetition"]),
)
def time_of_day(column: ColumnPair) -> Finding | None:
    """The share of rows at hours when train is quiet. An hour's shift, as for summer time, does not count."""
    if not (clock := column.derived_column("hour_of_day")):
        return None
    train, test = (hour_shares(side.bins) for side in clock.numbers)
    # Times of day with no date are taken to be from whole days.
    hours = column.derived_column("hour")
    spans = [quantiles(side, [0.02, 0.98]) for side in _bins(hours)] if hours else []
    if spans and not _shows_the_day(*spans):
        return Finding(
            measure="time_of_day", reason="under_a_day", message="train covers too little of a day"
        )
    part_of_day = min((np.ptp(spans[1]) + 1) / _DAY, 1) if spans else 1
    busiest_nearby = np.max([np.roll(train, step) for step in (-1, 0, 1)], axis=0)
    excess = np.maximum(test - _ROOM * busiest_nearby / part_of_day, 0)
    shares = [float(side[excess > 0].sum()) for side in (train, test)]
    before, after = (Rate(round(share * n), n) for share, n in zip(shares, _moments(column), strict=True))
    shift = _shift(train, test)
    is_other_days = bool(spans) and _is_a_weekend(spans[0]) != _is_a_weekend(spans[1])
    return Finding(
        measure="time_of_day",
        value=excess.sum(),
        size=excess.sum(),
        p_value=min(rates_p_value(before, after) * _DAY, 1),
        at_most="warn" if is_other_days and abs(shift) < _SHIFT - 1 else None,
        train_value=shares[0],
        test_value=shares[1],
        message=f"rows at hours that are quiet in train: {formatting.percent_change(*shares)}",
        advice=f"Times look {abs(shift)} hours {'later' if shift > 0 else 'earlier'}: check the time zone."
        if shift
        else None,
    )


def _shows_the_day(train: Floats, test: Floats) -> bool:
    """Whether train shows at which hours rows come.

    It must span a whole day, or span a working day with test ending at least a day after it began.
    """
    covered = np.ptp(train) + 1
    return bool(covered >= _DAY - 1 or (covered >= _SHIFT and abs(test[1] - train[0]) >= _DAY))


def _moments(column: ColumnPair) -> list[int]:
    """How many distinct times each side has. Rows that one load gave the same time count once."""
    seconds = column.derived_column("seconds")
    tallies = [tally_of(side) for side in (seconds.train, seconds.test)] if seconds else [None, None]
    return [each.distinct if each else rows for each, rows in zip(tallies, column.counts, strict=True)]


def _shift(train: Floats, test: Floats) -> int:
    """The hours that turn train's day into test's, or 0 if none do."""
    left = {step: np.abs(np.roll(train, step) - test).sum() / 2 for step in range(-11, 13)}
    best = min(left, key=left.__getitem__)
    return best if left[best] < left[0] / 4 else 0


def _is_a_weekend(span: Floats) -> bool:
    middle = moment_of(float(span.mean()) * 3600)
    return bool(np.ptp(span) <= 2.5 * _DAY and middle.weekday() >= 5)
