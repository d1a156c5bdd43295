"""One side of a check, open in a database."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing

import pyarrow as pa

from airflow_drift.core.monitor import Monitor
from airflow_drift.core.secrecy import redact_sql
from airflow_drift.core.specs import Query, Table
from airflow_drift.errors import SourceError, UsageError, did_you_mean
from airflow_drift.sources.backends.base import Backend, Batches, Session, duplicate_column
from airflow_drift.sources.contract import Column
from airflow_drift.sources.failures import translated
from airflow_drift.sources.secrets import holds_a_bare_value, holds_a_value
from airflow_drift.sources.statement import Statement, bind, name_parts


class SqlReader:
    """The `Reader` protocol, and `fetch` for those who summarise in SQL."""

    def __init__(
        self,
        address: object,
        backend: Backend,
        session: Session,
        source: Table | Query,
        monitor: Monitor,
        hidden: set[str],
    ) -> None:
        self._address = address
        self.backend = backend
        self._session = session
        self._source = source
        self._monitor = monitor
        self._running: Batches | None = None
        self._names: set[str] = set()
        self._hidden = hidden  # shared with the other side, as one statement may hold both
        self.statement = session.prepare(self._bind(source))
        self.columns: Sequence[Column] = session.describe(self.statement)
        self._by_name = {column.name: column for column in self.columns}
        self._names.update(column.stored_name or column.name for column in self.columns)
        hidden.update(value.strip("'") for value in source.redacted().values)
        self._refuse_unnamed_columns()
        for name, count in Counter(column.name for column in self.columns).items():
            if count > 1:
                raise duplicate_column(name)

    def shares_database_with(self, other: "SqlReader") -> bool:
        return self._address == other._address

    def column(self, name: str) -> Column:
        """Find a column by its name, in any letter case."""
        alike = (column for column in self.columns if column.name.casefold() == name.casefold())
        if column := self._by_name.get(name) or next(alike, None):
            return column
        raise SourceError(f"The source has no column {name!r}.{did_you_mean(name, self._by_name)}")

    def batches(self, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        values, unpack = self.backend.select(list(map(self.column, names)))
        selected = ", ".join(f"{value} AS c{i}" for i, value in enumerate(values))
        for batch in self.stream(self.statement.inside(f"SELECT {selected or '1'} FROM")):
            yield unpack(batch).rename_columns(names) if names else batch.select([])

    def fetch(self, query: Statement) -> list[pa.RecordBatch]:
        """Run a query with a small result, in this side's snapshot."""
        return list(self.stream(query))

    def stream(self, query: Statement) -> Batches:
        self.close()  # a connection runs one query at a time
        self._running = self._read(query)
        return self._running

    def count(self, at_most: int) -> int:
        """Count the rows, and have the database stop at `at_most`."""
        first = self._session.first(self.statement, at_most, "1 AS one")
        return int(self.fetch(first.inside("SELECT count(*) FROM"))[0][0][0].as_py())

    def get_ready(self, memory_limit: int) -> None:
        """Before an engine reads. `memory_limit` is for a database that runs in this process."""
        with translated(self.backend, self._source, self._monitor):
            self._session.finish_logging_in()
            self._session.limit_memory(memory_limit)

    def close(self) -> None:
        """Stop the query whose rows were not all taken, if there is one."""
        if self._running:
            self._running.close()

    def _bind(self, source: Table | Query) -> Statement:
        text = source.sql if isinstance(source, Query) else source.name
        if not isinstance(text, str) or not text.strip():
            given = repr(text) if isinstance(text, str | None) else f"a {type(text).__name__}"
            raise UsageError(f"A source needs a table name or a query, and this one has {given}.")
        if isinstance(source, Table):
            parts = name_parts(text)
            if text == source.shown_name:
                self._names.update(parts, map(str.lower, parts), map(str.upper, parts))
            table = self._session.table(parts)
            text = f"SELECT * FROM {table}" + (f" WHERE {source.where}" if source.where else "")
        return bind(text, source.params or {}, self.backend.syntax, self.backend.placeholder)

    def _refuse_unnamed_columns(self) -> None:
        """Some databases name a column after the SQL that computes it, and a column's name is stored."""
        if not isinstance(self._source, Query):
            return
        sql, source, mark = self._source.sql, self._source.redacted(), self.backend.quote("a b")[0]
        for name in self._by_name:
            if not self.backend.quotes_text_in_names and holds_a_bare_value(name, sql, source):
                raise UsageError("A column is named after its SQL, which may hold a secret. Name it with AS.")
            if holds_a_value(name, source, mark):
                raise UsageError(
                    f"The column {redact_sql(name).shown} is named after its SQL, which may hold a secret."
                    " Give it a name with AS."
                )

    def _read(self, query: Statement) -> Batches:
        self._monitor.raise_if_cancelled()
        self._monitor.show_sql(redact_sql(query.sql, self._names, self._hidden).shown)
        with (
            translated(self.backend, self._source, self._monitor),
            closing(self._session.read(query)) as batches,
        ):
            for batch in batches:
                self._monitor.raise_if_cancelled()
                yield batch
        self._monitor.raise_if_cancelled()  # some drivers end a cancelled result as if it were whole
