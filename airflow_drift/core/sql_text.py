"""Finds the quoted text and the comments in SQL, without knowing which database it is for."""

import re
from collections.abc import Iterator
from typing import TypeAlias

Span: TypeAlias = tuple[int, int]


def _quoted(marks: str, *, backslash: bool = False) -> str:
    inside = r"[^{0}\\]|\\.|{0}{0}" if backslash else "[^{0}]|{0}{0}"
    return "|".join(f"{mark}(?:{inside.format(mark)})*+{mark}" for mark in marks)


_PLAIN = _quoted("'\"`")
_ESCAPING = _quoted("'\"", backslash=True) + "|" + _quoted("`")
_E_STRING = r"(?<=\b[Ee])" + "(?:" + _quoted("'", backslash=True) + ")"
_DOLLARS = r"(?<![\w$])\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?(?:\$(?P=tag)\$|\Z)"
_TRIPLE = r"""(?P<three>'{3}|"{3})(?:\\.|.)*?(?:(?P=three)|\Z)"""
_ORACLE = r"(?<=[qQ])'(?:\[.*?\]'|\{.*?\}'|\(.*?\)'|<.*?>'|(?P<end>\S).*?(?P=end)'|.*)"
_DASHES = r"--[^\n]*"

_READINGS = [
    re.compile(rf"{pattern}|(?P<block>/\*)|(?P<unclosed>['\"`])", re.DOTALL)
    for pattern in (
        rf"{_ORACLE}|{_PLAIN}|{_DASHES}",  # the standard, Trino and Oracle
        rf"(?P<name>\[[^\[\]]*\])|{_PLAIN}|{_DASHES}",  # SQLite and SQL Server
        rf"{_DOLLARS}|{_E_STRING}|{_PLAIN}|{_DASHES}",  # PostgreSQL and DuckDB
        rf"{_ESCAPING}|(?:--(?!\S)|#)[^\n]*",  # MySQL
        rf"{_DOLLARS}|{_ESCAPING}|(?:--|//)[^\n]*",  # Snowflake, Redshift and Spark
        rf"{_TRIPLE}|{_ESCAPING}|(?:--|#)[^\n]*",  # BigQuery
    )
]
_COMMENT_MARK = re.compile(r"/\*|\*/")
_WORD_BEFORE = re.compile(r"(?<!\w)(?!(?i:[benqrux]|nq|rb|br|_\w+|date|time|timestamp|interval)\Z)\w+\Z")
_STRAY_AFTER = re.compile(r"[^\s,;:.|=<>!+*/%)\]}-]")
_STRAY_AFTER_EMPTY = re.compile(r"[^\s,;:|)\]}]")


def text_spans(sql: str) -> list[Span]:
    """The stretches that any database would take for quoted text or a comment, in order and apart.

    If a quote is left open or runs into a word, nobody can say what was meant to be inside which. Then all
    from the first quote on is one stretch.
    """
    found: set[Span] = set()
    for reading in _READINGS:
        # Some databases nest comments, and others end at the first close.
        for nests in (False, True) if "/*" in sql else (False,):
            found.update(_spans(sql, reading, nests))
    merged: list[Span] = []
    for start, end in sorted(found):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _spans(sql: str, reading: re.Pattern[str], nests: bool) -> Iterator[Span]:
    position, first_quote = 0, None
    while match := reading.search(sql, position):
        start, position = match.span()
        if match.lastgroup == "name":
            continue
        if match.lastgroup == "block":
            position = _end_of_comment(sql, position, nests)
        elif sql[start] in "'\"`":
            first_quote = start if first_quote is None else first_quote
            if match.lastgroup == "unclosed" or _is_stray(sql, start, position):
                yield first_quote, len(sql)
                return
        yield start, position


def _end_of_comment(sql: str, position: int, nests: bool) -> int:
    if not nests:
        close = sql.find("*/", position)
        return len(sql) if close < 0 else close + 2
    depth = 1
    for mark in _COMMENT_MARK.finditer(sql, position):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(sql)


def _is_stray(sql: str, start: int, end: int) -> bool:
    """Whether a quote touches what no well-formed one does, as in ``'it's`` or ``''word''``."""
    after = _STRAY_AFTER_EMPTY if end - start == 2 else _STRAY_AFTER
    return bool(after.match(sql, end) or _WORD_BEFORE.search(sql[max(0, start - 12) : start]))
