"""Matching the names in a policy to the columns that are there."""

from collections.abc import Collection

from airflow_drift.core.registry import built_in
from airflow_drift.errors import PolicyError, did_you_mean
from airflow_drift.policy.patterns import find_column, has_wildcard, matching
from airflow_drift.policy.schema import FeatureRules, Policy, Waiver

_TAKE_WILDCARDS = ("features", "ignore", "columns", "waivers")


def resolved(policy: Policy, columns: Collection[str]) -> Policy:
    """The same policy with names spelt as the table spells them, and `features` and `waivers` one by one.

    Where several entries of `features` fit a column, a later one wins, and its own name over any wildcard.
    """

    def spell(name: str) -> str:
        return find_column(name, columns) or name

    if len(set(map(spell, policy.features))) < len(policy.features):
        raise PolicyError(
            "The policy's `features` lists one column twice, in different letter case. Keep one."
        )
    features: dict[str, FeatureRules] = {}
    for pattern in sorted(policy.features, key=lambda pattern: spell(pattern) in columns):
        for name in matching(pattern, columns):
            rules = policy.features[pattern]
            features[name] = features[name].overridden_by(rules) if name in features else rules
    waivers: list[Waiver] = []
    for waiver in policy.waivers:
        named = [] if waiver.feature is None else matching(waiver.feature, columns)
        waivers += [waiver.model_copy(update={"feature": name}) for name in named] or [waiver]
    return policy.model_copy(
        update={
            "target": policy.target and spell(policy.target),
            "time": policy.time and spell(policy.time),
            "group": policy.group and spell(policy.group),
            "keys": tuple(dict.fromkeys(map(spell, policy.keys))),
            "segments": tuple(dict.fromkeys(map(spell, policy.segments))),
            "features": features,
            "importance": {spell(name): weight for name, weight in policy.importance.items()},
            "waivers": tuple(waivers),
        }
    )


def names_by_key(policy: Policy) -> dict[str, list[str]]:
    """Every name or pattern in a policy that should stand for a column."""
    return {
        "target": [policy.target] if policy.target else [],
        "time": [policy.time] if policy.time else [],
        "group": [policy.group] if policy.group else [],
        "keys": list(policy.keys),
        "segments": list(policy.segments),
        "features": list(policy.features),
        "importance": list(policy.importance),
        "ignore": list(policy.ignore),
        "columns": list(policy.columns or ()),
        "waivers": [waiver.feature for waiver in policy.waivers if waiver.feature and _is_on_column(waiver)],
    }


def _is_on_column(waiver: Waiver) -> bool:
    """One policy may serve a drift check and a model check, and a waiver may name a measure alone."""
    name, on_data = waiver.measure or waiver.feature or "", built_in("drift")
    if name not in on_data:
        return name not in built_in("model")
    return bool(waiver.measure) or on_data[name].limited_in != "thresholds"


def named_columns(policy: Policy) -> set[str]:
    """The columns that a policy can do without."""
    names = names_by_key(policy)
    return {name for key in ("target", "features", "importance", "ignore", "waivers") for name in names[key]}


def require_known_columns(policy: Policy, columns: Collection[str]) -> None:
    """Raise `PolicyError` for every name that matches no column. An idle wildcard in `ignore` only warns."""
    problems = [
        f"The policy's `{key}` names {name!r}, but there is no such column.{did_you_mean(name, columns)}"
        for key, names in names_by_key(policy).items()
        for name in names
        if not (matching if key in _TAKE_WILDCARDS else find_column)(name, columns)
        and not (key == "ignore" and has_wildcard(name))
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
