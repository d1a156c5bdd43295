"""Whether test's dates carry on from those of the check's earlier runs."""

from dataclasses import replace
from itertools import pairwise

from airflow_drift.core.findings import Finding
from airflow_drift.core.registry import table_measure
from airflow_drift.measures.past.periods import RUNS_OF_A_HABIT, latest_places
from airflow_drift.measures.subjects import TablePair
from airflow_drift.profiles.periods import LENGTHS, label_of, moment_of, period_of


@table_measure(needs_past=True, block=1, largest=1, is_breakage=bool, rank=1, limit_text=None)
def wrong_dates(tables: TablePair) -> Finding | None:
    """1 if test lies wholly before the last good run's rows, or far ahead of its own data time."""
    timeline = tables.past.timeline
    if not (timeline and timeline.shown and (places := latest_places(tables.past.runs, timeline.column))):
        return None
    if any(later.end <= earlier.start for earlier, later in pairwise(places.values())):
        return None  # These batches do not come in time order.
    run, place = list(places.items())[-1]
    assert run.data_time
    data_time = run.data_time.timestamp() + run.age
    # A source that was behind may catch up with the data time. Only one that ran ahead before may pass it.
    furthest = max(data_time, *(each.end + earlier.age for earlier, each in places.items()))
    is_back, is_ahead = timeline.last < place.start, timeline.first >= furthest + 2 * LENGTHS[place.unit]
    is_wrong = is_back or is_ahead
    finding = Finding(measure="wrong_dates", value=is_wrong, size=is_wrong)
    if not is_wrong:
        return finding
    # Tables of several times may share a name at first. A baseline's own runs are all of one series.
    is_a_series = len(places) >= (RUNS_OF_A_HABIT if tables.has_train_rows else 2)
    now, then = (label_of(period_of(at, place.unit), place.unit) for at in (timeline.shown[1], place.end - 1))
    return replace(
        finding,
        at_least="warn",
        at_most=None if is_a_series else "warn",
        message=f"dates {'go backwards' if is_back else 'leap ahead'}: {timeline.column} reaches {now} "
        f"for the data time {moment_of(data_time):%Y-%m-%d}, after {then} in {run.label}",
        advice="Look for an old file, a wrong clock or a misread date. Give a backfill its own `data_time`.",
    )
