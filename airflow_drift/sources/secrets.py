"""Keeping passwords, tokens and URLs out of messages."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import quote, quote_plus

import sqlalchemy as sa

from airflow_drift.errors import UsageError

_MAX_MESSAGE = 400


def secrets_of(url: sa.URL) -> list[str]:
    settings = url.normalized_query.items()
    hidden = [
        value for key, values in settings if re.search("(?i)pass|pwd|token|secret", key) for value in values
    ]
    return [str(secret) for secret in (url.password, *hidden) if secret]


def scrub(message: str, secrets: Sequence[str]) -> str:
    for secret in secrets:
        for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
            message = message.replace(spelling, "***")
    return re.sub(r"\w[\w+]*://\S+", "<URL>", message)[:_MAX_MESSAGE]


@contextmanager
def checking_settings(secrets: Sequence[str]) -> Iterator[None]:
    """Drivers and hooks refuse a bad setting with Python's own exceptions."""
    try:
        yield
    except (TypeError, ValueError, OSError, sa.exc.ArgumentError) as error:
        said = scrub(str(error), secrets).rstrip(". ")
        raise UsageError(f"A setting of the database's connection is wrong: {said}. Correct it.") from None
