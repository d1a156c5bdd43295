"""Which column says that rows belong together, when the policy does not."""

from collections.abc import Mapping

from airflow_drift.core.descriptions import Kind
from airflow_drift.measures.kinds.contents import tally_of
from airflow_drift.measures.kinds.names import Name
from airflow_drift.policy import Policy
from airflow_drift.profiles.tables import ColumnProfile, TableProfile

_FEWEST_GROUPS = 10
"""With fewer, not even a change of unit would be beyond noise. Only a policy may ask for that."""


def choose_group(
    policy: Policy, train: TableProfile, test: TableProfile, kind_of: Mapping[str, Kind]
) -> str | None:
    """The policy's, or the first of several keys, or the repeated identifier with the largest groups."""
    if policy.group is not None:
        return policy.group if policy.group and policy.group in test.columns else None
    if len(policy.keys) > 1:
        candidates = [policy.keys[0]]
    else:
        identifiers = (name for name, kind in kind_of.items() if kind.name == "identifier")
        candidates = [name for name in identifiers if name not in policy.keys and not Name(name).is_of_a_load]
    # Go by train. Otherwise a fault that repeats test's rows would look like groups, and be excused.
    sizes = {
        name: _rows_a_group(train.columns.get(name) or test.columns[name])
        for name in candidates
        if name in test.columns and _rows_a_group(test.columns[name])
    }
    return max((name for name in sorted(sizes) if sizes[name] >= 1.5), key=sizes.__getitem__, default=None)


def _rows_a_group(column: ColumnProfile) -> float:
    """0 if the groups are too few, or unknown."""
    tally = tally_of(column)
    return tally.total / tally.distinct if tally and tally.distinct >= _FEWEST_GROUPS else 0
