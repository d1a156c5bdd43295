"""How a name in a policy, perhaps with wildcards, stands for columns."""

import unicodedata
from collections.abc import Collection
from fnmatch import fnmatchcase


def fold(name: str) -> str:
    """The same for names that differ only in letter case or in how an accent is encoded."""
    return unicodedata.normalize("NFC", name).casefold()


def find_column(name: str, columns: Collection[str]) -> str | None:
    """The column with exactly this name, or else the only one that differs from it in letter case."""
    if name in columns:
        return name
    alike = [column for column in columns if fold(column) == fold(name)]
    return alike[0] if len(alike) == 1 else None


def matching(pattern: str, columns: Collection[str]) -> list[str]:
    """The columns that a name or a wildcard pattern stands for."""
    if (column := find_column(pattern, columns)) is not None:
        return [column]
    return [column for column in columns if has_wildcard(pattern) and _matches(column, pattern)]


def has_wildcard(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def _matches(column: str, pattern: str) -> bool:
    # Brackets are common in column names, as in `size[mm]`, so they stand for themselves.
    return fnmatchcase(fold(column), fold(pattern).replace("[", "[[]"))
