"""The history's one entrance."""

import getpass
import os
import secrets
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from typing import Self, TypeVar

import sqlalchemy as sa

from airflow_drift.core.findings import Finding, Run, TaskAttempt
from airflow_drift.core.options import as_time
from airflow_drift.errors import DriftError, HistoryError, MissingSourceError, UsageError
from airflow_drift.history import baselines, migrations, pruning, queries, rows, sql_types
from airflow_drift.history import schema as tables
from airflow_drift.history.locking import migration_lock
from airflow_drift.history.past import PastRun
from airflow_drift.history.recording import Recording
from airflow_drift.history.records import Override, Pruning, RunSummary, Setup, TrendRun
from airflow_drift.profiles.tables import ColumnProfile, TableProfile
from airflow_drift.sources.database import Database

T = TypeVar("T")


class History:
    """The runs stored in one database, or in one schema of it.

    Nothing is touched until a method is called. Only `prepare` and the methods that save create tables;
    to the others an absent history is an empty one. With `create`, those also make a missing file.
    """

    def __init__(
        self, db: str | sa.URL | sa.Engine | Database, schema: str | None = None, *, create: bool = False
    ) -> None:
        self._database = db if isinstance(db, Database) else Database(db)
        self._schema = schema or None
        self._create = create
        self._recordings: dict[TaskAttempt, Recording] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    @property
    def options(self) -> str:
        """How the command line names this history. A server's URL is left out, as it may hold secrets."""
        conn_id = self._database.conn_id
        place = ["--history-conn-id", conn_id] if conn_id else ["--history", self._database.file_url or "URL"]
        return shlex.join([*place, *(["--history-schema", self._schema] if self._schema else [])])

    def prepare(self) -> None:
        """Create or upgrade the tables, and prove that a run can be stored."""
        now = datetime.now(UTC)
        trial = Run(
            check_name="",
            kind="drift",
            findings=(Finding(measure="rows"),),
            checked_at=now,
            data_time=now,
            profiles={"test": TableProfile(rows=0, columns={"": ColumnProfile("other", "", 0, 0)})},
        )
        with self._writing(create=self._create) as connection:
            # A negative id uses up no real one, and a random one waits for no other task's trial.
            rows.insert_run(connection, trial, history_id=-1 - secrets.randbits(62))
            connection.rollback()

    def recording(self, run: Run) -> Recording:
        """How a check stores a run. A task attempt has one at a time, which its operator may have begun."""
        self._recordings = {task: each for task, each in self._recordings.items() if not each.run.findings}
        recording = Recording(run, self)
        return self._recordings.setdefault(run.task, recording) if run.task else recording

    def save_start(self, run: Run) -> None:
        """Store that a run has started. It counts as an error until it is saved."""
        with self._writing(create=self._create) as connection:
            rows.insert_start(connection, run)

    def save(self, run: Run) -> int:
        """Store a run, whole or not at all, and return its history id."""
        with self._writing(create=self._create) as connection:
            return rows.insert_run(connection, run)

    def exists(self) -> bool:
        """Whether the history's tables are there."""
        return self._read(lambda _: True) or False

    def require_database(self) -> None:
        """Raise if the file or the database is not there, which the other readers take for no runs."""
        with self._database.translate_errors():
            self._connect(create=False).close()

    def load(self, history_id: int, *, with_profiles: bool = True) -> Run:
        """A whole run, as it was saved."""
        if history_id < 0:
            return rows.unfinished_run(self.require(history_id))
        run = None
        if _is_id(history_id):
            run = self._read(lambda db: rows.select_run(db, history_id, with_profiles=with_profiles))
        if run is None:
            raise _no_such_run(history_id)
        return replace(run, history_options=self.options)

    def setup(self, history_id: int) -> Setup:
        """A run's policy and kinds, without the wait for its findings."""
        if found := self._read(lambda db: rows.select_setup(db, history_id)):
            return found
        raise _no_such_run(history_id)

    def summary(self, history_id: int) -> RunSummary | None:
        """One run in brief, be it a last attempt or not."""
        return self._first(queries.runs.c.history_id == history_id) if _is_id(history_id) else None

    def require(self, history_id: int) -> RunSummary:
        """Like `summary`, but an unknown id is an error."""
        if run := self.summary(history_id):
            return run
        raise _no_such_run(history_id)

    def latest(self, check_name: str) -> RunSummary | None:
        """A check's newest last attempt by `data_time`, whatever its verdict."""
        return self._first(queries.of_check(check_name), ~queries.IS_SUPERSEDED)

    def last_of_each_task(self, check_name: str) -> list[RunSummary]:
        """The newest run of each task that uses a check's name, newest first."""
        return self._summaries(
            queries.of_check(check_name), queries.is_last_of_its_task(queries.of_check(check_name))
        )

    def checks(self, dag_ids: queries.DagIds = None) -> list[RunSummary]:
        """The latest run of each check in each DAG, by name, with any other task's block or error."""
        last = self._summaries(queries.is_last_of_its_task(queries.of_dags(dag_ids)))
        newest = {(run.check_name, run.task and run.task.dag_id): run for run in reversed(last)}
        ids = {run.history_id for run in newest.values()}
        return sorted(
            (run for run in last if run.history_id in ids or run.outcome != "pass"),
            key=lambda run: run.check_name,
        )

    def runs(
        self,
        check_name: str | None = None,
        dag_ids: queries.DagIds = None,
        *,
        dag_id: str | None = None,
        task_id: str | None = None,
        run_id: str | None = None,
        map_index: int | None = None,
        since: datetime | None = None,
        every_attempt: bool = False,
        limit: int | None = None,
    ) -> list[RunSummary]:
        """The last attempts that match all that is given, newest first by `data_time`."""
        task = {"dag_id": dag_id, "task_id": task_id, "run_id": run_id, "map_index": map_index}
        return self._summaries(
            queries.of_check(check_name),
            queries.of_dags(dag_ids),
            *(queries.runs.c[name] == value for name, value in task.items() if value is not None),
            sa.true() if since is None else queries.runs.c.data_time >= since,
            sa.true() if every_attempt else ~queries.IS_SUPERSEDED,
            limit=limit,
        )

    def trend(
        self,
        check_name: str,
        until: datetime | None = None,
        last: int = 30,
        *,
        dag_ids: queries.DagIds = None,
    ) -> list[TrendRun]:
        """A check's `last` runs with a `data_time` up to and including `until`, oldest first."""
        where = queries.of_check(check_name), queries.of_dags(dag_ids), queries.up_to(until)

        def select(connection: sa.Connection) -> list[TrendRun]:
            runs = queries.select_summaries(connection, *where, ~queries.IS_SUPERSEDED, limit=last)
            return [
                TrendRun(run=run, features=queries.select_features(connection, run.history_id))
                for run in reversed(runs)
            ]

        return self._read(select) or []

    def past(
        self,
        check_name: str,
        until: datetime | None = None,
        task: TaskAttempt | None = None,
        last: int = baselines.PAST_RUNS,
    ) -> list[PastRun]:
        """A drift check's `last` runs up to a data time, and its older anchors, oldest first.

        Errors and replaced attempts are left out, and so are the attempts of `task`, unless accepted.
        """
        return self.with_profiles(
            self._read(lambda db: baselines.past(db, check_name, until, task, last)) or [], task
        )

    def with_profiles(
        self, runs: list[RunSummary], task: TaskAttempt | None = None, at_hand: Iterable[PastRun] = ()
    ) -> list[PastRun]:
        """The same runs, able to fetch their profiles. Those `at_hand` are not read again."""
        found = {run.summary.history_id: run for run in at_hand}
        new = {run.history_id: run for run in runs if run.history_id not in found}
        ids, own = list(new), task and tables.instance_key_of(task)

        @cache
        def packed(side: str) -> dict[int, bytes]:
            return self._read(lambda db: rows.select_packed(db, ids, side)) or {}

        # The rest passed, and so have nothing that a later run must know.
        doubtful = [n for n, run in new.items() if run.has_faults or run.unfit_reason == "inconclusive"]
        doubtful += [n for n, run in new.items() if n not in doubtful][-1:] if doubtful else []

        def select(db: sa.Connection) -> None:
            policies, flagged = rows.select_policies(db, ids), rows.select_flagged(db, doubtful)
            for n, details in rows.select_details(db, ids).items():
                is_own = bool((task := new[n].task) and tables.instance_key_of(task) == own)
                found[n] = PastRun(new[n], details, policies.get(n), flagged.get(n, ()), is_own, packed)

        if ids:
            self._read(select)
        # One that is not found has just been pruned.
        return [found[run.history_id] for run in runs if run.history_id in found]

    def good_runs(self, check_name: str, task: TaskAttempt | None = None) -> list[RunSummary]:
        """All that `task` may choose a baseline from, oldest first."""
        return self._read(lambda db: baselines.good(db, check_name, task)) or []

    def baseline(self, check_name: str, before: datetime, task: TaskAttempt | None = None) -> Run | None:
        """The run whose test profile is a check's baseline, for `task` with the data time `before`."""
        chosen = baselines.window(self.good_runs(check_name, task), as_time(before), 1)
        return self.load(chosen[0].history_id) if chosen else None

    def pin(self, history_id: int, reason: str | None = None, *, by: str | None = None) -> RunSummary:
        """Fix a run, even a blocked one, as its check's baseline."""
        run = self._require_test_profile(history_id)
        check = {"check_key": tables.key_of(run.check_name)}
        pin = {"pinned_at": datetime.now(UTC), "pinned_by": by or _login_name(), "reason": reason}
        self._record_end_of_pin(run.check_name, history_id)
        with self._writing() as connection:
            connection.execute(tables.pins.delete().filter_by(**check))
            connection.execute(tables.pins.insert().values(**check, **pin, history_id=history_id))
        return self.require(history_id)

    def unpin(self, check_name: str) -> RunSummary | None:
        """Let a check's baseline follow its runs again. Return the run that was pinned, if one was."""
        if pinned := self._record_end_of_pin(check_name):
            with self._writing() as connection:
                connection.execute(tables.pins.delete().filter_by(history_id=pinned.history_id))
        return pinned

    def accept(self, history_id: int, reason: str, *, by: str | None = None) -> RunSummary:
        """Take a run's test side as the new normal: a precedent for its check, and the baseline."""
        if not reason.strip():
            raise UsageError("Give a reason for accepting the run. It is kept for whoever asks later.")
        if not self.load(history_id, with_profiles=False).is_an_empty_period:
            self._require_test_profile(history_id)
        return self._record_acceptance(history_id, True, reason, by)

    def undo_acceptance(self, history_id: int, reason: str = "", *, by: str | None = None) -> RunSummary:
        """Let a run count by its verdict again. The acceptance stays on record."""
        if not self.require(history_id).is_accepted:
            raise UsageError(f"Run {history_id} is not accepted, so there is nothing to undo.")
        return self._record_acceptance(history_id, False, reason, by)

    def record_override(self, history_id: int, *, approved: bool, by: str, at: datetime) -> None:
        """Store a person's decision on a run. Every decision is kept, and the last one stored counts."""
        run = self.require(history_id)
        if (approved and run.verdict == "error") or not run.is_finished:
            raise UsageError(
                f"Run {history_id} broke and measured nothing, so it cannot be approved. Run it again."
            )
        if run.override != Override(approved=approved, by=by, at=at):
            decision = {"history_id": history_id, "approved": approved, "decided_by": by, "decided_at": at}
            with self._writing() as connection:
                connection.execute(tables.overrides.insert(), decision)
        if run.is_accepted and not approved:
            self.undo_acceptance(history_id, "The run was rejected.", by=by)

    def prune(self, before: datetime, check_name: str | None = None, *, delete: bool = False) -> Pruning:
        """Find the runs checked before a time that nothing needs, and with `delete`, delete them."""
        found = self._read(lambda db: pruning.plan(db, before, check_name)) or Pruning(deleted=[], kept=[])
        if delete and found.deleted:
            with self._writing() as connection:
                found = pruning.plan(connection, before, check_name)
                pruning.delete(connection, found.deleted)
        return found

    def redact(self, *, write: bool = False) -> list[tuple[RunSummary, list[str]]]:
        """Find the runs that hold more than today's would, with those parts. With `write`, replace them.

        Each run has a transaction of its own, so this can be stopped and run again.
        """
        from airflow_drift.history import redacting  # it loads the measures

        found = []
        for run in self._summaries(queries.runs.c.history_id.in_(redacting.STORED_OPENLY)):
            redact = partial(redacting.redact, history_id=run.history_id, write=write)
            if write:
                with self._writing() as connection:
                    parts = redact(connection)
            else:
                parts = self._read(redact) or []
            found += [(run, parts)] if parts else []
        if write and self.exists():
            with self._writing() as connection:
                sql_types.erase_replaced_rows(connection)
        return found

    def _record_end_of_pin(self, check_name: str, staying: int | None = None) -> RunSummary | None:
        """A pin on a block counted as an acceptance, so it goes on record as one that was undone."""
        run = self._first(queries.of_check(check_name), queries.IS_PINNED)
        if run and run.pin and run.has_faults and not run.is_accepted and run.history_id != staying:
            shared = {"history_id": run.history_id, "decided_by": run.pin.by or _login_name()}
            decisions = [
                shared | {"accepted": True, "decided_at": run.pin.at, "reason": "The run was pinned."},
                shared
                | {"accepted": False, "decided_at": datetime.now(UTC), "reason": "The pin was lifted."},
            ]
            with self._writing() as connection:
                for decision in decisions:
                    connection.execute(tables.acceptances.insert(), decision)
        return run

    def _require_test_profile(self, history_id: int) -> RunSummary:
        run = self.require(history_id)
        if not self._first(queries.runs.c.history_id == history_id, queries.HAS_TEST_PROFILE):
            raise UsageError(
                f"Run {history_id} cannot be a baseline, as it kept no profile of test rows. "
                "Choose a run of a drift check that read some."
            )
        return run

    def _record_acceptance(self, history_id: int, accepted: bool, reason: str, by: str | None) -> RunSummary:
        row = {"decided_by": by or _login_name(), "decided_at": datetime.now(UTC), "reason": reason}
        with self._writing() as connection:
            connection.execute(
                tables.acceptances.insert().values(history_id=history_id, accepted=accepted), row
            )
        return self.require(history_id)

    def _summaries(self, *where: queries.Condition, limit: int | None = None) -> list[RunSummary]:
        return self._read(lambda db: queries.select_summaries(db, *where, limit=limit)) or []

    def _first(self, *where: queries.Condition) -> RunSummary | None:
        return next(iter(self._summaries(*where, limit=1)), None)

    def _read(self, select: Callable[[sa.Connection], T]) -> T | None:
        """What `select` returns, or None if there is no history."""
        try:
            with self._database.translate_errors():
                try:
                    connection = self._connect(create=False)
                except MissingSourceError:
                    return None
                with connection:
                    sql_types.read_exactly(connection)
                    return select(connection) if migrations.is_readable(connection, self._schema) else None
        except (UsageError, HistoryError):
            raise
        except DriftError as error:
            # The class is kept, so that a sensor can tell an outage from a wrong password.
            raise type(error)(f"The history could not be read. {error}") from None

    @contextmanager
    def _writing(self, *, create: bool = False) -> Iterator[sa.Connection]:
        """One transaction on an up-to-date history."""
        try:
            with self._database.translate_errors(), self._connect(create=create) as connection:
                if not migrations.is_current(connection, self._schema):
                    connection.rollback()
                    with migration_lock(connection):
                        migrations.upgrade(connection, self._schema)
                connection.commit()
                sql_types.read_exactly(connection)
                yield connection
                connection.commit()
        except UsageError:
            raise
        except DriftError as error:
            failure = HistoryError(
                f"The history could not be written. {error} It needs a database with room, in which it may "
                "create and fill its tables: name one with history_conn_id (outside Airflow, with history)."
            )
            failure.retryable = (
                error.retryable
            )  # an outage or a full disk may pass; a wrong password will not
            raise failure from None

    def _connect(self, *, create: bool) -> sa.Connection:
        engine = self._database.history_engine(create)
        if self._schema is None:
            return engine.connect()
        if not sql_types.has_schemas(engine.dialect):
            raise UsageError(f"The history's database has no schemas. Drop history_schema {self._schema!r}.")
        return engine.connect().execution_options(schema_translate_map={None: self._schema})


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"user {os.getuid()}"


def _is_id(number: int) -> bool:
    return abs(number) < 2**63


def _no_such_run(history_id: int) -> UsageError:
    return UsageError(f"The history has no run {history_id}. `airflow-drift history list` shows its runs.")
