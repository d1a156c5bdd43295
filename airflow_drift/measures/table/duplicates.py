"""Rows that are there twice: within test, or again after an earlier run."""

import math
from dataclasses import replace
from itertools import groupby, pairwise

from airflow_drift.core import formatting
from airflow_drift.core.findings import Finding
from airflow_drift.core.registry import table_measure
from airflow_drift.measures.kinds.contents import tally_of
from airflow_drift.measures.past.assessment import Assessment, assess, with_precedent
from airflow_drift.measures.past.periods import Period
from airflow_drift.measures.past.signatures import Signature, of_shares
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import TablePair
from airflow_drift.profiles.fingerprints import Fingerprint, Recurrence, recurrence, recurrence_in_several
from airflow_drift.profiles.requests import DerivedColumn, FingerprintOf, RepeatsByPeriod, RepeatsOf
from airflow_drift.profiles.tables import ColumnProfile, Side, TableProfile
from airflow_drift.stats.rates import Rate, rate_change

_RECENT_RUNS = 7
_TWINS = Signature("twins", least=0.6, is_fault=True, is_capped=True, glaring=1.5)
_MAKE_ROWS_ALIKE = ("constant", "missing", "spike", "total_variation", "unseen", "schema")


def _ways(tables: TablePair) -> dict[str, list[str]]:
    return {"features": tables.content, "columns": tables.matchable, "keys": list(tables.policy.keys)}


def duplicated(tables: TablePair, side: Side = "test") -> dict[str, Rate]:
    """The rows that equal another one: in their features, in all their columns, and in their keys."""
    profile, policy = tables.train if side == "train" else tables.test, tables.policy

    def on(names: list[str]) -> Rate:
        return Rate(
            tables.summary(RepeatsOf(side, names, policy.declared("numeric"))).duplicated, profile.rows
        )

    if not (profile.rows and tables.content):
        return {}
    found = {"features": on(tables.content)}
    found["columns"] = on(tables.matchable) if found["features"].hits else found["features"]
    return found | (
        {"keys": on(list(policy.keys))} if policy.keys and profile.columns.keys() >= set(policy.keys) else {}
    )


@table_measure(warn=0.02, block=0.1, largest=1, yields_to=_MAKE_ROWS_ALIKE, rank=1)
def duplicates(tables: TablePair) -> Finding | None:
    """The share of test rows that equal another, beyond train's own duplicates. Keys count too."""
    now = tables.shared(duplicated)
    if not now or not tables.train.rows:
        return None
    if not any(rate.hits for rate in now.values()):
        return Finding(measure="duplicates", value=0, size=0)
    stored = {way: Rate(*rate) for way, rate in tables.train_details.get("twins", {}).items()}
    before = duplicated(tables, "train") if tables.has_train_rows else stored
    found = [_beyond(before[way], now[way], way, tables) for way in now if way in before]
    worst = max(
        found,
        key=lambda each: ((each.novelty or 2) > 1, each.at_least is not None, each.size or 0),
        default=None,
    )
    if worst and (worst.size or 0) < (duplicates.warn or 0) and _is_doubled(now["columns"], tables):
        advice = "Train is doubled as well. Look for a join that fans out."
        return replace(worst, at_least="warn", p_value=None, advice=advice)
    return worst


def _is_doubled(duplicated: Rate, tables: TablePair) -> bool:
    """Nearly every row has a duplicate, though some column has far too many values for that to be chance."""
    tallies = (tally_of(tables.columns[name].test) for name in tables.matchable)
    is_varied = any(each.distinct >= max(duplicated.total / 4, 50) for each in tallies if each)
    return duplicated.share >= 0.99 and is_varied


def _in_the_past(way: str, finding: Finding, tables: TablePair) -> Assessment | None:
    past, rates = tables.past, {}
    if past.timeline and past.is_sliced:
        by = DerivedColumn(past.timeline.column, past.timeline.unit)
        request = RepeatsByPeriod(
            "train", _ways(tables)[way], by, past.slices[0].number, tables.policy.declared("numeric")
        )
        found = tables.summary(request)
        rates = {each: Rate(found[each.number].duplicated, each.rows) for each in past.slices}
    rates |= {run: Rate(*rate) for run in past.runs if (rate := run.details.get("twins", {}).get(way))}
    shares = [*(rate.share for rate in rates.values()), finding.train_value or 0, finding.test_value or 0]
    rows = [*(rate.total for rate in rates.values()), tables.train.rows, tables.test.rows]
    return assess(_TWINS, of_shares(shares, rows), list(rates), past)


def _beyond(train: Rate, test: Rate, way: str, tables: TablePair) -> Finding:
    # A larger table has more duplicates by chance, but no more than this.
    natural = 1 - (1 - train.share) ** max(test.total / train.total, 1)
    excess = max(test.share - natural, 0)
    # Duplicates come in pairs, so each counts as half an independent observation.
    change = rate_change(
        Rate(round(natural * train.total), train.total).in_clumps_of(2), test.in_clumps_of(2)
    )
    what = {"keys": f"have the {', '.join(tables.policy.keys)} of", "columns": "equal"}.get(
        way, "have the features of"
    )
    # Of a window, only one run's duplicates are known.
    bound = 0 if train.total == tables.train.rows else math.inf
    finding = measured(
        "duplicates",
        replace(change, value=excess, interval=None, error_bound=bound),
        at_least="block" if way == "keys" and excess >= (duplicates.warn or 0) else None,
        n_train=train.total,
        n_test=test.total,
        train_value=natural,
        test_value=test.share,
        message=f"duplicates: {formatting.percent(test.share)} of test rows {what} another test row, "
        f"where train leads one to expect {formatting.percent(natural)}",
        advice="Look for a load that ran twice, or a join that fans out." if excess else None,
    )
    return (
        with_precedent(finding, _in_the_past(way, finding, tables))
        if excess >= duplicates.noticeable
        else finding
    )


