"""A check's earlier runs, whose profiles are fetched and unpacked only when asked for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from airflow_drift.history.records import RunSummary
from airflow_drift.profiles.stored_format import unpack
from airflow_drift.profiles.tables import Side, TableProfile


@dataclass(frozen=True, eq=False)
class PastRun:
    summary: RunSummary
    details: dict[str, Any]
    is_own: bool
    """An accepted earlier attempt of the asking task instance, so its rows may well be today's."""
    _packed: Callable[[Side], dict[int, bytes]] = field(repr=False)
    """One side of all the runs that were asked for together, by history id."""
    _profiles: dict[Side, TableProfile | None] = field(default_factory=dict, repr=False)

    @property
    def is_accepted(self) -> bool:
        """A pinned run counts as accepted."""
        return self.summary.is_endorsed

    @property
    def is_good(self) -> bool:
        return self.summary.is_good

    @property
    def faulty_features(self) -> set[str]:
        """Those that blocked or were waived. A finding on the whole table goes by its measure."""
        return {*self.summary.blocking_features, *self.summary.waived_features}

    def profile(self, side: Side = "test") -> TableProfile | None:
        """None if the run kept none. The history must still be open."""
        if side not in self._profiles:
            self._profiles[side] = unpack(content) if (content := self.fetch(side)) else None
        return self._profiles[side]

    def fetch(self, side: Side = "test") -> bytes | None:
        """After this, `profile` needs the history no more."""
        return self._packed(side).get(self.summary.history_id)
