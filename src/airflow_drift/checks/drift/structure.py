"""Findings on the shape of the tables: their columns, and what is missing from them."""

from dataclasses import replace

from airflow_drift.checks import wording
from airflow_drift.checks.drift.kinds import COMPARED_KINDS, content_of, has_values, levels_of, non_numbers
from airflow_drift.checks.recording import measured
from airflow_drift.findings import FeatureKind, Finding
from airflow_drift.stats.profile import ColumnProfile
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
        return kind != "categorical" and kind != "identifier" and content_of(train) != content_of(test)
    stored_as_numbers = {side.type in ("integer", "float", "boolean") for side in (train, test)}
    if stored_as_numbers == {True, False}:
        return True
    contents = {content_of(train), content_of(test)}
    # One database has a type for UUIDs or JSON where another has only text.
    return len(contents) > 1 and contents != {"other values", "identifiers"}


def _stray_text(train: ColumnProfile, test: ColumnProfile, is_declared: bool) -> Finding:
    counts = non_numbers(train), non_numbers(test)
    mostly = any(
        count > (side.rows - side.missing) / 2 for count, side in zip(counts, (train, test), strict=True)
    )
    formatted = any(has_values(side) and content_of(side) == "formatted numbers" for side in (train, test))
    return _schema(
        "not_numbers",
        f"text that is not a plain number, counted as missing: {counts[0]:,} -> {counts[1]:,} rows",
        "Clean or cast it in a query (no separators, decimal commas or units), or set `kind: categorical`.",
        blocks=mostly or formatted or not (is_declared or counts[0]),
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
    return missing_change(*(Rate(_missing_rows(side, kind), side.rows) for side in (train, test)))


def missing_change(train: Rate, test: Rate) -> Finding:
    finding = measured(
        "missing",
        rate_change(train, test),
        net_size=abs(cohens_h(train, test)),
        n_train=train.total,
        n_test=test.total,
        train_value=train.share,
        test_value=test.share,
        message=f"NULL {wording.percent_change(train.share, test.share)}",
    )
    if test.share == 1 > train.share:
        advice = "It looks like a missing load: check the job that fills this column."
        return replace(finding, at_least="block", reason="newly_all_null", advice=advice)
    if test.share > train.share:
        return replace(finding, advice="Look for a missing load, or a join that stopped matching.")
    if test.share < train.share:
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
