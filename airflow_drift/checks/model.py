"""The model check: read the predictions, and put them to every measure."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from airflow_drift.catalogue import measures_for
from airflow_drift.checks.runner import Data, Measured, OpenCheck
from airflow_drift.core.descriptions import Measure, Scope
from airflow_drift.core.findings import Finding
from airflow_drift.core.options import ModelColumns
from airflow_drift.engines.contract import Selection
from airflow_drift.errors import UsageError, did_you_mean
from airflow_drift.gate.idle import require_metrics_exist
from airflow_drift.measures.model.details import details_of
from airflow_drift.measures.model.evaluation import Evaluation, Scored
from airflow_drift.measures.model.rows import ROLES
from airflow_drift.policy import Policy
from airflow_drift.policy.patterns import find_column
from airflow_drift.profiles.tables import Side
from airflow_drift.sources.contract import Reader


def measure_model(train: Data | None, test: Data, columns: ModelColumns, check: OpenCheck) -> Measured:
    columns.require_sides(has_train=train is not None)
    policy, measures = check.policy, measures_for("model", check.policy.measures)
    readers: dict[Side, Reader] = {} if train is None else {"train": check.read("train", train)}
    readers["test"] = check.read("test", test)
    own = _own_metrics(measures, readers["test"], columns, policy)
    further = [name for each in own for name in measures[each].reads if name not in ROLES]
    selections = {side: _select(reader, side, columns, policy, further) for side, reader in readers.items()}
    engine = check.engine(selections)
    model = Evaluation(engine, list(selections), columns, policy, own)
    findings = list(_findings(model, measures.values()))
    require_metrics_exist(policy, findings)
    rows = {side: profile.rows for side, profile in model.profiles.items()}
    return Measured(findings, engine.name, rows, details=details_of(model))


def _findings(model: Evaluation, measures: Collection[Measure]) -> Iterator[Finding]:
    def of(scope: Scope, subject: Evaluation | Scored) -> Iterator[Finding]:
        return (each for measure in measures if measure.scope == scope for each in measure.findings(subject))

    yield from of("predictions", model)
    if "test" not in model.whole:
        return
    yield from of("performance", Scored(model, model.whole.get("train"), model.whole["test"]))
    for column in model.policy.segments:
        for size, scored in model.segments(column):
            yield size
            for finding in of("performance", scored) if scored else ():
                yield replace(finding, segment_column=column, segment_value=size.segment_value)


def _own_metrics(
    measures: Mapping[str, Measure], test: Reader, columns: ModelColumns, policy: Policy
) -> list[str]:
    """An installed one joins the checks that have its columns. One in the policy must have them."""
    names = [column.name for column in test.columns]
    at_hand = {"label", "prediction", *(["score"] if columns.score else [])}
    own = []
    for metric in (each for each in measures.values() if each.reads):
        lacking = [n for n in metric.reads if n not in at_hand and (n in ROLES or not find_column(n, names))]
        if not lacking:
            own.append(metric.name)
        elif any(path.endswith(f":{metric.name}") for path in policy.measures):
            raise UsageError(
                f"The metric {metric.name!r} takes {lacking[0]!r}, which the test side does not have."
                + did_you_mean(lacking[0], {*at_hand, *names} - {lacking[0]})
            )
    return own


def _select(
    reader: Reader, side: Side, columns: ModelColumns, policy: Policy, further: list[str]
) -> Selection:
    by_name = {column.name: column for column in reader.columns}
    is_test = side == "test"
    names = [*([] if is_test and columns.estimate else [columns.label]), columns.output, *policy.segments]
    names += filter(None, [columns.champion] if is_test else [])
    for name in names:
        if find_column(name, by_name) is None:
            can_estimate = is_test and name == columns.label and columns.score
            hint = " If the labels are yet to come, set `estimate`." if can_estimate else ""
            raise UsageError(f"The {side} side has no column {name!r}.{did_you_mean(name, by_name)}{hint}")
    found = {name: find_column(name, by_name) for name in [*names, *further]}
    return Selection(reader, {name: by_name[spelt] for name, spelt in found.items() if spelt is not None})