def fingerprint(tables: TablePair) -> Fingerprint | None:
    if not tables.content:
        return None
    return tables.summary(FingerprintOf("test", tables.content, tables.policy.declared("numeric")))


@table_measure(needs_past=True, warn=0.2, block=0.5, largest=1, rank=1)
def old_rows(tables: TablePair) -> Finding | None:
    """The share of test's rows that recent runs had too, beyond what runs usually share."""
    # A batch that was blocked may rightly come again, mended.
    good = [run for run in tables.past.runs if not run.rejected and _is_of_other_data(run, tables)]
    runs = good[-_RECENT_RUNS:]
    if not runs or not tables.content or tables.shared(duplicated).get("features", Rate(1, 1)).share > 0.5:
        return None  # Where most rows have duplicates, every batch has the same ones.
    today = replace(tables.test, fingerprint=tables.shared(fingerprint))
    found = _recurrences(runs, today, tables.content)
    if not found:
        return Finding(measure="old_rows", reason="too_few_rows", message="too few rows to recognise again")
    where, surest = max(found.items(), key=lambda each: each[1].share - 3 * each[1].standard_error)
    share, error = surest.share, surest.standard_error
    amount = "all" if share == 1 else f"about {share:.0%}"
    finding = Finding(
        measure="old_rows",
        value=share,
        size=share,
        ci_low=max(share - 2 * error, 0),
        ci_high=min(share + 2 * error, 1),
        p_value=min(surest.p_value * len(found), 1),
        test_value=share,
        message=f"old rows loaded again: {amount} of test's rows were in {where}",
        advice="The source may be stale, or a load may have read an old file.",
    )
    return _allowing_for_snapshots(finding, tables, good if share == 1 else runs)


def _recurrences(runs: list[Period], today: TableProfile, names: list[str]) -> dict[str, Recurrence]:
    """In each run, and in the last few together: a stale load may reach back over several."""
    profiles = [run.load("test") for run in runs]
    found = {run.label: _recurrence(each, today, names) for run, each in zip(runs, profiles, strict=True)}
    traces = [each.fingerprint if each else None for each in profiles]
    for first, run in enumerate(runs[:-1]):
        found[f"the runs since {run.label}"] = recurrence_in_several(traces[first:], today.fingerprint)
    return {where: each for where, each in found.items() if each}


def _allowing_for_snapshots(finding: Finding, tables: TablePair, runs: list[Period]) -> Finding:
    """A daily copy of a table that changes slowly is always mostly old.

    Only a copy with no change is stale.
    """
    pairs = [(one, other) for one, other in pairwise(runs) if one.data_time != other.data_time]
    found = [_recurrence(one.load("test"), other.load("test"), tables.content) for one, other in pairs]
    shares = [None if each is None else each.share * (each.p_value < 0.001) for each in found]
    as_usual = replace(finding, at_most="pass", reason="as_usual")
    if finding.size == 1:
        is_same, is_accepted = [share == 1 for share in shares], [run.is_accepted for _, run in pairs]
        return as_usual if _has_stood_still_before(is_same, is_accepted) else finding
    if not (known := [share for share in shares if share is not None]):
        return replace(finding, at_most="warn")
    return as_usual if max(known) >= (old_rows.block or 0) else finding


def _has_stood_still_before(is_same: list[bool], is_accepted: list[bool]) -> bool:
    """For as many runs as now, or ever since a person accepted it. The lists compare each run to its last."""
    steps = zip([*is_same, True], [*is_accepted, False], strict=True)
    *earlier, now = ([each for _, each in spell] for same, spell in groupby(steps, lambda s: s[0]) if same)
    return any(now) or len(now) <= max(map(len, earlier), default=0)


def _is_of_other_data(run: Period, tables: TablePair) -> bool:
    """A check may rightly run twice on one table, unless it is one of a series or its times have moved on."""
    if not tables.has_train_rows:
        return not run.is_of_this_time
    tested, timeline = run.details.get("past", {}), tables.past.timeline
    return bool(timeline and tested.get("time") == timeline.column and tested["test_until"] <= timeline.first)


def _recurrence(
    earlier: TableProfile | None, today: TableProfile | None, names: list[str]
) -> Recurrence | None:
    if not (earlier and today):
        return None
    if found := recurrence(earlier.fingerprint, today.fingerprint):
        return found
    # A small table has no fingerprint, and two engines' differ; but sums that agree in every digit tell.
    pairs = [(earlier.columns.get(name), today.columns.get(name)) for name in names]
    sums = [
        (_sums(one), _sums(other)) for one, other in pairs if one and other and one.numbers and other.numbers
    ]
    is_telling = earlier.rows == today.rows and any(one[1] and one[0] * today.rows % 1 for one, _ in sums)
    is_same = all(
        math.isclose(a, b, rel_tol=1e-9) for one, other in sums for a, b in zip(one, other, strict=True)
    )
    return Recurrence(1, 0, 0) if is_telling and is_same else None


def _sums(column: ColumnProfile) -> tuple[float, float]:
    return (
        (column.numbers.mean + column.numbers.origin, column.numbers.variance) if column.numbers else (0, 0)
    )
