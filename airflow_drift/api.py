"""The checks as plain functions, with or without Airflow."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass, field, fields
from datetime import date
from functools import partial

from airflow_drift.catalogue.policy import PolicyLike
from airflow_drift.checks.drift import measure_drift
from airflow_drift.checks.model import measure_model
from airflow_drift.checks.replay import run_replay
from airflow_drift.checks.runner import Data, DatabaseLike, Options, run_check
from airflow_drift.core.findings import Run, TaskAttempt
from airflow_drift.core.monitor import Monitor
from airflow_drift.core.options import DEFAULT_MEMORY_LIMIT, ModelColumns
from airflow_drift.core.replays import Replay
from airflow_drift.errors import UsageError
from airflow_drift.history import History, RunSummary
from airflow_drift.report.html import render_html
from airflow_drift.report.pages import in_frame
from airflow_drift.report.replay import render_replay_html, render_replay_text
from airflow_drift.report.text import render_text
from airflow_drift.report.trends import trend_for


@dataclass(frozen=True, kw_only=True, repr=False)
class Report(Run):
    """A run that can show itself: print it, call `to_html`, or leave it last in a notebook cell."""

    _history: DatabaseLike | History | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return render_text(self)

    def to_html(self) -> str:
        """One self-contained page. It shows the check's earlier runs too, if this one was stored."""
        if self._history is None:
            return render_html(self)
        history = self._history if isinstance(self._history, History) else History(self._history)
        return render_html(self, trend_for(history, self))

    def _repr_html_(self) -> str:
        return in_frame(self.to_html())


class ReplayReport(Replay):
    """A replay that can show itself, in the same ways as a `Report`."""

    def __str__(self) -> str:
        return render_replay_text(self)

    def to_html(self) -> str:
        """One self-contained page, with a heat map."""
        return render_replay_html(self)

    def _repr_html_(self) -> str:
        return in_frame(self.to_html())


