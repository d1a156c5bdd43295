"""Which columns to read from each side, and under which names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from airflow_drift.catalogue.names import named_columns, require_known_columns
from airflow_drift.engines.contract import Selection
from airflow_drift.policy import Policy
from airflow_drift.policy.columns import checked_columns, resolved
from airflow_drift.policy.patterns import fold
from airflow_drift.profiles.requests import Field, ProfileOf
from airflow_drift.profiles.tables import Side
from airflow_drift.sources.contract import Reader


@dataclass(frozen=True)
class Plan:
    written: Policy
    policy: Policy
    """With its wildcards resolved, and its column names spelt as here."""
    names: list[str]
    """Of every column, by train's names where train has them."""
    checked: list[str]
    """The columns that get findings."""
    spellings: dict[Side, dict[str, str]]
    """What each side calls the columns that it has."""
    as_levels: frozenset[Field] = frozenset()
    """The numbers whose levels are needed too, once the kinds are known."""

    @classmethod
    def make(
        cls, columns: Mapping[Side, Sequence[str]], written: Policy, earlier: Policy | None = None
    ) -> "Plan":
        """`earlier` is the last run's policy. A column that it named may since have gone from both sides."""
        train = columns.get("train", [])
        in_test = _match(train, columns["test"])
        names = list(dict.fromkeys([*train, *in_test]))
        require_known_columns(written, [*names, *(named_columns(earlier) if earlier else ())])
        policy = resolved(written, names)
        spellings: dict[Side, dict[str, str]] = {"train": {name: name for name in train}, "test": in_test}
        return cls(written, policy, names, checked_columns(policy, names), spellings)

    def of_test_alone(self) -> "Plan":
        return replace(self, checked=[name for name in self.checked if name in self.spellings["test"]])

    def select(self, side: Side, reader: Reader) -> Selection:
        by_name, spelling = {column.name: column for column in reader.columns}, self.spellings[side]
        wanted = dict.fromkeys(
            [
                *self.checked,
                *self.policy.segments,
                *self.policy.keys,
                *filter(None, [self.policy.time, self.policy.group]),
            ]
        )
        columns = {name: by_name[spelling[name]] for name in wanted if name in spelling}
        return Selection(reader, columns, self.policy.timezone)

    def request(self, side: Side) -> ProfileOf:
        segments = [name for name in self.policy.segments if name in self.spellings[side]]
        declared = self.policy.declared
        return ProfileOf(
            side,
            None,
            segments,
            as_numbers=declared("numeric"),
            as_levels={*declared("categorical"), *self.as_levels},
        )


def _match(train: Sequence[str], test: Sequence[str]) -> dict[str, str]:
    """Test's columns under train's names: equal ones first, then those that differ only in letter case."""
    in_train, in_test = set(train), set(test)
    unmatched = {fold(name): name for name in sorted(in_train - in_test)}
    return {name if name in in_train else unmatched.pop(fold(name), name): name for name in test}
