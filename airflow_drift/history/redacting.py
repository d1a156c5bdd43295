"""Bringing the runs that release 0.1.0 stored to today's rules on what may be kept."""

import re
from dataclasses import replace

import sqlalchemy as sa

from airflow_drift.core import formatting
from airflow_drift.core.findings import RUN_ERROR, Finding, Run
from airflow_drift.core.secrecy import redact_stored
from airflow_drift.history import rows, schema
from airflow_drift.measures.numbers.causes import (
    TOO_FEW_TO_DESCRIBE,
    describe_fences,
    describe_move,
    public_mean,
)
from airflow_drift.profiles.disclosure import public_estimate, rows_with, with_masks
from airflow_drift.profiles.redaction import with_private_numbers
from airflow_drift.profiles.stored_format import pack
from airflow_drift.profiles.tables import Side, TableProfile
from airflow_drift.stats.distributions import Numbers
from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.ordered import on_one_scale
from airflow_drift.stats.shape import Fences, negligible_move

STORED_OPENLY = sa.select(schema.runs.c.history_id).filter_by(package_version="0.1.0").correlate(None)

# That release's measures and wording, which no longer change.
_IS_STANDARDISED = {"cohens_d": True, "hedges_g": True, "wasserstein": False}
_NUMBER = r"[-+.\deinf]+"
_MOVE = re.compile(rf"^(median|mean) {_NUMBER} -> {_NUMBER}(, IQR {_NUMBER} -> {_NUMBER})?")
_FENCES = re.compile(rf"^outside {_NUMBER} to {_NUMBER}")
_ONE_VALUE = re.compile(rf"(?:^|(?<=every value is )){_NUMBER}(?=, against | \S+% -> )")
_LABELS = re.compile(rf"(?<=the labels drifted )\(mean {_NUMBER} -> {_NUMBER}\)")


def redact(connection: sa.Connection, history_id: int, *, write: bool) -> list[str]:
    """Say which parts of a run hold too much, and with `write`, replace them. Verdicts stay as they are."""
    if (old := rows.select_run(connection, history_id, with_profiles=True)) is None:
        return []
    new = _redacted(old)
    sources = {
        name: getattr(new, name)
        for name in ("train_source", "test_source")
        if getattr(new, name) != getattr(old, name)
    }
    findings = {at: each for at, each in enumerate(new.findings) if each != old.findings[at]}
    has_open_profiles = any(pack(new.profiles[side]) != pack(old.profiles[side]) for side in old.profiles)
    if write and sources:
        connection.execute(schema.runs.update().filter_by(history_id=history_id).values(sources))
    if write and findings:
        update = schema.findings.update().filter_by(history_id=history_id, ordinal=sa.bindparam("at"))
        connection.execute(update, [each.to_dict() | {"at": at} for at, each in findings.items()])
    if write:  # That release stored no summaries, so they are written even if the profiles stay.
        rows.replace_profiles(connection, new, history_id)
    changed = {"profiles": has_open_profiles, "findings": findings, "sources": sources}
    return [part for part, is_changed in changed.items() if is_changed]


def _redacted(run: Run) -> Run:
    masked = {side: with_masks(profile) for side, profile in run.profiles.items()}
    return replace(
        run,
        train_source=run.train_source and redact_stored(run.train_source),
        test_source=run.test_source and redact_stored(run.test_source),
        findings=tuple(_finding(finding, masked) for finding in run.findings),
        profiles={side: with_private_numbers(profile) for side, profile in run.profiles.items()},
    )


def _finding(finding: Finding, profiles: dict[Side, TableProfile]) -> Finding:
    message = finding.message
    if finding.measure == RUN_ERROR:
        return replace(finding, message=redact_stored(message, is_error=True))
    if min(finding.n_train or 0, finding.n_test or 0) < formatting.MIN_NAMED_ROWS and _LABELS.search(message):
        return replace(finding, message=_LABELS.sub("(in a few rows)", message))
    if finding.feature_kind != "numeric" or not any(
        each.search(message) for each in (_MOVE, _FENCES, _ONE_VALUE)
    ):
        return finding
    train, test = _numbers(profiles.get("train"), finding), _numbers(profiles.get("test"), finding)
    if train and test and train.tails and test.tails:
        return finding
    if not (
        train and test and train.bins.total and test.bins.total
    ):  # a segment too small to have been stored
        return replace(finding, message=TOO_FEW_TO_DESCRIBE, train_value=None, test_value=None)
    train, test = on_one_scale(train, test)
    if _MOVE.search(message):
        told = _MOVE.sub(describe_move(train, test), message)
        finding = replace(finding, message=told, train_value=public_mean(train), test_value=public_mean(test))
        return _with_public_estimate(finding, train, test) if finding.measure in _IS_STANDARDISED else finding
    if _FENCES.search(message):
        usual, suspect = (train, test) if finding.measure == "out_of_range" else (test, train)
        fences = Fences.around(usual, negligible_move(usual.bins, usual.origin))
        return replace(finding, message=_FENCES.sub(describe_fences(fences, usual, suspect), message))
    value = float(
        test.bins.high[-1] if finding.measure == "constant" else max(train.bins.high[-1], test.bins.high[-1])
    )
    is_rare = max(rows_with(side, value) for side in (train, test)) < formatting.MIN_NAMED_ROWS
    return replace(finding, message=_ONE_VALUE.sub(formatting.RARE_VALUE, message, 1)) if is_rare else finding


def _numbers(table: TableProfile | None, finding: Finding) -> Numbers | None:
    if table and finding.segment_column is not None:
        table = table.segments.get(finding.segment_column, {}).get(finding.segment_value)
    column = table.columns.get(finding.feature or "") if table else None
    return column.numbers if column else None


def _with_public_estimate(finding: Finding, train: Numbers, test: Numbers) -> Finding:
    interval = (
        None if finding.ci_low is None or finding.ci_high is None else (finding.ci_low, finding.ci_high)
    )
    old = Estimate(finding.value, interval, finding.p_value, finding.error_bound or 0)
    new = public_estimate(old, train, test, _IS_STANDARDISED[finding.measure])
    if new is old or new.value is None:
        return finding
    low, high = new.interval or (None, None)
    return replace(
        finding,
        value=new.value,
        size=abs(new.value),
        gated_value=finding.gated_value and abs(new.value),
        ci_low=low,
        ci_high=high,
        p_value=new.p_value,
        error_bound=new.error_bound,
    )
