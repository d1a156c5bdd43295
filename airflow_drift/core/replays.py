"""The result of a replay as plain data."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from airflow_drift.core.findings import Finding, Verdict


@dataclass(frozen=True, kw_only=True)
class ReplayedRun:
    """What the gate would have said of one period."""

    period: str
    """Such as 2024-W09."""
    data_time: datetime
    """When the period begins."""
    verdict: Verdict
    blocking_features: list[str]
    train_rows: int | None
    test_rows: int | None
    flagged: tuple[Finding, ...]
    """The findings that warn or block."""
    is_partial: bool = False
    """The table ends in the middle of it, or it is not over yet."""
    history_id: int | None = None
    """Set if this replay stored it."""

    def to_dict(self) -> dict[str, Any]:
        flagged = [finding.to_dict() for finding in self.flagged]
        return vars(self) | {"data_time": self.data_time.isoformat(), "flagged": flagged}


@dataclass(frozen=True, kw_only=True)
class Incident:
    """Whole periods in a row that the same features blocked."""

    first: str
    last: str
    periods: int
    features: list[str]
    """Those that began and ceased to block together. A finding on the whole table goes by its measure."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Replay:
    check_name: str
    source: str
    time: str
    period: str
    window: int
    features: list[str]
    runs: list[ReplayedRun]
    """Earliest first."""
    incidents: list[Incident]
    """Earliest first. They may overlap."""
    notes: list[str]
    """What was left out, and what was stored."""

    @property
    def whole_runs(self) -> list[ReplayedRun]:
        return [run for run in self.runs if not run.is_partial]

    def to_dict(self) -> dict[str, Any]:
        """As strict JSON: what ``--json`` prints."""
        runs = [run.to_dict() for run in self.runs]
        return vars(self) | {"runs": runs, "incidents": list(map(asdict, self.incidents))}

    def __repr__(self) -> str:
        blocked = sum(run.verdict == "block" for run in self.whole_runs)
        return f"<{type(self).__name__} {self.check_name!r}: {blocked} of {len(self.whole_runs)} blocked>"
