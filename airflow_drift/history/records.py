"""What the history answers with, short of a whole `Run`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

from airflow_drift.core.findings import CheckKind, FeatureKind, Status, TaskAttempt, Verdict

if TYPE_CHECKING:
    from airflow_drift.policy import Policy


@dataclass(frozen=True, kw_only=True)
class Override:
    """A person's decision on a run. It leaves the verdict as it was."""

    approved: bool
    by: str
    at: datetime


@dataclass(frozen=True, kw_only=True)
class Endorsement:
    """Who accepted or pinned a run, when and why. A pin may lack a reason, and an old one a name."""

    by: str | None
    at: datetime
    reason: str | None


@dataclass(frozen=True, kw_only=True)
class RunSummary:
    """A stored run without its findings and profiles."""

    history_id: int
    check_name: str
    kind: CheckKind
    verdict: Verdict
    checked_at: datetime
    data_time: datetime
    task: TaskAttempt | None
    train_rows: int | None
    test_rows: int | None
    blocking_features: tuple[str, ...]
    override: Override | None
    """The newest decision, if anyone made one."""
    is_superseded: bool
    """Whether its task instance has made a later attempt."""
    is_pinned: bool
    engine: str | None = None
    pin: Endorsement | None = None
    acceptance: Endorsement | None = None
    """Set while the run stands as the new normal."""
    waived_features: tuple[str, ...] = ()
    baseline_id: int | None = None
    """The run that it was compared with, if its train side was a `Baseline`."""
    unfit_reason: str | None = None
    """Why it may be no baseline whatever its verdict, unless it is accepted."""

    @property
    def is_accepted(self) -> bool:
        return self.acceptance is not None

    @property
    def is_endorsed(self) -> bool:
        """Whether a person vouched for its data, by accepting or by pinning it."""
        return self.is_accepted or self.is_pinned

    @property
    def has_faults(self) -> bool:
        return self.verdict == "block" or bool(self.waived_features)

    @property
    def is_good(self) -> bool:
        """It is endorsed, or it passed or warned and nobody rejected it.

        A waived run is not good: its drift would become the norm, and the waiver would never end.
        """
        return self.is_endorsed or (self.outcome == "pass" and not self.has_faults)

    @property
    def is_fit(self) -> bool:
        """Whether it may be a baseline."""
        return self.is_endorsed or (self.is_good and not self.unfit_reason)

    @property
    def is_finished(self) -> bool:
        """If not, it is still running or was killed. Its verdict is then `error`, and its id negative."""
        return self.history_id > 0

    @property
    def outcome(self) -> Literal["pass", "block", "error"]:
        """A warning is a pass, a person's decision outweighs the verdict, and nothing outweighs an error."""
        if self.verdict == "error":
            return "error"
        if self.is_accepted:
            return "pass"
        return "pass" if (self.override.approved if self.override else self.verdict != "block") else "block"


class Setup(NamedTuple):
    """How a run read its columns, which a run that takes it as its baseline must know."""

    policy: "Policy | None"
    feature_kinds: dict[str, FeatureKind]


class Reading(NamedTuple):
    """What a trend keeps of a finding."""

    value: float | None
    status: Status
    gated_value: float | None
    warn_at: float | None
    block_at: float | None


@dataclass(kw_only=True)
class FeatureTrend:
    """One feature in one run."""

    status: Status
    """The worst of its findings, those of segments and pairs included."""
    worst_measure: str
    """The measure that has that status."""
    primary_measure: str | None = None
    readings: dict[str, Reading] = field(default_factory=dict)
    """By measure, on all rows."""
    statuses: dict[tuple[str | None, str | None], Status] = field(default_factory=dict)
    """The worst in each place, by segment column and value. Both are None for all rows."""
    median: float | None = None
    """Of the test side."""


@dataclass(frozen=True, kw_only=True)
class TrendRun:
    """One run in a check's trend."""

    run: RunSummary
    features: dict[str | None, FeatureTrend]
    """None holds the findings on the whole table, such as a model's metrics."""


@dataclass(frozen=True, kw_only=True)
class Pruning:
    """What becomes of the runs that are old enough to delete."""

    deleted: list[RunSummary]
    kept: list[tuple[RunSummary, str]]
    """Each with the reason why."""
