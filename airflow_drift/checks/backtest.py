"""What another policy would have made of past runs: their stored findings, before the gate's own judge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from airflow_drift.checks.drift.kinds import COMPARED_KINDS
from airflow_drift.core import formatting
from airflow_drift.core.findings import NOT_COMPARED, Finding, Run, Verdict
from airflow_drift.core.specs import Baseline
from airflow_drift.errors import PolicyError, UsageError
from airflow_drift.gate.judge import judge
from airflow_drift.history import History, RunSummary
from airflow_drift.policy import Policy, PolicyLike, load_policy
from airflow_drift.policy.columns import checked_columns, find_column, require_known_columns, spelt_like
from airflow_drift.policy.measures import WAIVABLE


@dataclass(frozen=True)
class Replay:
    """One past run under the new policy."""

    run: RunSummary
    verdict: Verdict
    blocking_features: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()
    """What the policy changes that the stored findings cannot show. With any, `verdict` is not certain."""

    @property
    def change(self) -> Literal["newly_blocked", "let_through"] | None:
        match self.run.verdict, self.verdict:
            case "pass" | "warn", "block":
                return "newly_blocked"
            case "block", "pass" | "warn":
                return "let_through"
        return None


def backtest(
    history: History,
    policy: PolicyLike,
    check_name: str | None = None,
    *,
    since: datetime | None = None,
    last: int | None = None,
) -> list[Replay]:
    """Judge the last attempts in a history again, oldest first. No source is read, and nothing is stored."""
    policy = load_policy(policy)
    replays: list[Replay] = []
    columns: set[str] = set()
    moved_baselines: set[str] = set()
    for summary in reversed(history.runs(check_name, since=since, limit=last)):
        if summary.verdict == "error":
            replays.append(Replay(summary, "error"))
            continue
        run = history.load(summary.history_id, with_profiles=False)
        if run.kind == "drift":
            columns |= _possible_columns(run, policy)
        replay = _replay(summary, run, policy)
        if run.train_source in moved_baselines:
            gap = "an earlier run changes its verdict, so the baseline might have been another"
            replay = replace(replay, gaps=(*replay.gaps, gap))
        if replay.change:
            moved_baselines.add(str(Baseline(run.check_name)))
        replays.append(replay)

    judged = [replay for replay in replays if replay.run.verdict != "error"]
    if not judged:
        raise UsageError("The history has no measured run to replay. Check its address and the filters.")
    if columns:
        require_known_columns(policy, columns)
    if all(replay.verdict == "error" for replay in judged):
        raise PolicyError(judged[-1].gaps[0])
    return replays


def _replay(summary: RunSummary, run: Run, policy: Policy) -> Replay:
    old = run.policy or Policy()
    try:
        if run.kind == "drift":
            require_known_columns(policy, _possible_columns(run, policy))
        new = spelt_like(policy, {*_measured_columns(run), *old.segments, *old.keys})
        kept = [finding for finding in run.findings if finding.segment_column in (None, *new.segments)]
        findings = judge(kept, new, run.kind, run.checked_at.date())
    except PolicyError as error:
        # The gate would have refused this policy on that day's table.
        return Replay(summary, "error", gaps=(str(error),))
    if run.kind == "drift" and _compares_values(run.findings) and not _compares_values(findings):
        findings = (*findings, Finding(measure=NOT_COMPARED, status="block"))
    judged = replace(run, findings=findings)
    gaps = [*_segment_gaps(old, new), *(_column_gaps(run, old, new) if run.kind == "drift" else ())]
    return Replay(summary, judged.verdict, tuple(judged.blocking_features), tuple(gaps))


def _compares_values(findings: Sequence[Finding]) -> bool:
    """The gate blocks a run that compares no column, so a policy that ignores them all must too."""
    return any(
        finding.feature_kind in COMPARED_KINDS and finding.measure not in ("schema", "missing", NOT_COMPARED)
        for finding in findings
    )


def _measured_columns(run: Run) -> set[str]:
    return {finding.feature for finding in run.findings if finding.feature is not None}


def _possible_columns(run: Run, new: Policy) -> set[str]:
    """The columns that the run's table had, and those in the new policy that the old one would hide."""
    old = run.policy or Policy()
    known = {*_measured_columns(run), *old.keys, *old.segments}
    return known | set(_hidden_by(old, [name for name in _names_in(new) if find_column(name, known) is None]))


def _hidden_by(policy: Policy, names: list[str]) -> list[str]:
    return [name for name in names if not checked_columns(policy, [name])]


def _names_in(policy: Policy) -> list[str]:
    waived = [waiver.feature for waiver in policy.waivers if waiver.feature not in WAIVABLE]
    target = filter(None, [policy.target])
    return [
        *target,
        *policy.keys,
        *policy.segments,
        *policy.features,
        *policy.ignore,
        *(policy.columns or ()),
        *waived,
    ]


def _segment_gaps(old: Policy, new: Policy) -> Iterator[str]:
    if added := [name for name in new.segments if name not in old.segments]:
        yield f"segments of {_listed(added)} were never measured"
    if new.min_rows != old.min_rows and set(new.segments) & set(old.segments):
        yield f"segments were chosen for judging with min_rows {old.min_rows}, not {new.min_rows}"


def _column_gaps(run: Run, old: Policy, new: Policy) -> Iterator[str]:
    measured = sorted(_measured_columns(run))
    checked = checked_columns(new, measured)
    # A wildcard stands in for the unknown columns that it hid.
    others = [name for name in {*old.ignore, *_names_in(new)} if find_column(name, measured) is None]
    # Nor can a newly named column be told from a typo, if the old policy would have hidden it.
    newly_named = set(_names_in(new)) - {*_names_in(old), *new.ignore}
    hidden = _hidden_by(old, sorted(others))
    if unmeasured := [name for name in hidden if name in newly_named or checked_columns(new, [name])]:
        yield f"{_listed(unmeasured)}: left out then, so never measured"
    if old.columns is not None and new.columns is None:
        yield "whatever was outside the `columns` list then was never measured"
    if dropped := sorted(set(measured) - set(checked)):
        yield f"overlap and the other measures across columns were taken with {_listed(dropped)} included"
    if retyped := _retyped(run, old, new, checked):
        yield f"{_listed(retyped)}: measured under another `kind` setting"
    if set(new.keys) != set(old.keys):
        yield "overlap and the key columns were measured with other `keys`"
    if new.target != old.target:
        yield "leakage and the target column were measured with another `target`"
    if new.normality_test != old.normality_test:
        yield "each primary effect was chosen by another `normality_test`"


def _retyped(run: Run, old: Policy, new: Policy, columns: list[str]) -> list[str]:
    """The columns whose `kind` changes. Declaring what was inferred changes nothing on a sound column."""
    kinds = run.feature_kinds
    unsound = {finding.feature for finding in run.findings if finding.measure == "schema" and finding.reason}
    return [
        name
        for name in columns
        if (kind := new.rules_for(name).kind) != old.rules_for(name).kind
        and (kind != kinds.get(name) or name in unsound)
    ]


def _listed(names: list[str]) -> str:
    return formatting.listing([repr(name) for name in names])
