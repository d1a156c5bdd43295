"""The findings that need whole rows, and so work on the engine's sample."""

from collections.abc import Iterator
from dataclasses import dataclass

from airflow_drift.checks.drift import health
from airflow_drift.checks.drift.correlation import correlation_findings
from airflow_drift.core.findings import FeatureKind, Finding
from airflow_drift.engines.contract import Engine
from airflow_drift.profiles.tables import Side, TableProfile
from airflow_drift.stats.distributions import Floats

MAX_PAIRWISE_FEATURES = 300
"""The work grows with the square of this."""


@dataclass(frozen=True)
class _Sample:
    names: list[str]
    by_side: dict[Side, Floats]
    note: str

    def columns(self, side: Side, names: list[str]) -> Floats:
        return self.by_side[side][:, [self.names.index(name) for name in names]]


def pairwise_findings(
    engine: Engine, profiles: dict[Side, TableProfile], compared: dict[str, FeatureKind], target: str | None
) -> Iterator[Finding]:
    """`compared` has the columns with values on both sides, and the target if train has it."""
    features = sorted(name for name in compared if name != target)
    if len(features) > MAX_PAIRWISE_FEATURES:
        message = (
            f"correlation, VIF and target leakage cover the first {MAX_PAIRWISE_FEATURES} of "
            f"{len(features):,} features by name"
        )
        yield Finding(measure="pairwise", reason="too_many_features", message=message)
    covered = features[:MAX_PAIRWISE_FEATURES]

    def draw(names: list[str]) -> _Sample:
        by_side = engine.sample(names, [name for name in names if is_text(name)])
        is_partial = any(len(rows) < profiles[side].rows for side, rows in by_side.items())
        return _Sample(names, by_side, " (on a sample)" if is_partial else "")

    def is_text(name: str) -> bool:
        return compared[name] == "categorical" or profiles["train"].columns[name].numbers is None

    inputs = [name for name in covered if not is_text(name)]
    paired = inputs + ([target] if target in compared and target in profiles["test"].columns else [])
    numeric = [name for name in paired if compared[name] == "numeric"]
    rows = profiles["train"].rows
    if inputs:
        sample = draw(list(dict.fromkeys(inputs + numeric)))
        train = sample.columns("train", inputs)
        yield from correlation_findings(
            numeric, sample.columns("train", numeric), sample.columns("test", numeric), sample.note
        )
        yield from health.collinearity_findings(inputs, train, sample.note)
        yield from health.dimension_findings(inputs, train, rows, len(features), sample.note)
    elif features:
        yield health.rows_per_feature(rows, len(features))
    if target in compared and covered:
        sample = draw([*covered, target])
        kinds = {name: compared[name] for name in sample.names}
        yield from health.leakage_findings(kinds, sample.by_side["train"], target, sample.note)
