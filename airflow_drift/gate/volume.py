"""Whether test has as many rows as its point in the calendar should."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.findings import ROWS, Finding
from airflow_drift.gate.lasting import lasting_faults
from airflow_drift.gate.past import Past
from airflow_drift.gate.precedents import with_judgement
from airflow_drift.gate.series import Examiner, Judged
from airflow_drift.measures.over_time import volume
from airflow_drift.profiles.periods import LENGTHS, moment_in
from airflow_drift.signals.periods import RUNS_OF_A_HABIT, Period
from airflow_drift.signals.signal import of_numbers
from airflow_drift.stats.estimate import normal_p_value
from airflow_drift.stats.novelty import ROOM, Rule

_RULE = Rule(math.log(volume.block or 1), most=math.log(3.5), is_volume=True)


def judge_rows(examiner: Examiner) -> Judged | None:
    past, rows = examiner.past, examiner.tables.test.rows
    # A pinned run may be the whole training set, and the others each a day of it.
    has_others = any(each.run and not each.run.is_pinned for each in past.good_runs(ROWS))
    scale, unit = _periods_in_test(past), past.timeline and past.timeline.unit

    def size(period: Period) -> float:
        if not period.run:
            return period.rows * scale
        if period.run.is_train:
            return math.nan
        is_other_unit = past.slices and period.details.get("past", {}).get("period", unit) != unit
        return math.nan if is_other_unit or (period.run.is_pinned and has_others) else period.rows

    sizes = np.array([*(size(each) * _hours_in_test(past) for each in past.periods), rows])
    counts = np.maximum(sizes, 1)
    trace = of_numbers("rows", -np.log(counts), sizes, np.nan_to_num(counts))
    return examiner.judge(replace(trace, show="{:,.0f}".format), _RULE, ROWS)


def volume_findings(examiner: Examiner, found: Judged | None) -> Iterator[Finding]:
    rows = examiner.tables.test.rows
    # Tables of several sizes may share a name at first. A baseline's own runs are all of one series.
    if not (found and rows) or (examiner.tables.has_train_rows and len(found.periods) < RUNS_OF_A_HABIT):
        yield from lasting_faults(examiner, ROWS, [])
        return
    good = found.those(found.judgement.is_good)
    usual = max(float(found.trace.typical[found.judgement.expected]), 1)
    finding = Finding(
        measure=volume.name,
        value=rows / usual,
        size=max(rows / usual, usual / rows),
        p_value=normal_p_value(math.log(rows / usual), 1 / rows + 1 / usual),
        at_most="warn" if all(each.run and each.run.is_pinned for each in good) else None,
        train_value=usual,
        test_value=rows,
        message=f"{formatting.plural(rows, 'row')}, where about {usual:,.0f} are usual",
        advice="Look for a load that ran twice, or a join that makes duplicates."
        if rows > usual
        else "Check that the load has finished, and that no source or filter dropped rows.",
    )
    if examiner.holiday_shares[-1] == 1:
        yield on_a_holiday(finding)
        return
    yield with_judgement(finding, found, examiner) if volume.is_noticeable(finding) else finding
    if not finding.at_most:
        yield from lasting_faults(examiner, ROWS, [([volume.name], found)])


def on_a_holiday(finding: Finding) -> Finding:
    return replace(
        finding, novelty=0, precedent="it is a holiday", message=f"{finding.message}; it is a holiday"
    )


def with_usual_size(finding: Finding, examiner: Examiner, found: Judged | None) -> Finding:
    """The `rows` of a period that is always small, or always empty, are no fault."""
    rows, few = examiner.tables.test.rows, examiner.past.policy.min_rows
    if (finding.size or 0) >= few:
        return finding
    if examiner.holiday_shares[-1] == 1 and examiner.tables.train.rows >= few:
        return on_a_holiday(finding)
    # A few rows of a large table look like one of its hours, so something else must say what a period is.
    timeline = examiner.past.timeline
    is_a_period = examiner.past.runs or (
        timeline and (timeline.is_declared or LENGTHS[timeline.unit] > LENGTHS["day"])
    )
    if found and is_a_period and not found.judgement.is_unusual:
        past, nearest = examiner.past, found.judgement.nearest
        # A closed day is known from its first turn on, if a person accepted that.
        is_on_point = past.cycles and past.cycles[0][-1, past.periods.index(found.periods[nearest])]
        usual = found.trace.typical[nearest if is_on_point else found.judgement.expected]
        if usual < ROOM * few and (rows or not usual):
            return replace(with_judgement(finding, found, examiner), novelty=0, at_most=None)
    return finding


def _hours_in_test(past: Past) -> float:
    """Of an hourly check. The hour that the end of summer time repeats is two."""
    if not (past.timeline and past.timeline.unit == "hour"):
        return 1
    start, end = past.timeline.span
    zone = past.policy.timezone
    return (moment_in(end, zone) - moment_in(start, zone)).total_seconds() / (end - start) or 1


def _periods_in_test(past: Past) -> float:
    """How many slices test stands for. Only `period`, or earlier runs, promise more than it covers."""
    if not ((timeline := past.timeline) and past.margins):
        return 1
    margins = float(np.median(past.margins, axis=0).sum())
    covered = (max(timeline.last - timeline.first, timeline.due) + margins) / LENGTHS[timeline.unit]
    whole = max(round(covered), 1)
    return (
        whole if (timeline.is_declared and covered < 1) or abs(covered - whole) < 0.12 else max(covered, 0.01)
    )
