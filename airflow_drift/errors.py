"""Why a check could not run. Every message names the cause and the remedy, and holds no secret."""

from collections.abc import Iterable
from difflib import get_close_matches


class DriftError(Exception):
    """The root of this package's errors."""

    reason = "error"
    """A stable code, stored with the failed run."""

    retryable = False
    """Whether the same call may succeed later without anyone changing it."""


class UsageError(DriftError):
    """An argument or a setting is wrong, or the input is past a stated limit."""

    reason = "usage"


class PolicyError(UsageError):
    """The policy is malformed, or names a column that is not there."""

    reason = "policy"


class SourceError(DriftError):
    """The database refused: bad SQL, no such column, a wrong password, no permission."""

    reason = "source"


class MissingSourceError(SourceError):
    """The table, view or database file is not there. A sensor waits on this."""

    reason = "missing_source"


class OutageError(DriftError):
    """The database could not be reached, or went away."""

    reason = "outage"
    retryable = True


class HistoryError(DriftError):
    """The history could not be read or written."""

    reason = "history"
    retryable = True


class CancelledError(DriftError):
    """The check was told to stop."""

    reason = "cancelled"
    retryable = True


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that offers the nearest known name or lists a few."""
    by_lower = {candidate.lower(): candidate for candidate in sorted(known)}
    if nearest := get_close_matches(name.lower(), by_lower, n=1, cutoff=0.5):
        return f" Did you mean {by_lower[nearest[0]]!r}?"
    if not by_lower:
        return ""
    listed = ", ".join(map(repr, list(by_lower.values())[:12]))
    return f" Choose from {listed}{', ...' if len(by_lower) > 12 else '.'}"
