"""What a user writes to name one side of a check."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, TypeAlias

from airflow_drift.core.secrecy import Redacted, redact_source, redact_sql
from airflow_drift.errors import UsageError, did_you_mean

MAX_WINDOW = 1000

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


Source: TypeAlias = Table | Query | Baseline
SourceLike: TypeAlias = Source | str | Mapping[str, Any]


def as_source(source: SourceLike) -> Source:
    """Read a table name, or a dict with the fields of `Table` or `Query`, or ``{"baseline": name}``.

    The last may have a ``window``.
    """
    if isinstance(source, Table | Query | Baseline):
        return source
    if isinstance(source, str):
        return Table(source)
    if not isinstance(source, Mapping):
        raise UsageError(
            f"A source is a table name, a Table, a Query or a dict, not {type(source).__name__}."
        )
    if "baseline" in source:
        if unknown := sorted(map(str, set(source) - {"baseline", "window"})):
            raise UsageError(f"A baseline has no field {unknown[0]!r}.{did_you_mean(unknown[0], ['window'])}")
        return Baseline(source["baseline"], source.get("window", 1))
    form = Query if "sql" in source else Table
    allowed = [option.name for option in fields(form)]
    for key in source:
        if key not in allowed:
            raise UsageError(f"A {form.__name__} has no field {key!r}.{did_you_mean(str(key), allowed)}")
    if allowed[0] not in source:
        raise UsageError("A source given as a dict needs 'name' (a table), 'sql' (a query) or 'baseline'.")
    return form(**source)
