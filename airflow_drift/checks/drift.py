"""The drift check: profile both sides, decide each column's kind, and put them to every measure."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, Literal, TypeAlias

from airflow_drift.checks.baseline import BaselineRun, baseline_details, find_baseline
from airflow_drift.checks.columns import Profiles, complete, decide_kinds, pair_columns
from airflow_drift.checks.past import details_of, earlier_runs, gather_past, last_engine
from airflow_drift.checks.plan import Plan
from airflow_drift.checks.runner import Data, Measured, OpenCheck, is_source
from airflow_drift.core.findings import Finding
from airflow_drift.core.monitor import Monitor
from airflow_drift.core.registry import Measure, measures_for
from airflow_drift.core.specs import Baseline, as_source
from airflow_drift.core.threads import ThreadGroup
from airflow_drift.engines.contract import Engine
from airflow_drift.gate.idle import require_limits_apply
from airflow_drift.measures.correlation import correlations
from airflow_drift.measures.duplicates import fingerprint, twins
from airflow_drift.measures.groups import Grouping, findings_of, grouping
from airflow_drift.measures.kinds.contents import has_values
from airflow_drift.measures.past.bands import bands
from airflow_drift.measures.past.periods import Landmarks, Period
from airflow_drift.measures.past.precedents import with_precedents
from airflow_drift.measures.rows import segment_sizes
from airflow_drift.measures.subjects import ColumnPair, TablePair
from airflow_drift.profiles.disclosure import with_masks
from airflow_drift.profiles.redaction import safe_to_keep, with_private_numbers
from airflow_drift.profiles.tables import Side, TableProfile
from airflow_drift.sources.contract import Reader

Wanted: TypeAlias = Literal["all", "findings", "flagged findings"]
"""How much of a run anyone will look at. Only "all" has the profiles, which charts and baselines need."""


def measure_drift(train: Data, test: Data, wanted: Wanted, check: OpenCheck) -> Measured:
    readers: dict[Side, Reader] = {}
    baseline, run = None, check.run
    past = check.history.past(run.check_name, run.data_time, run.task) if check.history else []
    if is_source(train) and isinstance(source := as_source(train), Baseline):
        baseline = find_baseline(source, check, past)
    else:
        readers["train"] = check.read("train", train)
    readers["test"] = check.read("test", test)
    plan = Plan.make(
        {side: [each.name for each in reader.columns] for side, reader in readers.items()},
        check.policy,
        baseline,
    )
    runs = earlier_runs(past, run)
    selections = {side: plan.select(side, reader) for side, reader in readers.items()}
    engine = check.engine(selections, last_engine(past))
    if baseline:
        request = plan.request("test")
        if baseline.is_outgrown(run.check_name, engine.summarise([request])[request].rows):
            baseline, plan, runs = None, plan.of_test_alone(), []
    return compare_sides(plan, engine, list(readers), baseline, check.monitor, wanted, runs)


def compare_sides(
    plan: Plan,
    engine: Engine,
    sides: list[Side],
    baseline: BaselineRun | None,
    monitor: Monitor,
    wanted: Wanted,
    runs: Sequence[Period] = (),
) -> Measured:
    """`sides` are the engine's. Without train, there is a `baseline` or this is the first run."""
    measures = measures_for("drift", plan.policy.measures)
    summaries = engine.summarise(map(plan.request, sides))
    read = {side: summaries[plan.request(side)] for side in sides}
    stored: dict[Side, TableProfile] = {"train": baseline.merging.result()} if baseline else {}
    decided = decide_kinds(plan, stored | read, baseline)
    plan, read = complete(plan, engine, read, decided)
    read = {side: with_masks(profile) for side, profile in read.items()}
    profiles = stored | read
    columns = pair_columns(decided, plan.policy, profiles, baseline)
    known = {
        name: each.kind.name
        for name, each in columns.items()
        if has_values(each.train) or has_values(each.test)
    }
    require_limits_apply(plan.written, plan.names, known)

    train, is_first_run = profiles.get("train", TableProfile(0, {})), "train" not in profiles
    past = gather_past(plan, columns, list(profiles[sides[0]].aspects), engine, sides, runs)
    tables = TablePair(
        train,
        read["test"],
        columns,
        plan.policy,
        engine,
        "train" in read,
        plan.names,
        is_first_run,
        past,
        baseline.details if baseline else {},
        baseline.landmarks if baseline else Landmarks(),
    )
    needed = [
        measure
        for name, measure in measures.items()
        if wanted != "flagged findings" or not measure.only_informs or plan.policy.names_limits_of(name)
    ]
    findings = with_precedents(tables, list(_findings(tables, needed, monitor)), measures)
    details = {
        **baseline_details(baseline, tables),
        "past": details_of(past),
        "bands": {} if wanted == "flagged findings" else bands(tables),
        "twins": {way: list(rate) for way, rate in tables.shared(twins).items()},
    }
    return Measured(
        findings,
        engine.name,
        {side: profile.rows for side, profile in profiles.items()},
        _kept(tables, stored, read) if wanted == "all" else {},
        {key: each for key, each in details.items() if each},
    )


