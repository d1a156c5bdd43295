"""The user's SQL and table names, read just far enough to wrap and bind them safely."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from airflow_drift.core.secrecy import redact_sql
from airflow_drift.errors import UsageError, did_you_mean

STANDARD_QUOTES = r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|`(?:[^`]|``)*`"""
STANDARD_COMMENTS = r"--[^\n]*|/\*.*?\*/"
ESCAPED_AND_DOLLAR_QUOTES = (
    r"\b[Ee]'(?:[^'\\]|''|\\.)*'|(?<![\w$])\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?\$(?P=tag)\$"
)

# Not after a value or another colon: those are casts, array slices and struct fields.
_PLACEHOLDER = r"""(?<![\w:'")\]]):[^\W\d]\w*"""
_NAME_PART = re.compile(r'\s*(?:"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|([^.]+?))\s*(?:\.(?!$)|$)')


@dataclass(frozen=True)
class Statement:
    """SQL as its driver takes it, with the values of its positional placeholders."""

    sql: str
    values: tuple[Any, ...] = ()

    def inside(self, before: str, after: str = "") -> "Statement":
        """This query as the table `source`, between two pieces of SQL."""
        return Statement(f"{before} ({self.sql}\n) source {after}".rstrip(), self.values)


@dataclass(frozen=True)
class Syntax:
    """Patterns for the stretches of SQL in which a colon or a semicolon means nothing."""

    quotes: str = STANDARD_QUOTES
    comments: str = STANDARD_COMMENTS

    def tokens(self, sql: str) -> Iterator[tuple[str, str]]:
        """Yield all of `sql` in pieces, each with its kind: quoted, comment, placeholder, end or code."""
        pattern = (
            f"(?P<quoted>{self.quotes})|(?P<comment>{self.comments})|(?P<placeholder>{_PLACEHOLDER})"
            r"|(?P<end>;)|(?P<code>\w+|.)"
        )
        for match in re.finditer(pattern, sql, re.DOTALL):
            yield str(match.lastgroup), match.group()

    def fill(self, sql: str, replacements: Iterator[str]) -> str:
        """Put these in place of the positional placeholders."""
        return "".join(next(replacements) if text == "?" else text for _, text in self.tokens(sql))


def bind(
    sql: str, params: Mapping[str, Any], syntax: Syntax, placeholder: Callable[[Any], Statement]
) -> Statement:
    """Turn one statement's ``:name`` parameters into what `placeholder` gives; a list fills ``IN :name``."""
    pieces: list[Statement] = []
    ended = False
    for kind, text in syntax.tokens(sql.removeprefix("\ufeff")):
        if ended:
            if kind not in ("comment", "end") and not text.isspace():
                raise UsageError("A source is one SELECT statement. Remove what follows the semicolon.")
        elif kind == "end":
            ended = True
        elif kind == "placeholder":
            pieces.append(_parameter(text[1:], params, placeholder))
        elif kind == "quoted" and text.startswith("':") and text[2:-1] in params:
            raise UsageError(f"Write the parameter {text[1:-1]} without quotes: in quotes it is just text.")
        else:
            pieces.append(Statement(text))
    return _joined("", pieces)


def name_parts(name: str) -> list[str]:
    """Split ``schema.table``. A part that holds a dot is written in double quotes."""
    matches = list(_NAME_PART.finditer(name))
    if not name.strip() or "".join(match.group() for match in matches) != name:
        raise UsageError(
            f"{redact_sql(name).shown!r} is not a table name. Write it as table or schema.table."
        )
    parts = (match.groups("") for match in matches)
    return [double.replace('""', '"') or back.replace("``", "`") or bare for double, back, bare in parts]


def _parameter(name: str, params: Mapping[str, Any], placeholder: Callable[[Any], Statement]) -> Statement:
    if name not in params:
        raise UsageError(f"The source uses :{name}, which is not in its params.{did_you_mean(name, params)}")
    value = params[name]
    if not isinstance(value, list | tuple):
        return placeholder(_plain(name, value))
    if not value:
        raise UsageError(f"The parameter :{name} is an empty list, which SQL cannot hold. Give it a value.")
    items = _joined(", ", [placeholder(_plain(name, item)) for item in value])
    return Statement(f"({items.sql})", items.values)


def _plain(name: str, value: Any) -> Any:
    """A value of a type that every driver quotes."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, datetime):  # not pandas' or Pendulum's subclass
        return datetime.fromisoformat(value.isoformat())
    if isinstance(value, date):
        return date(value.year, value.month, value.day)
    if isinstance(value, UUID):
        return str(value)
    if value is None or isinstance(value, str | int | float | Decimal | bytes):
        return value
    raise UsageError(
        f"The parameter :{name} is a {type(value).__name__}. Give text, a number, a date or a list."
    )


def _joined(separator: str, pieces: list[Statement]) -> Statement:
    values = tuple(value for piece in pieces for value in piece.values)
    return Statement(separator.join(piece.sql for piece in pieces), values)
