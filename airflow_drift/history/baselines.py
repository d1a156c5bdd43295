"""Which of a check's runs it learns from: its past, its baseline."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise, takewhile

import sqlalchemy as sa

from airflow_drift.core.findings import TaskAttempt
from airflow_drift.history import queries
from airflow_drift.history.queries import IS_ACCEPTED, IS_PINNED, Condition, runs, select_summaries
from airflow_drift.history.records import RunSummary
from airflow_drift.history.schema import acceptances, instance_key_of

PAST_RUNS = 64
"""How many runs back a check looks for what is usual. In days, that reaches two firsts of a month."""

_HOURLY, _TWO_WEEKS = 400, timedelta(days=15)
_FIRST_RUNS = 3
_IS_ENDORSED = IS_ACCEPTED | IS_PINNED


def past(
    connection: sa.Connection, check_name: str, until: datetime | None, asking: TaskAttempt | None, last: int
) -> list[RunSummary]:
    """The last runs that have a verdict, the first good ones, and any endorsed ones. Oldest first."""
    among = queries.of_check(check_name), queries.up_to(until), runs.c.kind == "drift"
    counts = _counts(connection, check_name, asking)
    newest = select_summaries(connection, *among, counts, limit=last)
    if len(newest) < last:
        return newest[::-1]
    # An hourly check needs more runs to see a week come round.
    is_recent = runs.c.data_time > newest[0].data_time - _TWO_WEEKS
    more = select_summaries(connection, *among, counts, is_recent, limit=_HOURLY) if last == PAST_RUNS else []
    endorsed = select_summaries(connection, *among, _IS_ENDORSED, limit=last)
    is_fit = (runs.c.verdict != "block") & runs.c.waived_features.is_(None) & runs.c.unfit_reason.is_(None)
    first = select_summaries(connection, *among, counts, is_fit, limit=_FIRST_RUNS, oldest_first=True)
    return sorted({*newest, *more, *endorsed, *first}, key=_age)


def good(connection: sa.Connection, check_name: str, asking: TaskAttempt | None) -> list[RunSummary]:
    """All of a check's good runs that kept a profile, oldest first."""
    found = select_summaries(
        connection,
        queries.of_check(check_name),
        _counts(connection, check_name, asking),
        queries.HAS_TEST_PROFILE,
    )
    return [run for run in reversed(found) if run.is_good]


def window(good_runs: list[RunSummary], time: datetime, size: int) -> list[RunSummary]:
    """The baseline for data of this time, and then the runs to merge with it: at most `size` in all."""
    # Where no run is fit, as in a table that is always tiny, any comparison is better than none.
    fit = [run for run in good_runs if run.is_fit] or good_runs
    if not fit:
        return []
    chosen = _baseline(fit, time)
    place = fit.index(chosen)
    earlier = _back_to_a_break(fit[place::-1])
    later = [] if chosen.data_time <= time else _up_to_a_break(fit[place + 1 :])
    # Two runs on the data of one time are the same rows.
    by_time: dict[datetime, RunSummary] = {}
    for run in (*earlier, *later):
        by_time.setdefault(run.data_time, run)
    return list(by_time.values())[:size]


def _baseline(fit: list[RunSummary], time: datetime) -> RunSummary:
    earlier = [run for run in fit if run.data_time <= time]
    pinned = next((run for run in fit if run.pin), None)
    if pinned is None or pinned.pin is None:
        return earlier[-1] if earlier else fit[0]
    if time < pinned.data_time:
        return min(reversed(fit), key=lambda run: abs(run.data_time - time))
    # A run that is accepted after the pin takes its place, so the baseline moves once and stays fixed.
    since = pinned.pin.at
    return [run for run in earlier if run.pin or (run.acceptance and run.acceptance.at > since)][-1]


def _back_to_a_break(newest_first: list[RunSummary]) -> Iterator[RunSummary]:
    """A new normal begins at an accepted block, so a window must not mix it with what came before."""
    for run in newest_first:
        yield run
        if run.has_faults:
            return


def _up_to_a_break(oldest_first: list[RunSummary]) -> list[RunSummary]:
    return list(takewhile(lambda run: not run.has_faults, oldest_first))


def _counts(connection: sa.Connection, check_name: str, asking: TaskAttempt | None) -> Condition:
    # A later attempt counts once it has finished, so that nothing depends on what else is running.
    is_judged = (runs.c.verdict != "error") & ~queries.HAS_LATER_RUN
    # A retry that met its own earlier attempt would compare the data with itself.
    if asking:
        is_judged &= runs.c.instance_key.is_distinct_from(instance_key_of(asking))
    # These may have passed only thanks to an acceptance, and would keep it alive after it was undone.
    for start, end in _undone(connection, check_name):
        is_judged &= ~runs.c.checked_at.between(start, end)
    # An accepted attempt always counts: accepting a block and clearing its task must let the task pass.
    return is_judged | _IS_ENDORSED


def _undone(connection: sa.Connection, check_name: str) -> list[tuple[datetime, datetime]]:
    """From when to when each block was accepted that no longer is."""
    was_faulty = (runs.c.verdict == "block") | runs.c.waived_features.is_not(None)
    undone = sa.select(runs.c.history_id).where(queries.of_check(check_name), was_faulty, ~_IS_ENDORSED)
    decisions = acceptances.select().where(acceptances.c.history_id.in_(undone))
    in_order = connection.execute(decisions.order_by(acceptances.c.history_id, acceptances.c.acceptance_id))
    return [(first.decided_at, second.decided_at) for first, second in pairwise(in_order) if first.accepted]


def _age(run: RunSummary) -> tuple[datetime, datetime, int]:
    return run.data_time, run.checked_at, run.history_id
