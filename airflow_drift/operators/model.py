"""The gate on a model's predictions."""

from collections.abc import Sequence
from typing import Any, Literal

from airflow_drift.core.findings import Run
from airflow_drift.core.options import ModelColumns
from airflow_drift.core.specs import SourceLike
from airflow_drift.operators.gate import GateOperator
from airflow_drift.tasks.arguments import is_deferred, is_parsing


class ModelCheckOperator(GateOperator):
    """Judge a model by its predictions, store the findings, and on a block do as `on_block` says.

    `label`, `score`, `prediction` and `champion` name columns. `train` is optional, and shows the fit.
    With `estimate`, the test side needs no labels: its metrics are estimated from its scores and train.
    """

    kind = "model"
    template_fields: Sequence[str] = (*GateOperator.template_fields, "evaluation")

    def __init__(
        self,
        *,
        label: str,
        train: SourceLike | None = None,
        score: str | None = None,
        prediction: str | None = None,
        champion: str | None = None,
        positive: str | float | None = None,
        cutoff: float = 0.5,
        problem: Literal["classification", "regression", "ranking"] | None = None,
        estimate: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(train=train, **kwargs)
        # Not attributes of their own: an operator's `label` is its caption in the graph.
        self.evaluation: dict[str, Any] = {
            "label": label,
            "score": score,
            "prediction": prediction,
            "champion": champion,
            "positive": positive,
            "cutoff": cutoff,
            "problem": problem,
            "estimate": estimate,
        }
        if is_parsing() and not any(map(is_deferred, (cutoff, problem, estimate))):
            ModelColumns(**self.evaluation).require_sides(has_train=train is not None)

    def measure(self, **options: Any) -> Run:
        from airflow_drift.api import evaluate

        return evaluate(self.train, self.test, **self.evaluation, **options)
