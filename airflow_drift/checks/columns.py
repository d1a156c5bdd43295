"""From profiles to pairs of columns: each one's kind, what more it needs, and what stands in the way."""

from collections.abc import Mapping
from dataclasses import replace

from airflow_drift.checks.plan import Plan
from airflow_drift.core.descriptions import Kind
from airflow_drift.engines.contract import Engine
from airflow_drift.engines.derived import DERIVATIONS
from airflow_drift.history.records import Setup
from airflow_drift.measures.kinds import KINDS, infer_kind, kind_against_baseline
from airflow_drift.measures.kinds.contents import has_values, is_retyped
from airflow_drift.measures.kinds.evidence import Evidence
from airflow_drift.measures.subjects import ColumnPair, Obstacle
from airflow_drift.policy import Policy
from airflow_drift.profiles.requests import DerivedColumn, Field
from airflow_drift.profiles.tables import ColumnProfile, Side, TableProfile

Profiles = Mapping[Side, TableProfile]

_ABSENT = ColumnProfile("other", "", rows=0, missing=0)


def decide_kinds(plan: Plan, profiles: Profiles, baseline: Setup | None) -> dict[str, Kind]:
    stored = baseline.feature_kinds if baseline else {}

    def decide(name: str) -> Kind:
        if declared := _declared(plan.policy, name):
            return KINDS[declared]
        sides = [profile.columns[name] for profile in profiles.values() if name in profile.columns]
        evidence = Evidence(
            name, sides, name == plan.policy.target, plan.policy.rules_for(name).expects("unique")
        )
        if baseline and name in stored and name in profiles["train"].columns:
            was_declared = bool(baseline.policy and _declared(baseline.policy, name))
            return kind_against_baseline(evidence, KINDS[stored[name]], was_declared)
        return infer_kind(evidence)

    return {name: decide(name) for name in plan.checked}


def _declared(policy: Policy, name: str) -> str | None:
    return "identifier" if name in (*policy.keys, policy.group) else policy.rules_for(name).kind


def complete(
    plan: Plan, engine: Engine, read: Profiles, kind_of: Mapping[str, Kind]
) -> tuple[Plan, dict[Side, TableProfile]]:
    """Add what the kinds need to the profiles, in one batch. Plain numbers and levels need nothing."""
    needs = {side: _needs(profile, kind_of) for side, profile in read.items()}
    plan = replace(plan, as_levels=frozenset(name for each in needs.values() for name in each if each[name]))
    requests = {side: replace(plan.request(side), columns=tuple(needs[side])) for side in read if needs[side]}
    found = engine.summarise(requests.values()) if requests else None
    return plan, {
        side: profile.including(found[requests[side]]) if found and side in requests else profile
        for side, profile in read.items()
    }


def _needs(profile: TableProfile, kind_of: Mapping[str, Kind]) -> dict[Field, bool]:
    """The fields to profile, and whether each is needed as levels."""
    needs: dict[Field, bool] = {}
    for name, column in profile.columns.items():
        if (kind := kind_of.get(name)) is None or not has_values(column):
            continue
        if kind.needs_levels and column.numbers and not column.levels:
            is_known = not kind.compared_as and column.numbers.all_distinct
            needs |= {} if is_known else {name: True}
        for derived_column, compared_as in kind.derived.items():
            if column.type in DERIVATIONS[derived_column].takes:
                needs[DerivedColumn(name, derived_column)] = compared_as != "numeric"
    return needs


def pair_columns(
    kind_of: Mapping[str, Kind], policy: Policy, profiles: Profiles, baseline: Setup | None
) -> dict[str, ColumnPair]:
    stored = baseline.feature_kinds if baseline else {}
    return {
        name: _pair(name, kind, policy, profiles, KINDS.get(stored.get(name, "")))
        for name, kind in kind_of.items()
    }


def _pair(name: str, kind: Kind, policy: Policy, profiles: Profiles, stored: Kind | None) -> ColumnPair:
    found = {side: profile.columns[name] for side, profile in profiles.items() if name in profile.columns}
    train, test = found.get("train", _ABSENT), found.get("test", _ABSENT)
    obstacle: Obstacle | None = None
    if "test" not in found:
        obstacle = "target_not_in_test" if name == policy.target else "column_lost"
    elif "train" not in found:
        obstacle = "column_added" if "train" in profiles else "no_baseline"
    elif stored and kind.compared_as and not stored.compared_as and has_values(train):
        obstacle = "not_in_baseline"
    elif policy.rules_for(name).kind is None and has_values(train) and has_values(test):
        obstacle = "retyped" if is_retyped(train, test, kind) else None
    column = ColumnPair(name, kind, train, test, policy, obstacle)
    return column if obstacle else column.between(profiles["train"], profiles["test"])