def _kept(tables: TablePair, stored: Profiles, read: Profiles) -> dict[Side, TableProfile]:
    kind_of = {name: column.kind.name for name, column in tables.columns.items()}
    return {side: with_private_numbers(profile) for side, profile in stored.items()} | {
        side: safe_to_keep(_for_later_runs(tables, side, profile), kind_of, tables.policy)
        for side, profile in read.items()
    }


def _for_later_runs(tables: TablePair, side: Side, profile: TableProfile) -> TableProfile:
    """With what only the rows can tell, as a baseline or a precedent will have none."""
    groups = tables.shared(grouping)
    return replace(
        profile,
        fingerprint=tables.shared(fingerprint) if side == "test" else None,
        correlations=tables.shared(correlations).get(side),
        groups=groups.by_side.get(side) if groups else None,
    )


def _findings(tables: TablePair, measures: Collection[Measure], monitor: Monitor) -> Iterator[Finding]:
    of_columns = [measure for measure in measures if measure.scope == "column"]
    of_tables = [measure for measure in measures if measure.scope == "table"]
    groups = tables.shared(grouping)
    # Only this job asks the engine. It is the longest, so the columns are measured beside it.
    jobs: dict[str | None, Callable[[], list[Finding]]] = {None: partial(_of_tables, tables, of_tables)}
    jobs |= {name: partial(_of_column, column, of_columns, groups) for name, column in tables.columns.items()}
    found = ThreadGroup(monitor).run(jobs, tables.threads, "measuring")
    yield from chain.from_iterable(found[name] for name in (*tables.columns, None))
    for by in tables.policy.segments:
        if by in tables.train.segments and by in tables.test.segments:
            yield from _of_segments(tables, by, of_columns, monitor)


def _of_tables(tables: TablePair, measures: list[Measure]) -> list[Finding]:
    return [finding for measure in measures for finding in measure.findings(tables)]


def _of_column(
    column: ColumnPair, measures: list[Measure], groups: Grouping | None, **place: str | None
) -> list[Finding]:
    stamp: dict[str, Any] = {"feature": column.name, "feature_kind": column.kind.name, **place}
    counted = stamp | {"n_train": column.counts[0], "n_test": column.counts[1]}
    # A kind whose values we do not compare may still have measures of its own.
    is_comparable = not column.obstacle and column.why_not_compared != "no_values"
    return [
        replace(finding, **counted if measure.kinds else stamp)
        for measure in measures
        if not measure.kinds or (is_comparable and measure.applies_to(column.kind))
        for finding in findings_of(measure, column, groups)
    ]


def _of_segments(tables: TablePair, by: str, measures: list[Measure], monitor: Monitor) -> Iterator[Finding]:
    train, test = tables.train.segments[by], tables.test.segments[by]
    rows = [{value: part.rows for value, part in side.items()} for side in (train, test)]
    sizes = list(segment_sizes(by, rows[0], rows[1], tables.policy.min_rows))
    for done, size in enumerate(sizes, 1):
        yield size
        monitor.advance("measuring segments", done, len(sizes))
        value = size.segment_value
        for name, column in tables.columns.items():
            if not (size.reason or column.obstacle or name == by):
                part = replace(column.between(train[value], test[value]), in_segment=True)
                yield from _of_column(
                    part, measures, tables.shared(grouping), segment_column=by, segment_value=value
                )
