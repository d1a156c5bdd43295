"""Keeping a connection's secrets, and a source's, out of what a database says."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import quote, quote_plus, unquote

import sqlalchemy as sa

from airflow_drift.core.secrecy import MASK, Redacted, is_secret_name
from airflow_drift.errors import UsageError

_MAX_MESSAGE = 400
_QUOTED = re.compile(r"""(?<!\w)(['"`])(.*?)(?:\1(?![^\s,.:;)?!\]@])|\Z)""", re.DOTALL)
_OPENING_LENGTH = 16
_EXPRESSION = re.compile(r"[(\[]|^CASE ")
_SELECTED_TEXT = re.compile(r"(?i)(\bselect|\bdistinct|,)\s*('\*\*\*'|:\w+)\s*(,|\bfrom\b|\bunion\b|$)")
_TELLING_LENGTH = 4
"""A shorter part of a word is in many others by chance."""


def secrets_of(url: sa.URL) -> list[str]:
    hidden = [
        value for key, values in url.normalized_query.items() if is_secret_name(key) for value in values
    ]
    return [str(secret) for secret in (url.password, *hidden) if secret]


def scrub(message: str, secrets: Iterable[str], source: Redacted | None = None) -> str:
    """Take a connection's `secrets` out of a driver's message, and all that is hidden of the source."""
    for secret in sorted(secrets, key=len, reverse=True):
        for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
            message = message.replace(spelling, "***")
    if source and (source.values or source.comments):
        message = _without_echoes(message, source)
    return re.sub(r"\b\w[\w+]*://\S+", "<URL>", message)[:_MAX_MESSAGE]


def is_shown(name: str, source: Redacted) -> bool:
    """Whether a name that a database reports comes from the source's open text, or not from the source."""
    if re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", source.shown):
        return True
    hidden = _Words([*source.values, *source.comments], source.shown)
    return bool(re.fullmatch(r"[\w.$ -]+", name)) and not hidden.echoed_in(name, shortest=1)


def holds_a_bare_value(name: str, sql: str, source: Redacted) -> bool:
    """Whether a column is named after hidden text without its quotes: inside an expression, or alone."""
    if re.search(rf"(?i)\bAS\s+{re.escape(name)}(?!\w)", sql):
        return False
    may_be_computed = _EXPRESSION.search(name) or _SELECTED_TEXT.search(source.shown)
    return bool(may_be_computed) and _Words(source.values, source.shown).echoed_in(name)


def holds_a_value(name: str, source: Redacted, name_mark: str) -> bool:
    """Whether a column's name has one of the source's hidden values in it, written as SQL writes values."""
    if any(name == value[1:-1] for value in source.values):  # an alias
        return False
    plain = _unescaped(name)
    for value in (*source.values, *source.comments):
        if re.fullmatch(r"[\d.]+", value) or value in source.comments:
            is_held = bool(
                re.search(r"[(*/+=<>|-]", name) and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", name)
            )
        else:  # a long name is cut short
            quoted = _unescaped(f"'{value}'")[:_OPENING_LENGTH]
            is_held = quoted in plain and not re.fullmatch(f"{name_mark}[^{name_mark}]*{name_mark}", value)
        if is_held:
            return True
    return False


def _unescaped(text: str) -> str:
    """With one plain quote for any way of writing one."""
    return re.sub(r"""(?:['"\\]|\$\w*\$)+""", "'", text)


@contextmanager
def checking_settings(secrets: Iterable[str]) -> Iterator[None]:
    """Drivers and hooks refuse a bad setting with Python's own exceptions."""
    try:
        yield
    except (TypeError, ValueError, OSError, sa.exc.ArgumentError) as error:
        said = scrub(str(error), secrets).rstrip(". ")
        raise UsageError(f"A setting of the database's connection is wrong: {said}. Correct it.") from None


def _without_echoes(message: str, source: Redacted) -> str:
    """Databases cut, escape and respell what they repeat, so a quotation stays only if it is known."""
    values = _Words(source.values, source.shown)
    for quoted in _QUOTED.finditer(message):
        if is_shown(quoted[2], source):
            continue
        # It may hold quotes of its own, so it is taken to run to the last one.
        close = message.rfind(quoted[1], quoted.start() + 1)
        rest = message[close + 1 :] if close > 0 else ""
        everything = _Words([*source.values, *source.comments], source.shown)
        opening = _shown_opening(quoted[2], source.shown)
        masked = f"'{opening} ...'" if opening else MASK
        return values.mask(message[: quoted.start()]) + masked + everything.mask(rest)
    return values.mask(message)


def _shown_opening(quotation: str, shown: str) -> str:
    """Its first words, as far as they are open text. They tell where a syntax error is."""
    words, known = quotation.split(), f" {' '.join(shown.split())} "
    openings = (" ".join(words[:count]) for count in range(8, 0, -1))
    return next((opening for opening in openings if f" {opening} " in known), "")


class _Words:
    """The words of hidden text, less those that are shown anyway."""

    def __init__(self, hidden: Iterable[str], shown: str) -> None:
        self._text = "\n".join(f"{text}\n{unquote(text)}" for text in hidden).casefold()
        self._shown = set(re.findall(r"\w+", shown.casefold()))
        self._words = set(re.findall(r"\w+", self._text)) - self._shown

    def echoed_in(self, text: str, shortest: int = _TELLING_LENGTH) -> bool:
        words = re.findall(r"\w+", text.casefold())
        return any(self._echoes(word, shortest) for word in words or [text] if word not in self._shown)

    def mask(self, message: str) -> str:
        return re.sub(r"\S+", lambda run: "***" if self.echoed_in(run[0]) else run[0], message)

    def _echoes(self, word: str, shortest: int) -> bool:
        return (
            word in self._words
            or (len(word) >= shortest and word in self._text)
            or any(hidden in word for hidden in self._words if len(hidden) > _TELLING_LENGTH)
        )
