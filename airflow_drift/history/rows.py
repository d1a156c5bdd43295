"""A whole run to its rows and back."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, fields
from functools import cache
from operator import attrgetter
from typing import Any, TypeAlias, TypeVar, cast

import sqlalchemy as sa

from airflow_drift.catalogue.policy import Policy
from airflow_drift.core.findings import FINDING_FIELDS, RUN_ERROR, Finding, Run, TaskAttempt, kinds_of
from airflow_drift.history import schema
from airflow_drift.history.inserting import STATEMENT_BYTES, Columns, insert_many
from airflow_drift.history.records import RunSummary, Setup
from airflow_drift.history.summaries import summary_rows
from airflow_drift.profiles.stored_format import pack, pack_signals, unpack
from airflow_drift.profiles.tables import Side, TableProfile

AnyRow: TypeAlias = "sa.Row[*tuple[Any, ...]]"
Item = TypeVar("Item")

ROWS_AT_ONCE = 1000
SIGNALS = "signals"
"""In `drift_profiles`, the side under which a run's signals lie."""


TASK_FIELDS = tuple(item.name for item in fields(TaskAttempt))
_UNFINISHED = Finding(
    measure=RUN_ERROR,
    status="block",
    reason="unfinished",
    message="The check has no verdict. It is still running, or it was killed.",
)
_SERIES_FIELDS = ("feature", "other_feature", "segment_column", "segment_value", "measure")
_START_FIELDS = ("check_name", "kind", "checked_at", "data_time")
_PLAIN_FIELDS = (
    *_START_FIELDS,
    "engine",
    "train_source",
    "test_source",
    "train_rows",
    "test_rows",
    "duration_seconds",
    "package_version",
)


def insert_start(connection: sa.Connection, run: Run) -> None:
    connection.execute(schema.starts.insert(), _start_row(run))


def unfinished_run(summary: RunSummary) -> Run:
    known = {name: getattr(summary, name) for name in (*_START_FIELDS, "task", "history_id")}
    return Run(**known, findings=(_UNFINISHED,))


def insert_run(connection: sa.Connection, run: Run, history_id: int | None = None) -> int:
    """Insert every row of a run, under the next free id unless one is given."""
    chosen = {} if history_id is None else {"history_id": history_id}
    inserted = connection.execute(schema.runs.insert(), _run_row(run) | chosen)
    (new_id,) = cast(tuple[int], inserted.inserted_primary_key)
    _insert_numbered(connection, schema.findings, run.findings, _finding_columns, new_id)
    _insert_profiles(connection, run, new_id)
    if run.signals:
        _insert_content(connection, new_id, SIGNALS, pack_signals(run.signals))
    return new_id


def replace_profiles(connection: sa.Connection, run: Run, history_id: int) -> None:
    for table in (schema.profiles, schema.summaries):
        connection.execute(table.delete().filter_by(history_id=history_id))
    _insert_profiles(connection, run, history_id)


def _insert_numbered(
    connection: sa.Connection,
    table: sa.Table,
    items: Sequence[Item],
    columns_of: Callable[[Sequence[Item]], Columns],
    history_id: int,
) -> None:
    def batch(start: int) -> Columns:
        part = items[start : start + ROWS_AT_ONCE]
        ordinals = list(range(start, start + len(part)))
        return {"history_id": [history_id] * len(part), "ordinal": ordinals, **columns_of(part)}

    insert_many(connection, table, map(batch, range(0, len(items), ROWS_AT_ONCE)))


def _insert_profiles(connection: sa.Connection, run: Run, history_id: int) -> None:
    with ThreadPoolExecutor(2, thread_name_prefix="drift") as pool:  # Most of packing needs no interpreter.
        contents = pool.map(pack, run.profiles.values())
        _insert_numbered(connection, schema.summaries, list(summary_rows(run)), _summary_columns, history_id)
    for (side, profile), content in zip(run.profiles.items(), contents, strict=True):
        _insert_content(connection, history_id, side, content, not (profile.rows and profile.columns))


def _insert_content(
    connection: sa.Connection, history_id: int, side: str, content: bytes, is_empty: bool = False
) -> None:
    insert = schema.profiles.insert().values(history_id=history_id, side=side, is_empty=is_empty)
    for part, start in enumerate(range(0, len(content), STATEMENT_BYTES)):
        connection.execute(insert, {"part": part, "content": content[start : start + STATEMENT_BYTES]})


def select_run(connection: sa.Connection, history_id: int, *, with_profiles: bool) -> Run | None:
    findings = _select_findings(connection, history_id)
    profiles = _select_profiles(connection, history_id) if with_profiles else {}
    # Read last: if the run is still there, nothing above was pruned from under us.
    row = connection.execute(schema.runs.select().filter_by(history_id=history_id)).first()
    if row is None:
        return None
    return Run(
        **{name: getattr(row, name) for name in _PLAIN_FIELDS},
        history_id=history_id,
        task=task_of(row),
        policy=_policy_of(row.policy),
        details=json.loads(row.details),
        findings=findings,
        profiles=profiles,
    )


