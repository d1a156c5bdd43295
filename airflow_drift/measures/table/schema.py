"""Findings on the shape of the tables: their columns, and what is missing from them."""

from dataclasses import replace

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import FACT, Display, column_measure
from airflow_drift.core.findings import NOT_COMPARED, Finding
from airflow_drift.measures.kinds import infer_kind
from airflow_drift.measures.kinds.contents import (
    content_of,
    has_values,
    is_nearly_unique,
    non_numbers,
    share_shaped_like,
    tally_of,
)
from airflow_drift.measures.kinds.counters import are_whole
from airflow_drift.measures.kinds.evidence import Evidence
from airflow_drift.measures.recording import measured
from airflow_drift.measures.row_masks import missing_rows
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.profiles.tables import ColumnProfile
from airflow_drift.stats.rates import Rate, cohens_h, rate_change

_ROWS_TO_TELL_A_KIND = 100


def _schema(reason: str | None, message: str, advice: str | None = None, blocks: bool = True) -> Finding:
    changed = float(reason is not None)
    return Finding(
        measure="schema",
        value=changed,
        size=changed,
        at_most=None if blocks else "warn",
        reason=reason,
        message=message,
        advice=advice,
    )


@column_measure(warn=1, block=1, largest=1, is_breakage=bool, rank=1, display=FACT)
def schema(column: ColumnPair) -> Finding | None:
    """Whether both sides have the column, hold the same sort of thing in it, and hold it cleanly."""
    if column.in_segment or column.obstacle == "target_not_in_test":
        return None
    if column.obstacle == "column_lost":
        return _schema(
            "column_lost", "in train but not in test", "Restore it at the source, or retrain without it."
        )
    if column.obstacle == "column_added":
        return _schema(
            "column_added", "in test but not in train", "Add it to train, or `ignore` it.", blocks=False
        )
    train, test, kind = column.train, column.test, column.kind.name
    is_declared = column.rules.kind is not None
    sides = [side for side in (train, test) if has_values(side)]
    types = f"{_describe(train)} -> {_describe(test)}"
    if column.obstacle == "retyped":
        remedy = "Cast it at the source, or set its `kind` in the policy: `numeric` reads text as numbers."
        return _schema("retyped", f"type {types}", remedy)
    if column.kind.compared_as and any(side.type in ("time", "other") for side in sides):
        return _schema("wrong_kind", f"type {types} cannot be compared as {kind}", "Cast it in a query.")
    if kind == "boolean" and any(side.distinct > 2 for side in column.levels):
        return _schema("wrong_kind", "has over two values, so it is not boolean", "Fix it, or its `kind`.")
    if column.kind.compared_as == "numeric" and any(map(non_numbers, sides)):
        return _unreadable_text(train, test, is_declared)
    if not is_declared and (train.mixed or test.mixed):
        remedy = "Store one type in it, or set its `kind` in the policy."
        return _schema("mixed_types", f"holds both numbers and text ({types})", remedy, blocks=False)
    return _schema(
        None, f"{kind}, {types}" if train.type_name != test.type_name else f"{kind}, {train.type_name}"
    )


@column_measure(warn=1, largest=1, rank=4, display=FACT)
def kind_change(column: ColumnPair) -> Finding | None:
    """Whether test alone would be taken for another kind of column than train, and not for being short."""
    train, test = column.train, column.test
    is_declared = column.rules.kind or column.name in column.policy.keys
    if column.obstacle or column.in_segment or is_declared or min(column.counts) < _ROWS_TO_TELL_A_KIND:
        return None
    if not (difference := _difference(train, test, column.kind.compared_as)):
        return None
    own = infer_kind(Evidence(column.name, [test], column.is_target))
    if own is column.kind:
        return None
    return Finding(
        measure="kind_change",
        value=1,
        size=1,
        message=f"{column.kind.name} in train, but test looks {own.name}: {difference}",
        advice="Check that the column is still filled from the same field. If it is, set its `kind`.",
    )


