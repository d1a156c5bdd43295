"""Which columns to read from each side, and under which names."""

from collections.abc import Sequence
from dataclasses import dataclass

from airflow_drift.engines.contract import ProfileRequest, Selection
from airflow_drift.policy import Policy
from airflow_drift.policy.columns import (
    checked_columns,
    fold,
    named_columns,
    require_known_columns,
    spelt_like,
)
from airflow_drift.sources.contract import Reader


@dataclass(frozen=True)
class Plan:
    policy: Policy
    """With its column names spelt as here."""
    checked: list[str]
    """The columns that get findings, by train's names where train has them."""
    train: dict[str, str]
    test: dict[str, str]
    """What each side calls the columns that it has."""

    @classmethod
    def make(
        cls, train: Sequence[str], test: Sequence[str], policy: Policy, earlier: Policy | None = None
    ) -> "Plan":
        """A column that a baseline's `earlier` policy named may since have gone from both sides."""
        in_test = _match(train, test)
        names = list(dict.fromkeys([*train, *in_test]))
        require_known_columns(policy, [*names, *(named_columns(earlier) if earlier else ())])
        policy = spelt_like(policy, names)
        return cls(policy, checked_columns(policy, names), {name: name for name in train}, in_test)

    def select(self, reader: Reader, spelling: dict[str, str]) -> Selection:
        by_name = {column.name: column for column in reader.columns}
        wanted = dict.fromkeys([*self.checked, *self.policy.segments, *self.policy.keys])
        return Selection(reader, {name: by_name[spelling[name]] for name in wanted if name in spelling})

    def request(self, has_train: bool) -> ProfileRequest:
        def declared(kind: str) -> frozenset[str]:
            return frozenset(name for name in self.checked if self.policy.rules_for(name).kind == kind)

        segments = [
            name
            for name in self.policy.segments
            if name in self.test and (name in self.train or not has_train)
        ]
        return ProfileRequest(segments, as_numbers=declared("numeric"), as_levels=declared("categorical"))


def _match(train: Sequence[str], test: Sequence[str]) -> dict[str, str]:
    """Test's columns under train's names: equal ones first, then those that differ only in letter case."""
    in_train, in_test = set(train), set(test)
    unmatched = {fold(name): name for name in sorted(in_train - in_test)}
    return {name if name in in_train else unmatched.pop(fold(name), name): name for name in test}