def select_setup(connection: sa.Connection, history_id: int) -> Setup | None:
    found = schema.findings.c
    query = sa.select(found.feature, found.feature_kind).filter_by(history_id=history_id)
    kinds = kinds_of(connection.execute(query.order_by(found.ordinal)))
    row = connection.execute(sa.select(schema.runs.c.policy).filter_by(history_id=history_id)).first()
    return None if row is None else Setup(_policy_of(row.policy), kinds)


def select_details(connection: sa.Connection, history_ids: list[int]) -> dict[int, dict[str, Any]]:
    query = sa.select(*schema.runs.c["history_id", "details"]).where(
        schema.runs.c.history_id.in_(history_ids)
    )
    return {row.history_id: json.loads(row.details) for row in connection.execute(query)}


def select_policies(connection: sa.Connection, history_ids: list[int]) -> dict[int, Policy | None]:
    query = sa.select(*schema.runs.c["history_id", "policy"]).where(schema.runs.c.history_id.in_(history_ids))
    parsed = cache(_policy_of)  # Most runs of a check have the same.
    return {row.history_id: parsed(row.policy) for row in connection.execute(query)}


def select_flagged(connection: sa.Connection, history_ids: list[int]) -> dict[int, list[Finding]]:
    """The findings that were past a block limit."""
    table, found = schema.findings.c, defaultdict(list)
    is_wanted = (
        table.history_id.in_(history_ids),
        table.status.in_(["block", "waived", "inconclusive", "usual"]),
    )
    query = sa.select(table.history_id, *table[FINDING_FIELDS]).where(*is_wanted).order_by(table.ordinal)
    for history_id, *row in connection.execute(query):
        found[history_id].append(Finding(**dict(zip(FINDING_FIELDS, row, strict=True))))
    return dict(found)


def select_packed(connection: sa.Connection, history_ids: list[int], side: str) -> dict[int, bytes]:
    """One side's profile of each of these runs, as it is stored."""
    query = schema.profiles.select().filter_by(side=side).where(schema.profiles.c.history_id.in_(history_ids))
    packed: dict[int, bytes] = defaultdict(bytes)
    for row in sorted(connection.execute(query), key=lambda row: row.part):
        packed[row.history_id] += row.content
    return dict(packed)


def task_of(row: AnyRow) -> TaskAttempt | None:
    return None if row.dag_id is None else TaskAttempt(**{name: getattr(row, name) for name in TASK_FIELDS})


def _start_row(run: Run) -> dict[str, Any]:
    return {
        **{name: getattr(run, name) for name in _START_FIELDS},
        **(asdict(run.task) if run.task else {}),
        "check_key": schema.key_of(run.check_name),
        "instance_key": run.task and schema.instance_key_of(run.task),
    }


def _run_row(run: Run) -> dict[str, Any]:
    return {
        **{name: getattr(run, name) for name in _PLAIN_FIELDS},
        **_start_row(run),
        "verdict": run.verdict,
        "blocking_features": _to_json(run.blocking_features),
        "waived_features": _to_json(waived) if (waived := run.features_with("waived")) else None,
        "unfit_reason": run.unfit_reason,
        "baseline_id": run.details.get("baseline_id"),
        "policy": run.policy and _to_json(run.policy.to_dict()),
        "details": _to_json(run.details),
    }


def _finding_columns(findings: Sequence[Finding]) -> Columns:
    columns = {name: list(map(attrgetter(name), findings)) for name in FINDING_FIELDS}
    return columns | {"series_key": list(map(schema.key_of, *(columns[name] for name in _SERIES_FIELDS)))}


def _summary_columns(rows: Sequence[dict[str, Any]]) -> Columns:
    return {name: [row[name] for row in rows] for name in rows[0]}


def _policy_of(stored: str | None) -> Policy | None:
    return None if stored is None else Policy.stored(json.loads(stored))


def _to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _select_findings(connection: sa.Connection, history_id: int) -> tuple[Finding, ...]:
    table = schema.findings.c
    query = sa.select(*table[FINDING_FIELDS]).where(table.history_id == history_id).order_by(table.ordinal)
    return tuple(Finding(**dict(zip(FINDING_FIELDS, row, strict=True))) for row in connection.execute(query))


def _select_profiles(connection: sa.Connection, history_id: int) -> dict[Side, TableProfile]:
    query = schema.profiles.select().filter_by(history_id=history_id).where(schema.profiles.c.side != SIGNALS)
    parts: dict[Side, list[bytes]] = defaultdict(list)
    for row in sorted(connection.execute(query), key=lambda row: (row.side != "train", row.part)):
        parts[row.side].append(row.content)
    return {side: unpack(b"".join(contents)) for side, contents in parts.items()}
