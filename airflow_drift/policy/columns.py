"""Matching the names in a policy to the columns that are there."""

import unicodedata
from collections.abc import Collection
from fnmatch import fnmatchcase

from airflow_drift.errors import PolicyError, did_you_mean
from airflow_drift.policy.measures import WAIVABLE
from airflow_drift.policy.schema import Policy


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
    return [column for column in columns if _has_wildcard(pattern) and _matches(column, pattern)]


def _has_wildcard(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def _matches(column: str, pattern: str) -> bool:
    # Brackets are common in column names, as in `size[mm]`, so they stand for themselves.
    return fnmatchcase(fold(column), fold(pattern).replace("[", "[[]"))


def spelt_like(policy: Policy, columns: Collection[str]) -> Policy:
    """The same policy with its column names spelt as the table spells them."""

    def spell(name: str) -> str:
        return find_column(name, columns) or name

    features = {spell(name): rules for name, rules in policy.features.items()}
    if len(features) < len(policy.features):
        raise PolicyError(
            "The policy's `features` lists one column twice, in different letter case. Keep one."
        )
    return policy.model_copy(
        update={
            "target": policy.target and spell(policy.target),
            "keys": tuple(dict.fromkeys(map(spell, policy.keys))),
            "segments": tuple(dict.fromkeys(map(spell, policy.segments))),
            "features": features,
            "waivers": tuple(w.model_copy(update={"feature": spell(w.feature)}) for w in policy.waivers),
        }
    )


def named_columns(policy: Policy) -> set[str]:
    """The columns that a policy can do without."""
    waived = (waiver.feature for waiver in policy.waivers)
    return {*filter(None, [policy.target]), *policy.features, *policy.ignore, *waived}


def require_known_columns(policy: Policy, columns: Collection[str]) -> None:
    """Raise `PolicyError` for every name that matches no column. A wildcard in `ignore` may match none."""
    named = {
        "target": [policy.target] if policy.target else [],
        "keys": policy.keys,
        "segments": policy.segments,
        "features": policy.features,
        "ignore": [name for name in policy.ignore if not _has_wildcard(name)],
        "columns": [name for name in policy.columns or () if not matching(name, columns)],
        "waivers": [waiver.feature for waiver in policy.waivers if waiver.feature not in WAIVABLE],
    }
    problems = [
        f"The policy's `{key}` names {name!r}, but there is no such column.{did_you_mean(name, columns)}"
        for key, names in named.items()
        for name in names
        if find_column(name, columns) is None
    ]
    if problems:
        raise PolicyError(" ".join(problems))


def checked_columns(policy: Policy, columns: Collection[str]) -> list[str]:
    """The columns that get findings, in their given order. `ignore` wins over everything else."""
    wanted = set(columns)
    if policy.columns is not None:
        listed = (*policy.columns, *policy.keys, *filter(None, [policy.target]))
        wanted = {column for pattern in listed for column in matching(pattern, columns)}
    wanted -= {column for pattern in policy.ignore for column in matching(pattern, columns)}
    return [column for column in columns if column in wanted]
