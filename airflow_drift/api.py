"""The checks as plain functions, with or without Airflow."""

from dataclasses import fields
from functools import partial
from typing import Unpack

from airflow_drift.checks.drift.measure import Comparison, decide_kinds, first_baseline_findings
from airflow_drift.checks.drift.plan import Plan
from airflow_drift.checks.model.measure import Evaluation
from airflow_drift.checks.runner import Data, Measured, OpenCheck, Options, is_source, run_check
from airflow_drift.core.findings import Run
from airflow_drift.core.options import ModelColumns
from airflow_drift.core.specs import Baseline, as_source
from airflow_drift.engines.contract import Selection
from airflow_drift.errors import MissingSourceError, UsageError, did_you_mean
from airflow_drift.policy.columns import find_column
from airflow_drift.profiles.redaction import safe_to_keep
from airflow_drift.profiles.tables import Side, TableProfile
from airflow_drift.report.text import render_text
from airflow_drift.sources.contract import Reader


class Report(Run):
    """A run that can show itself: print it, call `to_html`, or leave it last in a notebook cell."""

    def __str__(self) -> str:
        return render_text(self)

    def to_html(self) -> str:
        """One self-contained page."""
        from airflow_drift.report.html import render_html

        return render_html(self)

    def _repr_html_(self) -> str:
        from airflow_drift.report.html import render_for_notebook

        return render_for_notebook(self)


def compare(train: Data, test: Data, **options: Unpack[Options]) -> Report:
    """Measure how `test` differs from `train`, and judge it.

    A side is a table name, `Table` or `Query` in `db`, or a DataFrame or 2-D array; `train` may also be a
    `Baseline` in `history`. A block is a verdict, not an exception: `DriftError` means that there is none.

    >>> import numpy as np
    >>> train, test = np.random.default_rng(0).normal(size=(2, 500, 3))
    >>> compare(train, test).verdict
    'pass'
    >>> compare(train, test + [0, 1, 0]).blocking_features
    ['feature_1']
    """
    return _as_report(run_check("drift", train, test, options, partial(_measure_drift, train, test)))


def evaluate(
    train: Data | None = None,
    test: Data | None = None,
    *,
    label: str,
    score: str | None = None,
    prediction: str | None = None,
    champion: str | None = None,
    positive: str | float | None = None,
    cutoff: float = 0.5,
    problem: str | None = None,
    **options: Unpack[Options],
) -> Report:
    """Measure a model by its predictions on `test` and, if given, on `train`, and judge it.

    Name the true `label` and either a graded `score` or a `prediction`. `champion` is the column with the
    current model's output for the same test rows.
    """
    if test is None:
        raise UsageError("Pass the predictions to judge as `test`; `train` is optional.")
    columns = ModelColumns(
        label=label,
        score=score,
        prediction=prediction,
        champion=champion,
        positive=positive,
        cutoff=cutoff,
        problem=problem,
    )
    return _as_report(run_check("model", train, test, options, partial(_measure_model, train, test, columns)))


def _as_report(run: Run) -> Report:
    return Report(**{item.name: getattr(run, item.name) for item in fields(run)})


def _measure_drift(train: Data, test: Data, check: OpenCheck) -> Measured:
    if is_source(train) and isinstance(baseline := as_source(train), Baseline):
        return _measure_against_baseline(baseline, test, check)
    readers = check.read("train", train), check.read("test", test)
    plan = Plan.make(_names(readers[0]), _names(readers[1]), check.policy)
    engine = check.engine(
        {"train": plan.select(readers[0], plan.train), "test": plan.select(readers[1], plan.test)}
    )
    profiles = engine.profile(plan.request(has_train=True))
    kinds = decide_kinds(plan, [profiles["train"], profiles["test"]], stored={})
    findings = list(
        Comparison(plan, profiles["train"], profiles["test"], kinds, engine, check.monitor).findings()
    )
    kept = {side: safe_to_keep(profile, kinds, plan.policy) for side, profile in profiles.items()}
    return Measured(
        findings, plan.policy, engine.name, {side: profile.rows for side, profile in kept.items()}, kept
    )


def _measure_against_baseline(baseline: Baseline, test: Data, check: OpenCheck) -> Measured:
    stored = _find_baseline(baseline, check)
    train = stored.profiles["test"] if stored else None
    reader = check.read("test", test)
    plan = Plan.make(
        list(train.columns) if train else [],
        _names(reader),
        check.policy,
        stored.policy if stored else None,
    )
    engine = check.engine({"test": plan.select(reader, plan.test)})
    today = engine.profile(plan.request(has_train=False))["test"]
    kinds = decide_kinds(plan, [train, today] if train else [today], stored.feature_kinds if stored else {})
    kept: dict[Side, TableProfile] = {"test": safe_to_keep(today, kinds, plan.policy)}
    if stored is None or train is None:
        return Measured(
            list(first_baseline_findings(today, kinds)), plan.policy, engine.name, {"test": today.rows}, kept
        )
    findings = list(Comparison(plan, train, today, kinds, None, check.monitor).findings())
    rows: dict[Side, int] = {"train": train.rows, "test": today.rows}
    return Measured(
        findings, plan.policy, engine.name, rows, {"train": train, **kept}, {"baseline_id": stored.history_id}
    )


def _find_baseline(baseline: Baseline, check: OpenCheck) -> Run | None:
    """None on a check's own first run, which records the baseline."""
    history, run = check.history, check.run
    if history is None:
        raise UsageError(
            "A Baseline is kept in the history, so pass `history` (on the command line, --history)."
        )
    stored = history.baseline(baseline.name, run.data_time, run.task)
    if stored is None and baseline.name != run.check_name:
        known = [summary.check_name for summary in history.checks()]
        raise MissingSourceError(
            f"The history has no baseline named {baseline.name!r}.{did_you_mean(baseline.name, known)} "
            f"To have this check record its own, give it that `name`; it is now {run.check_name!r}."
        )
    return stored


def _measure_model(train: Data | None, test: Data, columns: ModelColumns, check: OpenCheck) -> Measured:
    needed = [columns.label, columns.output, *check.policy.segments]
    selections: dict[Side, Selection] = {}
    if train is not None:
        selections["train"] = _select(check.read("train", train), "train", needed)
    selections["test"] = _select(
        check.read("test", test), "test", [*needed, *filter(None, [columns.champion])]
    )
    engine = check.engine(selections)
    evaluation = Evaluation(engine, columns, check.policy)
    rows = {side: profile.rows for side, profile in evaluation.profiles.items()}
    return Measured(
        list(evaluation.findings()), check.policy, engine.name, rows, details=evaluation.details()
    )


def _select(reader: Reader, side: Side, names: list[str]) -> Selection:
    by_name = {column.name: column for column in reader.columns}
    for name in names:
        if find_column(name, by_name) is None:
            raise UsageError(f"The {side} side has no column {name!r}.{did_you_mean(name, by_name)}")
    return Selection(reader, {name: by_name[find_column(name, by_name) or name] for name in names})


def _names(reader: Reader) -> list[str]:
    return [column.name for column in reader.columns]
