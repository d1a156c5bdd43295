"""Whether test has as many rows as usual, and covers its whole period."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from airflow_drift.core.findings import Finding
from airflow_drift.core.registry import table_measure
from airflow_drift.measures.past.assessment import assess, with_precedent
from airflow_drift.measures.past.periods import CYCLES, Past, Period, Timeline
from airflow_drift.measures.past.precedents import broken_finding
from airflow_drift.measures.past.signatures import Readings, Signature
from airflow_drift.measures.subjects import TablePair
from airflow_drift.profiles.periods import LENGTHS, end_of, label_of, moment_of, period_of, start_of
from airflow_drift.stats.estimate import normal_p_value

_BLOCK = 1.7
_RECENT = 6
_FEWEST_RUNS = 3
"""Tables of several sizes may share a name at first. A baseline's own runs are all of one series."""


def _readings(rows: list[float]) -> Readings:
    counts = np.maximum(rows, 1.0)
    return Readings(-np.log(counts)[:, None], counts, counts)


_ROWS = Signature(
    "rows",
    least=math.log(_BLOCK),
    is_fault=True,
    is_capped=True,
    show=lambda rows: f"{rows:,.0f}",
)


@table_measure(
    needs_past=True, warn=1.4, block=_BLOCK, unchanged=1, is_breakage=bool, rank=1, limit_text=None
)
def volume(tables: TablePair) -> Iterator[Finding]:
    """Test's rows over those of the usual recent period, judged either way."""
    past, rows = tables.past, tables.test.rows
    scale = _periods_in_test(past.timeline, past) if past.timeline and past.is_sliced else 1
    sizes: dict[Period, float] = {period: period.rows * scale for period in past.slices if past.is_sliced}
    # A pinned run may be the whole training set, and the others each a day of it.
    daily = [run for run in past.runs if not run.is_pinned and not run.is_rejected()]
    sizes |= {run: run.rows for run in past.runs if not (run.is_pinned and daily)}
    sizes |= _in_season(sizes, past, past.timeline) if past.timeline else {}
    good = [sizes[each] for each in past.periods if each in sizes and not each.is_rejected()]
    if not rows or len(good) < (_FEWEST_RUNS if tables.has_train_rows else 1):
        return
    usual = max(float(np.median(good[:_RECENT] if _has_dwindled(good, past) else good[-_RECENT:])), 1)
    finding = Finding(
        measure="volume",
        value=rows / usual,
        size=max(rows / usual, usual / rows),
        p_value=normal_p_value(math.log(rows / usual), 1 / rows + 1 / usual),
        at_most=None if daily or past.is_sliced else "warn",
        train_value=usual,
        test_value=rows,
        message=f"{rows:,} rows, where about {usual:,.0f} are usual",
        advice="Look for a load that ran twice, or a join that makes duplicates."
        if rows > usual
        else "Check that the load has finished, and that no source or filter dropped rows.",
    )
    # Holidays empty a day again and again, but not a week.
    is_long = past.timeline and LENGTHS[past.timeline.unit] >= LENGTHS["week"]
    signature = replace(_ROWS, glaring=math.log(3)) if is_long else _ROWS
    found = assess(signature, _readings([*sizes.values(), usual, rows]), list(sizes), past)
    yield with_precedent(finding, found) if (finding.size or 0) >= volume.noticeable else finding
    if found and found.is_broken.any():
        yield broken_finding(found)


def _has_dwindled(sizes: list[float], past: Past) -> bool:
    """Whether nearly every slice had fewer rows than the last, down to a third. `creep` asks that of runs."""
    if not past.is_sliced or any(each.is_accepted for each in past.slices):
        return False
    return bool(np.mean(np.diff(sizes) < 0) >= 0.85 and sizes[-1] < np.median(sizes[:_RECENT]) / 3)


