"""What a user writes to name one side of a check."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import Any, ClassVar, TypeAlias

from airflow_drift.core.secrecy import Redacted, redact_source, redact_sql
from airflow_drift.errors import UsageError, did_you_mean

MAX_WINDOW = 1000
_URL_SECRETS = r"(?<=://)[^/@]*:[^@]*(?=@)|(?<=\?)[^/=]*=.*"
_CSV_OPTIONS = {
    "delimiter": (r'[^\w"\r\n]', "one character"),
    "decimal": ("[.,]", "a dot or a comma"),
    "day_first": ("(?i)true|false", "true or false"),
    "encoding": ("utf-8|utf-16|latin-1", "utf-8, utf-16 or latin-1"),
}

# Not frozen: Airflow renders `template_fields` in place.


class _Described:
    """Printed without its secrets, as it ends up in logs, reports and the history."""

    def redacted(self) -> Redacted:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.redacted().shown

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"


@dataclass(repr=False)
class Table(_Described):
    """A table or view, such as ``"schema.table"``, with an optional SQL filter and ``:name`` parameters."""

    name: str
    where: str | None = None
    params: dict[str, Any] = field(default_factory=dict)

    template_fields: ClassVar[tuple[str, ...]] = ("name", "where", "params")

    @property
    def shown_name(self) -> str:
        """The name, or what may be shown of it if it is SQL or a URL given by mistake."""
        return redact_sql(str(self.name)).shown

    def redacted(self) -> Redacted:
        return redact_source(
            f"{self.name} WHERE {self.where}" if self.where else str(self.name), self.params or {}
        )


@dataclass(repr=False)
class Query(_Described):
    """A SELECT statement with ``:name`` parameters."""

    sql: str
    params: dict[str, Any] = field(default_factory=dict)

    template_fields: ClassVar[tuple[str, ...]] = ("sql", "params")

    def redacted(self) -> Redacted:
        return redact_source(str(self.sql), self.params or {})


@dataclass(repr=False)
class File(_Described):
    """Parquet or CSV: a file, a folder or a pattern, on disk or in the object store of an Airflow connection.

    >>> File("s3://lake/features/day={{ ds }}/*.parquet", conn_id="aws_default")

    `where` and `params` filter the rows, in DuckDB's SQL. `format` is for names that do not end in it. `csv`
    may set `delimiter`, `decimal`, `day_first` and `encoding`, where a file leaves them in doubt.
    """

    path: str | PathLike[str]
    conn_id: str | None = None
    where: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    format: str | None = None
    csv: dict[str, Any] = field(default_factory=dict)

    template_fields: ClassVar[tuple[str, ...]] = ("path", "conn_id", "where", "params")

    def __post_init__(self) -> None:
        if isinstance(self.path, PathLike) or hasattr(
            self.path, "conn_id"
        ):  # Airflow's ObjectStoragePath has one
            self.conn_id = self.conn_id or getattr(self.path, "conn_id", None)
            self.path = str(self.path).replace(f"://{self.conn_id}@", "://")
        if self.format not in (None, "parquet", "csv"):
            raise UsageError(f"A File's format is parquet or csv, not {self.format!r}.")
        for option, value in self.csv.items():
            if option not in _CSV_OPTIONS:
                raise UsageError(f"There is no csv option {option!r}.{did_you_mean(option, _CSV_OPTIONS)}")
            pattern, allowed = _CSV_OPTIONS[option]
            if not re.fullmatch(pattern, str(value)):
                raise UsageError(f"The csv option {option} must be {allowed}, not {value!r}.")

    @property
    def shown_name(self) -> str:
        """The path, without a URL's login or signature."""
        return re.sub(_URL_SECRETS, "***", str(self.path))

    def redacted(self) -> Redacted:
        rest = redact_source(f"WHERE {self.where}" if self.where else "", self.params or {})
        hidden = (*re.findall(_URL_SECRETS, str(self.path)), *rest.values)
        return Redacted(f"{self.shown_name} {rest.shown}".rstrip(), hidden, rest.comments)


@dataclass
class Baseline:
    """As a train side: the profile that the named check stored in the history."""

    name: str
    window: int | str = 1
    """How many of its last good runs to merge. Text is for a template."""

    template_fields: ClassVar[tuple[str, ...]] = ("name", "window")

    @property
    def runs(self) -> int:
        if not (str(self.window).isdecimal() and 1 <= int(self.window) <= MAX_WINDOW):
            raise UsageError(
                f"A baseline's window is a number of runs from 1 to {MAX_WINDOW:,}, not {self.window!r}."
            )
        return int(self.window)

    def __str__(self) -> str:
        return f"baseline {self.name}"


Source: TypeAlias = Table | Query | File | Baseline
SourceLike: TypeAlias = Source | str | PathLike[str] | Mapping[str, Any]


def as_source(source: SourceLike) -> Source:
    """Read a table name, or a dict with the fields of a source, or ``{"baseline": name}``.

    The last may have a ``window``.
    """
    if isinstance(source, Source):
        return source
    if isinstance(source, str):
        return Table(source)
    if isinstance(source, PathLike):
        return File(source)
    if not isinstance(source, Mapping):
        raise UsageError(
            f"A source is a table name, a Table, a Query, a File or a dict, not {type(source).__name__}."
        )
    if "baseline" in source:
        if unknown := sorted(map(str, set(source) - {"baseline", "window"})):
            raise UsageError(f"A baseline has no field {unknown[0]!r}.{did_you_mean(unknown[0], ['window'])}")
        return Baseline(source["baseline"], source.get("window", 1))
    form = Query if "sql" in source else File if "path" in source else Table
    allowed = [option.name for option in fields(form)]
    for key in source:
        if key not in allowed:
            raise UsageError(f"A {form.__name__} has no field {key!r}.{did_you_mean(str(key), allowed)}")
    if allowed[0] not in source:
        raise UsageError("A source given as a dict needs 'name' (a table), 'sql', 'path' or 'baseline'.")
    return form(**source)
