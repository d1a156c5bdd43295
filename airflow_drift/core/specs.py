"""What a user writes to name one side of a check."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, TypeAlias

from airflow_drift.errors import UsageError, did_you_mean

# Not frozen: Airflow renders `template_fields` in place.


@dataclass
class Table:
    """A table or view, such as ``"schema.table"``, with an optional SQL filter and ``:name`` parameters."""

    name: str
    where: str | None = None
    params: dict[str, Any] = field(default_factory=dict)

    template_fields: ClassVar[tuple[str, ...]] = ("name", "where", "params")

    def __str__(self) -> str:
        return _with_params(f"{self.name} WHERE {self.where}" if self.where else self.name, self.params)


@dataclass
class Query:
    """A SELECT statement with ``:name`` parameters."""

    sql: str
    params: dict[str, Any] = field(default_factory=dict)

    template_fields: ClassVar[tuple[str, ...]] = ("sql", "params")

    def __str__(self) -> str:
        return _with_params(self.sql, self.params)


@dataclass
class Baseline:
    """As a train side: the profile that the named check stored in the history."""

    name: str

    template_fields: ClassVar[tuple[str, ...]] = ("name",)

    def __str__(self) -> str:
        return f"baseline {self.name}"


Source: TypeAlias = Table | Query | Baseline
SourceLike: TypeAlias = Source | str | Mapping[str, Any]


def as_source(source: SourceLike) -> Source:
    """Read a table name, or a dict with the fields of `Table` or `Query`, or ``{"baseline": name}``."""
    if isinstance(source, Table | Query | Baseline):
        return source
    if isinstance(source, str):
        return Table(source)
    if not isinstance(source, Mapping):
        raise UsageError(
            f"A source is a table name, a Table, a Query or a dict, not {type(source).__name__}."
        )
    if set(source) == {"baseline"}:
        return Baseline(source["baseline"])
    form = Query if "sql" in source else Table
    allowed = [option.name for option in fields(form)]
    for key in source:
        if key not in allowed:
            raise UsageError(f"A {form.__name__} has no field {key!r}.{did_you_mean(str(key), allowed)}")
    if allowed[0] not in source:
        raise UsageError("A source given as a dict needs 'name' (a table), 'sql' (a query) or 'baseline'.")
    return form(**source)


_SECRET_WORD = r"\w*(?:password|passwd|pwd|secret|token|api_?key|access_?key|credential)\w*"
_SECRETS = re.compile(
    rf"""\b[a-z][\w+.-]*://[^\s'"]+|\b({_SECRET_WORD}\s*[=:]\s*)('[^']*'|[^\s'",;)]+)""", re.IGNORECASE
)


def _with_params(text: str, params: Mapping[str, Any]) -> str:
    """For logs and the history, so without the URLs and passwords that a federated query may hold."""
    bound = ", ".join(f"{name}={value!r}" for name, value in (params or {}).items())
    return _SECRETS.sub(r"\1***", f"{text} [{bound}]" if bound else text)