def compare(
    train: Data,
    test: Data,
    *,
    db: DatabaseLike | None = None,
    test_db: DatabaseLike | None = None,
    policy: PolicyLike = None,
    engine: str = "auto",
    memory_limit: str | int = DEFAULT_MEMORY_LIMIT,
    name: str | None = None,
    history: DatabaseLike | History | None = None,
    data_time: date | str | None = None,
    task: TaskAttempt | None = None,
    monitor: Monitor | None = None,
    with_profiles: bool = True,
) -> Report:
    """Measure how `test` differs from `train`, and judge it.

    A block is a verdict, not an exception: `DriftError` means that there is none.

    :param train: A table name, `Table` or `Query` in `db`; a `File`; a DataFrame, Arrow table or 2-D array;
        or a `Baseline` in `history`.
    :param test: Any of those but a `Baseline`.
    :param db: A SQLAlchemy URL or engine.
    :param test_db: Another database for the test side.
    :param policy: A dict, a `Policy` or the path of a YAML file.
    :param engine: "stream" reads the rows, "pushdown" has the database summarise them, and "auto" chooses.
    :param memory_limit: For the stream engine, such as "2GB". What does not fit goes to temporary files.
    :param name: The check's name in the history. By default the baseline's, or else the test table's.
    :param history: A URL, an engine or a `History` to store the run in. Without it nothing is stored.
    :param data_time: The time that the data stands for: a date, a datetime or ISO text. By default now,
        and in UTC unless it has a zone.
    :param task: The Airflow task that runs the check. The operators pass it.
    :param monitor: Hears of progress, and can cancel the check.
    :param with_profiles: False spares the work on what only charts need. A stored run always has it.

    >>> import numpy as np
    >>> train, test = np.random.default_rng(0).normal(size=(2, 500, 3))
    >>> compare(train, test).verdict
    'pass'
    >>> compare(train, test + [0, 1, 0]).blocking_features
    ['feature_1']
    """
    options = Options(db, test_db, policy, engine, memory_limit, name, history, data_time, task, monitor)
    measure = partial(
        measure_drift, train, test, "all" if with_profiles or history is not None else "findings"
    )
    return _as_report(run_check("drift", train, test, options, measure), options)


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
    estimate: bool = False,
    db: DatabaseLike | None = None,
    test_db: DatabaseLike | None = None,
    policy: PolicyLike = None,
    engine: str = "auto",
    memory_limit: str | int = DEFAULT_MEMORY_LIMIT,
    name: str | None = None,
    history: DatabaseLike | History | None = None,
    data_time: date | str | None = None,
    task: TaskAttempt | None = None,
    monitor: Monitor | None = None,
) -> Report:
    """Measure a model by its predictions on `test` and, if given, on `train`, and judge it.

    The other arguments are those of `compare`.

    :param train: The predictions on the rows that the model learnt from, which show its fit.
    :param test: The predictions to judge.
    :param label: The column with the true class or amount.
    :param score: The column with a graded score for the positive one of two classes.
    :param prediction: In place of `score`, the column with a predicted class or amount.
    :param champion: The column with the current model's output for the same test rows.
    :param positive: The positive class, if it is not evident.
    :param cutoff: A score at or over this is positive.
    :param problem: "classification", "regression" or "ranking", if it is not evident.
    :param estimate: Estimate the metrics of a `test` that has no labels yet. `train` is then the same
        model's scores on labelled rows, at best ones that it did not learn from.

    >>> import pandas as pd
    >>> scored = pd.DataFrame({"churned": [0, 1] * 100, "score": [0.1, 0.9, 0.4, 0.7] * 50})
    >>> evaluate(test=scored, label="churned", score="score").verdict
    'pass'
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
        estimate=estimate,
    )
    options = Options(db, test_db, policy, engine, memory_limit, name, history, data_time, task, monitor)
    return _as_report(
        run_check("model", train, test, options, partial(measure_model, train, test, columns)), options
    )


def replay(
    table: Data,
    *,
    db: DatabaseLike | None = None,
    time: str | None = None,
    period: str | None = None,
    window: int | None = None,
    policy: PolicyLike = None,
    memory_limit: str | int = DEFAULT_MEMORY_LIMIT,
    name: str | None = None,
    history: DatabaseLike | History | None = None,
    monitor: Monitor | None = None,
) -> ReplayReport:
    """What `compare` would have said on each past period of a table, which is read once.

    The other arguments are those of `compare`.

    :param table: Anything that `compare` takes as test.
    :param time: The column with each row's time. By default the policy's, or else it is found.
    :param period: "hour", "day", "week", "month", "quarter" or "year". By default the policy's, or else the
        shortest of which the table has at most 120.
    :param window: How many periods make train. By default 168 hours or 63 days, but at most half of the
        table and at least 12. Of longer periods, 12.
    :param history: Store each whole period's run here, as the past of the check `name`, unless it has one.

    >>> import numpy as np, pandas as pd
    >>> at = pd.date_range("2024-01-01", "2024-05-01", freq="h", inclusive="left")
    >>> sales = pd.DataFrame({"at": at, "price": np.random.default_rng(0).normal(20, 2, len(at))})
    >>> sales.loc[sales["at"] >= "2024-04-01", "price"] *= 100
    >>> [(run.period, run.verdict) for run in replay(sales, period="month", window=2).runs]
    [('2024-03', 'pass'), ('2024-04', 'block')]
    """
    options = Options(db, None, policy, "stream", memory_limit, name, history, None, None, monitor)
    return ReplayReport(**vars(run_replay(table, options, time, period, window)))


def accept(
    history_id: int,
    *,
    reason: str,
    history: DatabaseLike | History,
    by: str | None = None,
    undo: bool = False,
) -> RunSummary:
    """Take a stored run's test side as the new normal: a precedent for its check, and the baseline.

    :param history_id: The run, as in `Report.history_id`.
    :param reason: Why the data is right. It is kept with the run.
    :param by: Who decides. By default, your login name.
    :param undo: Let the run count by its verdict again.
    """
    with nullcontext(history) if isinstance(history, History) else History(history) as store:
        return (store.undo_acceptance if undo else store.accept)(history_id, reason, by=by)


def _as_report(run: Run, options: Options) -> Report:
    return Report(**{item.name: getattr(run, item.name) for item in fields(run)}, _history=options.history)