def _in_season(sizes: dict[Period, float], past: Past, timeline: Timeline) -> dict[Period, float]:
    """Each period's rows as if it fell where test does in the week or the year, if that clearly matters."""
    numbers = {
        each: number
        for each in past.periods
        if (number := each.number_on(timeline)) is not None and sizes.get(each)
    }
    logs = {
        number: math.log(sizes[each])
        for each, number in numbers.items()
        if past.is_sliced or not each.is_rejected()
    }

    def change(lag: int) -> float:
        changes = [abs(logs[number] - logs[number - lag]) for number in logs if number - lag in logs]
        return float(np.mean(changes)) if len(changes) >= lag else math.inf

    cycle = min(CYCLES[timeline.unit], key=change, default=0)
    length = end_of(timeline.number, timeline.unit) - start_of(timeline.number, timeline.unit)
    if not (cycle and change(cycle) < 0.6 * change(1) and timeline.last - timeline.first <= length):
        return {}
    phases = {n % cycle: np.median([logs[m] for m in logs if (m - n) % cycle == 0]) for n in logs}
    if (today := phases.get(timeline.number % cycle)) is None:
        return {}
    return {each: sizes[each] * math.exp(today - phases.get(n % cycle, today)) for each, n in numbers.items()}


def _periods_in_test(timeline: Timeline, past: Past) -> float:
    """How many periods test stands for. Only `period`, or earlier runs, promise more than it covers."""
    covered = (max(timeline.last - timeline.first, timeline.due) + sum(past.margins)) / LENGTHS[timeline.unit]
    whole = max(round(covered), 1)
    return (
        whole if (timeline.is_declared and covered < 1) or abs(covered - whole) < 0.12 else max(covered, 0.01)
    )


@table_measure(needs_past=True, block=1, largest=1, is_breakage=bool, rank=1, limit_text=None)
def cut_short(tables: TablePair) -> Finding | None:
    """1 if test's last period ends early, as no past one did.

    It only warns unless the policy sets `period`, or earlier runs covered clearly more.
    """
    past, timeline = tables.past, tables.past.timeline
    if timeline is None or not (margins := _widest_margins(past)):
        return None
    unit, spare = timeline.unit, LENGTHS[timeline.unit] / 20
    late_start = timeline.first - start_of(period_of(timeline.first, unit), unit)
    early_end = end_of(timeline.number, unit) - timeline.last
    # A test side that starts in mid-period, such as the last seven days, is not meant to end with one.
    is_cut = late_start <= margins[0] + spare and early_end > 1.25 * margins[1] + spare
    finding = Finding(measure="cut_short", value=is_cut, size=is_cut, test_value=tables.test.rows)
    if not is_cut:
        return finding
    form = {"hour": "%Y-%m-%d %H:%M", "day": "%Y-%m-%d %H:00"}.get(unit, "%Y-%m-%d")
    number, message = timeline.number, f"the last {unit} is cut short"
    if timeline.shown and period_of(timeline.shown[1], unit) == number:
        ends, due = (moment_of(at).strftime(form) for at in (timeline.shown[1], end_of(number, unit) - 1))
        message = (
            f"{label_of(number, unit)} is cut short: its {tables.test.rows:,} rows "
            f"end on {ends}, and the {unit} on {due}"
        )
    return replace(
        finding,
        at_least="warn",
        at_most=None if timeline.is_declared or timeline.due else "warn",
        message=message,
        advice="Wait for the load to finish. If test is no whole period, set a shorter `period`.",
    )


def _widest_margins(past: Past) -> tuple[float, float] | None:
    """Of train's slices, or else of the good earlier runs."""
    if len(past.slices) >= 2:
        return past.widest_margins
    unit = past.timeline and past.timeline.unit
    tested = (run.details.get("past", {}) for run in past.runs if not run.is_rejected())
    margins = [each["margins"] for each in tested if each.get("period") == unit]
    return (max(start for start, _ in margins), max(end for _, end in margins)) if margins else None
