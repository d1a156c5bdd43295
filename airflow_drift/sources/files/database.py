"""A DuckDB in memory, in which each open `File` is a view."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any

import duckdb
from fsspec.implementations.local import LocalFileSystem

from airflow_drift.core.monitor import Monitor
from airflow_drift.core.specs import File, Query, Table
from airflow_drift.errors import SourceError, UsageError
from airflow_drift.sources.backends.base import Failure
from airflow_drift.sources.backends.duckdb import DuckDB
from airflow_drift.sources.database import Database
from airflow_drift.sources.files import csv_types
from airflow_drift.sources.files.csv_layout import Layout, not_encoded, read_layout
from airflow_drift.sources.files.listing import Listing, list_files, storage_error, storage_errors
from airflow_drift.sources.files.mounts import Mounts
from airflow_drift.sources.reader import SqlReader

_VIEWS = count()
_TOTAL = "(?i) *((grand |sub)?totals?|sum):? *"


class Files(Database):
    """Where the files of a check are opened. Both sides share it, so that they can be compared in SQL."""

    def __init__(self) -> None:
        self._mounts = Mounts()
        self._reader = _Reader(self._mounts)
        super().__init__(self._reader)

    def close(self) -> None:
        self._reader.close()

    @contextmanager
    def open(self, source: File | Table | Query, monitor: Monitor) -> Iterator[SqlReader]:
        if not isinstance(source, File):
            raise UsageError(f"{source} is in a database, so it needs a connection. For a file, use File.")
        listing, view = list_files(source), f"file_{next(_VIEWS)}"
        self._reader.files[view] = source
        if isinstance(listing.store, LocalFileSystem):
            addresses = {path: glob.escape(path) for path in listing.paths}
        else:
            addresses = {path: self._mounts.add(view, listing.store, path) for path in listing.paths}
        self._reader.files.update(dict.fromkeys(listing.paths, source))
        partitions, fixed = _partitions(listing)
        options = f"union_by_name = true, hive_partitioning = {bool(partitions)}"
        if listing.format == "parquet":
            rows = f"SELECT * FROM read_parquet({_literal(list(addresses.values()))}, {options})"
        else:
            rows = self._csv(source, listing, addresses, partitions, monitor)
        if partitions and fixed and listing.format == "parquet":
            rows = f"SELECT * EXCLUDE ({', '.join(map(self._reader.quote, fixed))}) FROM ({rows})"
        with self.translate_errors():
            self._reader.run(f"CREATE VIEW {view} AS {rows}")
        with super().open(Table(view, source.where, source.params), monitor) as reader:
            yield reader

    def _csv(
        self,
        file: File,
        listing: Listing,
        addresses: dict[str, str],
        partitions: Sequence[str],
        monitor: Monitor,
    ) -> str:
        """A query for the rows, with the types that a first pass over them finds."""
        quote, alike = self._reader.quote, defaultdict[Layout, list[str]](list)
        for path, address in addresses.items():
            monitor.raise_if_cancelled()
            with storage_errors(file):
                alike[read_layout(listing.store, path, file.shown_name, file.csv)].append(address)
        scans = [self._scan(layout, paths, partitions, file) for layout, paths in alike.items()]
        text, layouts = f"text_{next(_VIEWS)}", list(alike)
        with self.translate_errors():
            self._reader.run(f"CREATE VIEW {text} AS {' UNION ALL BY NAME '.join(scans)}")
        with super().open(Table(text), monitor) as reader:
            surveyed = _survey(reader, file)
        headed = {name for layout in layouts for name in layout.names}
        # A spreadsheet saves the empty columns that were ever touched.
        kept = {name: fit for name, fit in surveyed.items() if name in headed or fit is not None}
        values = csv_types.typed(kept, layouts[0].delimiter, file)
        selected = (f"{sql.format(quote(name))} AS {quote(name)}" for name, sql in values.items())
        return f"SELECT {', '.join(selected)} FROM {text}"

    def _scan(self, layout: Layout, paths: list[str], partitions: Sequence[str], file: File) -> str:
        quote = self._reader.quote
        names = [name or f"column_{place}" for place, name in enumerate(layout.names, 1)]
        columns = ", ".join(f"{_literal(name)}: 'VARCHAR'" for name in names)
        settings = {
            "auto_detect": False,
            "header": True,
            "skip": layout.lines_before,
            "delim": layout.delimiter,
            "quote": '"',
            "escape": '"',
            "encoding": file.csv.get("encoding", "utf-8"),
            "hive_partitioning": bool(partitions),
            "hive_types_autocast": False,
        }
        options = ", ".join(f"{key} = {_literal(value)}" for key, value in settings.items())
        cell = "nullif(trim({0}), '') AS {0}" if layout.is_padded else "{0}"
        selected = ", ".join(cell.format(quote(name)) for name in dict.fromkeys([*names, *partitions]))
        # A spreadsheet saves its empty rows. With one column, an empty line is a missing value.
        filled = f"coalesce({', '.join(map(quote, names))}) IS NOT NULL" if len(names) > 1 else "true"
        rows = f"read_csv({_literal(paths)}, columns = {{{columns}}}, {options})"
        return f"SELECT {selected} FROM {rows} WHERE {filled}"


class _Reader(DuckDB):
    name = "The file reader"

    def __init__(self, mounts: Mounts) -> None:
        # It never goes to the network for an extension.
        self._root = duckdb.connect(config={"autoinstall_known_extensions": False})
        self._root.register_filesystem(mounts)
        self._root.execute("SET GLOBAL TimeZone = 'UTC'")
        self.files: dict[str, File] = {}
        """By their views and their paths, which are what DuckDB's errors name."""
        super().__init__(":memory:", self._root.cursor, {}, [])

    def run(self, sql: str) -> None:
        self._root.execute(sql)

    def close(self) -> None:
        self._root.close()

    def failure(self, error: Exception) -> Failure | None:
        said = str(error)
        named = (file for key, file in reversed(self.files.items()) if key in said)
        file = next(named, None) or next(reversed(self.files.values()))
        if not isinstance(error, duckdb.Error):
            return None
        if python := re.match(r"(?:[\w ]+ Error: )?(\w+Error|FileExpired): (.*)", said):  # from a store
            raise storage_error(file, python[1], python[2]) from None
        if "Invalid unicode" in said or "is not latin-1" in said:
            raise not_encoded(file.shown_name, file.csv.get("encoding", "utf-8")) from None
        if line := re.search(r"CSV Error on Line: (\d+)", said):  # the rest quotes the line
            widths = re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", said)
            cause = (
                "does not have the header's number of cells"
                if widths
                else "has a quote that does not close its cell"
            )
            raise SourceError(f"Line {line[1]} of {file.shown_name} {cause}. Mend that line.") from None
        if "CSV Parser state machine" in said:
            raise SourceError(
                f"{file.shown_name} has stray quotes or mixed line ends. Save it again as CSV."
            ) from None
        if re.search("magic bytes|too small to be a Parquet|TProtocolException", said):
            raise SourceError(
                f"{file.shown_name} is not whole Parquet. Check that its writer finished."
            ) from None
        return super().failure(error)