def _difference(train: ColumnProfile, test: ColumnProfile, compared_as: str | None) -> str | None:
    if compared_as == "numeric":
        return None
    if test.type == "float" and test.numbers and train.type == "integer" and not are_whole(test.numbers):
        return None if compared_as else "it has fractions"
    if (look := content_of(test)) == "times" and test.type == train.type == "text":
        return None if share_shaped_like(train, look) > 0.1 else "it holds dates"
    before, after = tally_of(train), tally_of(test)
    if before and after:
        few, many = sorted((before, after), key=lambda side: side.distinct)
        if many.distinct >= 10 * few.distinct and few.total >= 10 * few.distinct and is_nearly_unique(many):
            return f"{before.distinct:,} -> {after.distinct:,} different values"
    return None


def _unreadable_text(train: ColumnProfile, test: ColumnProfile, is_declared: bool) -> Finding:
    counts = non_numbers(train), non_numbers(test)
    sides = [side for side in (train, test) if has_values(side)]
    is_unread = any(not (side.numbers and side.numbers.bins.total) for side in sides)
    is_formatted = any(content_of(side) == "formatted numbers" for side in sides)
    has_surged = counts[0] == 0 and counts[1] >= 0.01 * test.rows
    return _schema(
        "not_numbers",
        f"text that is not a plain number, counted as missing: {counts[0]:,} -> {counts[1]:,} rows",
        "Clean or cast it in a query (no separators, decimal commas, units or line ends), or set its `kind`.",
        blocks=is_unread or (not is_declared and (is_formatted or has_surged)),
    )


def _describe(column: ColumnProfile) -> str:
    if column.mixed:
        return f"{column.type_name} (numbers and text)"
    if column.type == "text" and has_values(column) and (content := content_of(column)) != "labels":
        return f"{column.type_name} ({content} as text)"
    return column.type_name


def _is_emptied(finding: Finding) -> bool:
    return (finding.test_value or 0) >= max(0.9, finding.train_value or 0)


@column_measure(
    warn=0.2,
    block=0.5,
    largest=1,
    is_breakage=_is_emptied,
    row_masks=missing_rows,
    rank=2,
    display=Display(net_scale=" as Cohen's h"),
)
def missing(column: ColumnPair) -> Finding | None:
    """The change in the share of NULL and NaN.

    A policy's limits are such shares; the defaults are on Cohen's h.
    """
    if not column.is_on_both_sides:
        return None
    if not (column.train.rows and column.test.rows):
        return Finding(measure="missing", reason="no_rows", message="no rows")
    before, after = (Rate(column.missing_rows(side), side.rows) for side in (column.train, column.test))
    finding = measured(
        "missing",
        rate_change(before, after),
        net_size=abs(cohens_h(before, after)),
        n_train=before.total,
        n_test=after.total,
        train_value=before.share,
        test_value=after.share,
        message=f"NULL {formatting.percent_change(before.share, after.share)}",
    )
    if after.share == 1 > before.share:
        advice = "It looks like a missing load: check the job that fills this column."
        return replace(finding, at_least="block", reason="newly_all_null", advice=advice)
    if after.share > before.share:
        return replace(finding, advice="Look for a missing load, or a join that stopped matching.")
    if after.share < before.share:
        return replace(
            finding, advice="Check whether NULLs are now filled in, or their rows dropped, in test only."
        )
    return finding


_WHY_NOT = {
    "target_not_in_test": "test has no target",
    "retyped": "its type changed",
    "not_in_baseline": "it now looks {kind}, but the baseline did not take it so and kept no values of it",
    "no_baseline": "there is no baseline yet",
    "key": "a key",
    "no_values": "no values in {where}",
}


@column_measure(rank=3, limited_in=None)
def not_compared(column: ColumnPair) -> Finding | None:
    """Why a column's values were not compared."""
    if (reason := column.why_not_compared) in (None, "column_lost", "column_added"):
        return None
    where = "either side" if not any(column.counts) else "test" if column.counts[0] else "train"
    why = _WHY_NOT.get(reason or "", "its kind is {kind}").format(kind=column.kind.name, where=where)
    finding = Finding(measure=NOT_COMPARED, reason=reason, message=f"not compared: {why}")
    return replace(finding, size=1, at_least="warn") if reason == "not_in_baseline" else finding
