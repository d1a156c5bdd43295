"""Every finding of a drift check, in the order in which they are shown."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from airflow_drift.checks.drift import structure
from airflow_drift.checks.drift.columns import column_findings, not_compared
from airflow_drift.checks.drift.contents import has_values
from airflow_drift.checks.drift.kinds import COMPARED_KINDS, infer_kind, kind_against_baseline
from airflow_drift.checks.drift.overlap import overlap_finding
from airflow_drift.checks.drift.pairwise import pairwise_findings
from airflow_drift.checks.drift.plan import Plan
from airflow_drift.checks.sizes import rows_finding, segment_sizes
from airflow_drift.core.findings import NOT_COMPARED, FeatureKind, Finding
from airflow_drift.core.monitor import Monitor
from airflow_drift.core.threads import ROWS_WORTH_THREADS, ThreadGroup
from airflow_drift.engines.contract import Engine
from airflow_drift.profiles.tables import TableProfile


def decide_kinds(
    plan: Plan, sides: list[TableProfile], stored: Mapping[str, FeatureKind]
) -> dict[str, FeatureKind]:
    """The policy's word, or else what the data shows. `stored` has a baseline's kinds."""
    kinds: dict[str, FeatureKind] = {}
    for name in plan.checked:
        columns = [side.columns[name] for side in sides if name in side.columns]
        if name in plan.policy.keys:
            kinds[name] = "identifier"
        elif declared := plan.policy.rules_for(name).kind:
            kinds[name] = declared
        elif name in stored and name in sides[0].columns:
            kinds[name] = kind_against_baseline(
                name, stored[name], columns, is_target=name == plan.policy.target
            )
        else:
            kinds[name] = infer_kind(name, columns, is_target=name == plan.policy.target)
    return kinds


def first_baseline_findings(test: TableProfile, kinds: dict[str, FeatureKind]) -> Iterator[Finding]:
    yield rows_finding(None, test.rows)
    usable = any(kind in COMPARED_KINDS and has_values(test.columns[name]) for name, kind in kinds.items())
    message = "first run: this table is recorded as the baseline, and later runs are compared with it"
    yield (
        Finding(measure=NOT_COMPARED, size=1, at_least="warn", reason="baseline_recorded", message=message)
        if usable
        else _NOTHING
    )
    for name, kind in kinds.items():
        yield not_compared(name, kind, "no_baseline", "there is no baseline yet")


_NOT_ALIKE = ("column_lost", "column_added", "target_not_in_test", "retyped", "not_in_baseline")
"""The reasons why a column does not hold the same sort of thing on both sides."""
_NOTHING = Finding(
    measure=NOT_COMPARED,
    size=1,
    at_least="block",
    reason="nothing_compared",
    message="no column could be compared",
    advice="Check the sources and the policy's `columns` and `ignore`, or set a column's `kind`.",
)


@dataclass(frozen=True)
class Comparison:
    """Two profiles and, unless train is a stored baseline, the engine that still has their rows."""

    plan: Plan
    train: TableProfile
    test: TableProfile
    kinds: dict[str, FeatureKind]
    engine: Engine | None
    monitor: Monitor

    def findings(self) -> Iterator[Finding]:
        yield rows_finding(self.train.rows, self.test.rows)
        jobs = {name: partial(list[Finding], self._column(name)) for name in self.plan.checked}
        workers = 2 if max(self.train.rows, self.test.rows) >= ROWS_WORTH_THREADS else 1
        by_column = ThreadGroup(self.monitor).run(jobs, workers, "measuring columns")
        yield from chain.from_iterable(by_column.values())
        alike = {
            name: self.kinds[name]
            for name, findings in by_column.items()
            if not any(finding.reason in _NOT_ALIKE for finding in findings)
        }
        compared = {
            name: kind
            for name, kind in alike.items()
            if kind in COMPARED_KINDS
            and has_values(self.train.columns[name])
            and has_values(self.test.columns[name])
        }
        if compared:
            yield from self._across_columns(compared, alike)
        elif self.train.rows and self.test.rows:
            yield _NOTHING
        for column in self.plan.policy.segments:
            yield from self._segments(column, alike)

    def _column(self, name: str) -> Iterator[Finding]:
        kind, policy = self.kinds[name], self.plan.policy
        train, test = self.train.columns.get(name), self.test.columns.get(name)
        if train is None or test is None:
            if train and name == policy.target:
                yield not_compared(name, kind, "target_not_in_test", "test has no target")
            else:
                schema = structure.lost_column() if train else structure.added_column()
                yield replace(schema, feature=name, feature_kind=kind)
            return
        if (
            self.engine is None
            and kind in COMPARED_KINDS
            and has_values(train)
            and not (train.numbers or train.levels)
        ):
            why = f"it now looks {kind}, but the baseline did not take it so and kept no values of it"
            yield replace(not_compared(name, kind, "not_in_baseline", why), size=1, at_least="warn")
            return
        schema = structure.schema_finding(
            train, test, kind, is_declared=policy.rules_for(name).kind is not None
        )
        yield replace(schema, feature=name, feature_kind=kind)
        if schema.reason == "retyped":
            yield replace(structure.missing_finding(train, test, "other"), feature=name, feature_kind=kind)
            yield not_compared(name, kind, "retyped", "its type changed")
            return
        yield from column_findings(name, train, test, kind, policy)

    def _across_columns(
        self, compared: dict[str, FeatureKind], alike: dict[str, FeatureKind]
    ) -> Iterator[Finding]:
        if self.engine is None:
            for measure in ("overlap", "correlation_shift"):
                yield Finding(
                    measure=measure, reason="baseline_has_no_rows", message="a baseline keeps no rows"
                )
            return
        policy = self.plan.policy
        in_both = self.train.columns.keys() & self.test.columns.keys()
        keys = list(policy.keys) if in_both.issuperset(policy.keys) else []
        others = [name for name, kind in alike.items() if kind in ("identifier", "time", "text")]
        yield overlap_finding(self.engine, self.train, self.test, compared, keys, others)
        if (
            policy.target in self.kinds.keys() - self.test.columns.keys()
            and self.kinds[policy.target] in COMPARED_KINDS
        ):
            compared = compared | {policy.target: self.kinds[policy.target]}
        yield from pairwise_findings(
            self.engine, {"train": self.train, "test": self.test}, compared, policy.target
        )

    def _segments(self, column: str, alike: dict[str, FeatureKind]) -> Iterator[Finding]:
        policy = self.plan.policy
        if column not in self.train.segments or column not in self.test.segments:
            message = f"segments of {column} not compared: one side does not have them"
            yield Finding(
                measure=NOT_COMPARED,
                segment_column=column,
                size=1,
                at_least="warn",
                reason="no_segments",
                message=message,
            )
            return
        train, test = self.train.segments[column], self.test.segments[column]
        rows = [{value: part.rows for value, part in side.items()} for side in (train, test)]
        sizes = list(segment_sizes(column, rows[0], rows[1], policy.min_rows))
        for done, size in enumerate(sizes, 1):
            yield size
            self.monitor.advance("measuring segments", done, len(sizes))
            if size.reason:
                continue
            value = size.segment_value
            for name, kind in alike.items():
                if name != column:
                    for finding in column_findings(
                        name, train[value].columns[name], test[value].columns[name], kind, policy
                    ):
                        yield replace(finding, segment_column=column, segment_value=value)
