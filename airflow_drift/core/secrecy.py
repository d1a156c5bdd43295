"""What may be shown of a source. A value in its SQL or parameters is hidden unless known to be harmless."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, time
from numbers import Number
from typing import Any

from airflow_drift.core.sql_text import text_spans

MASK = "'***'"

_DAY = r"(19|20)\d\d(-(0[1-9]|1[0-2])(-[0-3]\d)?|(0[1-9]|1[0-2])[0-3]\d)?"
_CLOCK = r"[0-2]\d:[0-5]\d(:[0-5]\d(\.\d{1,9})?)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)?"
_PERIOD = r"([+-]?\d{1,3} ?)?(second|minute|hour|day|week|month|quarter|year)s?"
_HARMLESS_TEXT = re.compile(rf"(?i)|{_DAY}([T ]{_CLOCK})?|{_CLOCK}|{_PERIOD}|now|utc|true|false|nan")
_NUMBER = re.compile(r"[+-]?(?P<digits>\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?")
_ROUND_DIGITS = 3
"""Fewer than any PIN has."""
_BOUND_DIGITS = 10
"""Enough for a time in seconds, and fewer than any card number has."""

_NAME = re.compile(r"""(["`])[^'"`\\:=@/]+\1""")
_SECRET_WORDS = (
    r"passw|passphrase|passcode|secret|credential|(?:api|access|private|encryption)_?key"
    r"|(?<![a-z])(?:pass|pwd|token|pin|cvv|cvc|otp|salt|ssn)(?![a-z])"
)
_BEFORE_A_BOUND = re.compile(
    r"(?i)((?<![<=!|#@-])>=?|<=?|\b(limit|offset|between)|\bbetween\s+\S+\s+and)\s*-?\Z"
)
_COMPARED_NAME = re.compile(r"(?i)\b(\w++)\s*(?:[=:<>!]+|\s(?:in|like)\b)[\s(\[-]*\Z")
# A number, or whatever a name like a password is set to.
_BARE_VALUE = re.compile(
    rf"(?i)(?<![\w$])(?P<number>\d(?:e[+-]\d|[\w.])*)|(?:{_SECRET_WORDS})\w{{0,40}}\s*=\s*(?P<word>\w[^\s,;)\]]*)"
)
_LOOK_BACK = 80


@dataclass(frozen=True)
class Redacted:
    shown: str
    values: tuple[str, ...]
    """What was hidden, as it was written."""
    comments: tuple[str, ...]


def redact_sql(sql: str, names: Collection[str] = (), hiding: Collection[str] = ()) -> Redacted:
    """Drop comments and mask values. `names` may stand in quotes; `hiding` are hidden even if harmless."""
    shown: list[str] = []
    values: list[str] = []
    comments: list[str] = []
    position, bounds = 0, _bounds(sql)
    for start, end in _candidates(sql):
        shown.append(sql[position:start])
        text, before, position = sql[start:end], sql[max(0, start - _LOOK_BACK) : start], end
        if text.startswith(("--", "/*")):
            comments.append(text)
            shown.append("" if before[-1:].isspace() else " ")
        elif _is_name(text, before, sql[end : end + 1], names) or (
            text.strip("'") not in hiding and _is_harmless_in_place(text, before, bounds)
        ):
            shown.append(text)
        else:
            values.append(text)
            shown.append(MASK)
    return Redacted("".join([*shown, sql[position:]]).strip(), tuple(values), tuple(comments))


def redact_source(sql: str, params: Mapping[str, Any]) -> Redacted:
    """Describe SQL with its parameters, as in ``t WHERE day < :end [end='2026-01-31']``."""
    redacted, bounds = redact_sql(sql), _bounds(sql)
    hidden = list(redacted.values)

    def show(name: str, value: Any) -> str:
        if isinstance(value, list | tuple):
            return f"[{', '.join(show(name, item) for item in value)}]"
        if value is None or isinstance(value, bool):
            return repr(value)
        is_plain = isinstance(value, str | Number | date | time)
        if is_plain and not is_secret_name(name) and _is_harmless(str(value), is_bound=name in bounds):
            return str(value) if isinstance(value, Number) else f"'{value}'"
        hidden.extend([value.decode(errors="replace"), value.hex()] if type(value) is bytes else [str(value)])
        return MASK

    listed = ", ".join(f"{name}={show(str(name), value)}" for name, value in params.items())
    shown = f"{redacted.shown} [{listed}]" if listed else redacted.shown
    return Redacted(shown, tuple(hidden), redacted.comments)


def redact_stored(text: str, *, is_error: bool = False) -> str:
    """Bring a source's description, or a failed run's message, as 0.1.0 stored it, to today's rule."""
    if is_error:
        # The values that these could quote were never stored, so they cannot be picked out.
        return re.sub(
            r"(?s)( refused:| is not available:| that it cannot use:| has no table or view| found no column"
            r"| more than one column named| and this one has|A template could not be rendered) .*"
            r"|^.*(?= is not a table name\.)",
            lambda match: f"{match[1]} {MASK}." if match[1] else MASK,
            text,
        )
    if text.startswith("baseline "):
        return text
    # Its own mask may have swallowed a quote, and so have turned the rest inside out.
    kept, *rest = re.split(r"(?<!')\*\*\*|\*\*\*(?!')|(?<=\\')\*\*\*", text, maxsplit=1)
    return redact_sql(f"{kept}'" if rest else kept).shown


def is_secret_name(name: str) -> bool:
    return bool(re.search(_SECRET_WORDS, name, re.IGNORECASE))


def _candidates(sql: str) -> Iterator[tuple[int, int]]:
    table = re.match(r"[\w.$-]*", sql)  # its digits are no value
    position = table.end() if table and "--" not in table[0] else 0
    for start, end in [*text_spans(sql), (len(sql), len(sql))]:
        yield from (bare.span(str(bare.lastgroup)) for bare in _BARE_VALUE.finditer(sql, position, start))
        if start < end:
            yield start, end
        position = end


def _bounds(sql: str) -> set[str]:
    """The parameters that are only used as the end of a range."""
    uses = [
        (use[1], bool(_BEFORE_A_BOUND.search(sql, max(0, use.start() - _LOOK_BACK), use.start())))
        for use in re.finditer(r"(?<![\w:]):(\w+)", sql)
    ]
    return {name for name, _ in uses} - {name for name, is_bound in uses if not is_bound}


def _is_name(text: str, before: str, after: str, names: Collection[str]) -> bool:
    """Double quotes hold text in MySQL, so they are taken for a name only where no text could stand."""
    if text[0] not in '"`':
        return False
    if text[1:-1].replace(text[0] * 2, text[0]) in names:
        return True
    return bool(_NAME.fullmatch(text)) and (not before or before.endswith(".") or after == ".")


def _follows_a_secret_name(before: str) -> bool:
    compared = _COMPARED_NAME.search(before)
    return bool(compared and is_secret_name(compared[1]))


def _is_harmless_in_place(text: str, before: str, bounds: Collection[str]) -> bool:
    if _follows_a_secret_name(before):
        return False
    listed = re.search(r"(\w+)=\Z", before) if bounds else None
    is_bound = bool(_BEFORE_A_BOUND.search(before)) or bool(listed and listed[1] in bounds)
    return _is_harmless(text[1:-1] if len(text) > 1 and text[0] == text[-1] == "'" else text, is_bound)


def _is_harmless(text: str, is_bound: bool) -> bool:
    """Times, round numbers and the ends of ranges. Any other number may be a PIN, or someone's account."""
    if _HARMLESS_TEXT.fullmatch(text):
        return True
    if not (number := _NUMBER.fullmatch(text)):
        return False
    digits = number["digits"].replace(".", "")
    significant = digits.strip("0") if "." in number["digits"] or digits.endswith("000") else digits
    return len(significant) <= _ROUND_DIGITS or (is_bound and len(digits) <= _BOUND_DIGITS)
