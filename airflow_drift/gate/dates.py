"""Whether test covers its whole period, and its dates carry on from those of earlier runs."""

from dataclasses import replace
from itertools import pairwise

from airflow_drift.core.findings import ROWS, Finding
from airflow_drift.gate.past import Margins, Past
from airflow_drift.profiles.periods import LENGTHS, end_of, label_of, moment_of, period_of, start_of
from airflow_drift.signals.periods import RUNS_OF_A_HABIT, Period, Place


def latest_places(past: Past, column: str) -> dict[Period, Place]:
    """Of the last good runs before this one's data time, oldest first."""
    good = set(past.good_runs(ROWS)) & set(past.good_runs((None, "wrong_dates")))
    earlier = (each for each in past.runs if each in good and each.run and not each.run.is_of_this_time)
    return dict([(run, place) for run in earlier if (place := run.place_on(column))][-RUNS_OF_A_HABIT:])


def wrong_dates(past: Past, has_train_rows: bool) -> Finding | None:
    timeline = past.timeline
    if not (timeline and timeline.shown and (places := latest_places(past, timeline.column))):
        return None
    if any(later.end <= earlier.start for earlier, later in pairwise(places.values())):
        return None  # These batches do not come in time order.
    (run, place), now = list(places.items())[-1], past.data_time
    # A source that was behind may catch up with the data time. Only one that ran ahead before may pass it.
    ends = (each.end + (now - one.run.data_time).total_seconds() for one, each in places.items() if one.run)
    furthest = max(past.clock(now), *ends)
    is_back, is_ahead = timeline.last < place.start, timeline.first >= furthest + 2 * LENGTHS[place.unit]
    finding = Finding(measure="wrong_dates", value=is_back or is_ahead, size=is_back or is_ahead)
    if not finding.size:
        return finding
    # Tables of several times may share a name at first. A baseline's own runs are all of one series.
    is_a_series = len(places) >= (RUNS_OF_A_HABIT if has_train_rows else 2)
    reaches, then = (
        label_of(period_of(at, place.unit), place.unit) for at in (timeline.shown[1], place.end - 1)
    )
    return replace(
        finding,
        at_least="warn",
        at_most=None if is_a_series else "warn",
        message=f"dates {'go backwards' if is_back else 'leap ahead'}: {timeline.column} reaches {reaches} "
        f"for the data time {now:%Y-%m-%d}, after {then} in {run.label}",
        advice="Look for an old file, a wrong clock or a misread date. Give a backfill its own `data_time`.",
    )


def cut_short(past: Past, rows: int) -> Finding | None:
    """It only warns unless the policy sets `period`, or earlier runs covered clearly more."""
    if not ((timeline := past.timeline) and rows and (margins := _widest_margins(past, timeline.unit))):
        return None
    unit, spare = timeline.unit, LENGTHS[timeline.unit] / 20
    late_start = timeline.first - start_of(period_of(timeline.first, unit), unit)
    early_end = end_of(timeline.number, unit) - timeline.last
    # A test side that starts in mid-period, such as the last seven days, is not meant to end with one.
    is_cut = late_start <= margins[0] + spare and early_end > 1.25 * margins[1] + spare
    finding = Finding(measure="cut_short", value=is_cut, size=is_cut, test_value=rows)
    if not is_cut:
        return finding
    form = {"hour": "%Y-%m-%d %H:%M", "day": "%Y-%m-%d %H:00"}.get(unit, "%Y-%m-%d")
    number, message = timeline.number, f"the last {unit} is cut short"
    if timeline.shown and period_of(timeline.shown[1], unit) == number:
        ends, due = (moment_of(at).strftime(form) for at in (timeline.shown[1], end_of(number, unit) - 1))
        message = (
            f"{label_of(number, unit)} is cut short: its {rows:,} rows end on {ends}, and the {unit} on {due}"
        )
    return replace(
        finding,
        at_least="warn",
        at_most=None if timeline.is_declared or timeline.due else "warn",
        message=message,
        advice="Wait for the load to finish. If test is meant to be shorter, say so, as with `period: day`.",
    )


def _widest_margins(past: Past, unit: str) -> Margins | None:
    """Of train's slices, or else of the good earlier runs."""
    tested = (run.details.get("past", {}) for run in past.good_runs(ROWS))
    margins = (
        past.margins
        if len(past.margins) > 1
        else [each["margins"] for each in tested if each.get("period") == unit]
    )
    return (max(start for start, _ in margins), max(end for _, end in margins)) if margins else None
