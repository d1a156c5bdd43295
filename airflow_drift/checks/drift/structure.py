"""Findings on the shape of the tables: their columns, and what is missing from them."""

from dataclasses import replace

from airflow_drift.checks.drift.contents import content_of, has_values, levels_of, likeness, non_numbers
from airflow_drift.checks.drift.kinds import COMPARED_KINDS
from airflow_drift.checks.recording import measured
from airflow_drift.core import formatting
from airflow_drift.core.findings import FeatureKind, Finding
from airflow_drift.profiles.tables import ColumnProfile
from airflow_drift.stats.rates import Rate, cohens_h, rate_change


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


def lost_column() -> Finding:
    return _schema(
        "column_lost", "in train but not in test", "Restore it at the source, or retrain without it."
    )


def added_column() -> Finding:
    return _schema(
        "column_added", "in test but not in train", "Add it to train, or `ignore` it.", blocks=False
    )


def schema_finding(
    train: ColumnProfile, test: ColumnProfile, kind: FeatureKind, is_declared: bool
) -> Finding:
    """Whether both sides hold the same sort of thing, and hold it cleanly."""
    sides = [side for side in (train, test) if has_values(side)]
    types = f"{_describe(train)} -> {_describe(test)}"
    if not is_declared and len(sides) == 2 and _is_retyped(train, test, kind):
        remedy = "Cast it at the source, or set its `kind` in the policy: `numeric` reads text as numbers."
        return _schema("retyped", f"type {types}", remedy)
    if kind in COMPARED_KINDS and any(side.type in ("time", "other") for side in sides):
        return _schema("wrong_kind", f"type {types} cannot be compared as {kind}", "Cast it in a query.")
    if kind == "boolean" and any(levels_of(side, kind).distinct > 2 for side in sides):
        return _schema("wrong_kind", "has over two values, so it is not boolean", "Fix it, or its `kind`.")
    if kind == "numeric" and any(map(non_numbers, sides)):
        return _stray_text(train, test, is_declared)
    if not is_declared and (train.mixed or test.mixed):
        remedy = "Store one type in it, or set its `kind` in the policy."
        return _schema("mixed_types", f"holds both numbers and text ({types})", remedy, blocks=False)
    return _schema(
        None, f"{kind}, {types}" if train.type_name != test.type_name else f"{kind}, {train.type_name}"
    )


def _is_retyped(train: ColumnProfile, test: ColumnProfile, kind: FeatureKind) -> bool:
    if train.type == test.type == "text":
        # Text that changes its look is a change of levels, unless the levels are not what is compared.
        return (
            kind in ("time", "other") and likeness(test, "times" if kind == "time" else "other values") < 0.3
        )
    stored_as_numbers = {side.type in ("integer", "float", "boolean") for side in (train, test)}
    if stored_as_numbers == {True, False}:
        return True
    contents = {content_of(train), content_of(test)}
    # One database has a type for UUIDs or JSON where another has only text.
    return len(contents) > 1 and contents != {"other values", "identifiers"}


def _stray_text(train: ColumnProfile, test: ColumnProfile, is_declared: bool) -> Finding:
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


def missing_finding(train: ColumnProfile, test: ColumnProfile, kind: FeatureKind) -> Finding:
    if not (train.rows and test.rows):
        return Finding(measure="missing", reason="no_rows", message="no rows")
    before, after = (Rate(_missing_rows(side, kind), side.rows) for side in (train, test))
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


def _missing_rows(column: ColumnProfile, kind: FeatureKind) -> int:
    if column.type != "text" or kind == "categorical":
        return column.missing
    if kind == "numeric":
        return column.missing + column.blank + non_numbers(column)
    return column.missing + column.blank * (kind not in COMPARED_KINDS or column.numbers is not None)