def _survey(reader: SqlReader, file: File) -> dict[str, int | None]:
    """The forms that fit each column. All cells go into one, as DuckDB is slow to plan a test for each."""
    names = {f"c{place}": column.name for place, column in enumerate(reader.columns)}
    cells = ", ".join(f"{reader.backend.quote(name)} AS {alias}" for alias, name in names.items())
    is_total = f"regexp_full_match({reader.backend.quote(names['c0'])}, {_literal(_TOTAL)})"
    rows = reader.statement.inside(f"SELECT {is_total} AS is_total, {cells} FROM")
    totals = "count(*) FILTER (is_total), bool_or(is_total AND cell IS NULL)"
    query = rows.inside(
        f"SELECT name, {csv_types.survey('cell')}, {totals} FROM",
        f"UNPIVOT INCLUDE NULLS (cell FOR name IN ({', '.join(names)})) GROUP BY name",
    )
    found = [tuple(row.values()) for batch in reader.fetch(query) for row in batch.to_pylist()]
    # A sum would be taken for one more row, and a very odd one.
    if any(totals == 1 and has_gap for _, _, totals, has_gap in found):
        raise SourceError(f"{file.shown_name} has a row of totals. Remove it.")
    bits = {alias: fit for alias, fit, *_ in found}
    return {name: bits.get(alias) for alias, name in names.items()}


def _partitions(listing: Listing) -> tuple[list[str], list[str]]:
    """The keys of folders like ``day=2024-01-31``: those below the root, which are columns, and the rest."""
    below, above = (
        re.findall(r"([^/=]+)=[^/]*/", part)
        for part in (listing.paths[0][len(listing.root) :], f"{listing.root}/")
    )
    return below, [key for key in above if key not in below]


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)
