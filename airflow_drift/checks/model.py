"""The model check: read the predictions, and put them to every measure."""

from collections.abc import Iterator
from dataclasses import replace

from airflow_drift.checks.runner import Data, Measured, OpenCheck
from airflow_drift.core.findings import Finding
from airflow_drift.core.options import ModelColumns
from airflow_drift.core.registry import Scope, measures_for
from airflow_drift.engines.contract import Selection
from airflow_drift.errors import UsageError, did_you_mean
from airflow_drift.gate.idle import require_metrics_exist
from airflow_drift.measures.model.evaluation import Evaluation, Scored
from airflow_drift.policy.patterns import find_column
from airflow_drift.profiles.tables import Side
from airflow_drift.sources.contract import Reader


def measure_model(train: Data | None, test: Data, columns: ModelColumns, check: OpenCheck) -> Measured:
    needed = [columns.label, columns.output, *check.policy.segments]
    selections: dict[Side, Selection] = {}
    if train is not None:
        selections["train"] = _select(check.read("train", train), "train", needed)
    selections["test"] = _select(
        check.read("test", test), "test", [*needed, *filter(None, [columns.champion])]
    )
    engine = check.engine(selections)
    model = Evaluation(engine, list(selections), columns, check.policy)
    findings = list(_findings(model))
    require_metrics_exist(check.policy, findings)
    rows = {side: profile.rows for side, profile in model.profiles.items()}
    return Measured(findings, engine.name, rows, details=model.details())


def _findings(model: Evaluation) -> Iterator[Finding]:
    measures = measures_for("model", model.policy.measures).values()

    def of(scope: Scope, subject: Evaluation | Scored) -> Iterator[Finding]:
        return (each for measure in measures if measure.scope == scope for each in measure.findings(subject))

    yield from of("predictions", model)
    if "test" not in model.whole:
        return
    yield from of("performance", Scored(model.whole.get("train"), model.whole["test"]))
    for column in model.policy.segments:
        for size, scored in model.segments(column):
            yield size
            for finding in of("performance", scored) if scored else ():
                yield replace(finding, segment_column=column, segment_value=size.segment_value)


def _select(reader: Reader, side: Side, names: list[str]) -> Selection:
    by_name = {column.name: column for column in reader.columns}
    for name in names:
        if find_column(name, by_name) is None:
            raise UsageError(f"The {side} side has no column {name!r}.{did_you_mean(name, by_name)}")
    return Selection(reader, {name: by_name[find_column(name, by_name) or name] for name in names})
