"""The names that a policy may limit: the drift check's measures, with their defaults, and model metrics."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Measure:
    """Default limits; a measure without any is stored, and gates only if the policy says so."""

    warn: float | None = None
    block: float | None = None
    direction: Literal["above", "below"] = "above"
    largest: float | None = None
    """The most that its size can be, so that a limit written as a percentage is refused."""
    whole_table: bool = False


MEASURES = {
    "cohens_d": Measure(0.2, 0.5),
    "cliffs_delta": Measure(0.33, 0.474, largest=1),
    "ks": Measure(0.08, 0.2, largest=1),
    "out_of_range": Measure(0.005, 0.02, largest=1),
    "train_out_of_range": Measure(warn=0.02, largest=1),
    "total_variation": Measure(0.08, 0.2, largest=1),
    "unseen": Measure(0.01, 0.05, largest=1),
    "missing": Measure(0.2, 0.5, largest=1),
    "odds_ratio": Measure(1.5, 2.5),
    "correlation_shift": Measure(0.2, 0.5, largest=2),
    "overlap": Measure(0.01, 0.05, largest=1, whole_table=True),
    "infinite": Measure(0.005, 0.02, largest=1),
    "constant": Measure(block=1, largest=1),
    "schema": Measure(1, 1, largest=1),
    "rows": Measure(warn=100, direction="below", whole_table=True),  # It blocks under `min_rows`.
    "hedges_g": Measure(),
    "wasserstein": Measure(),
    "psi": Measure(),
    "jensen_shannon": Measure(largest=1),
    "cramers_v": Measure(largest=1),
    # The health of the training set.
    "collinearity": Measure(largest=1),
    "vif": Measure(),
    "rows_per_feature": Measure(direction="below", whole_table=True),
    "target_leakage": Measure(warn=0.95, largest=1),
}

_RATES = ("precision", "recall", "f1")
SHARE_METRICS = frozenset(
    {
        *("accuracy", "specificity", "balanced_accuracy", "mcc", "roc_auc", "average_precision", "r2"),
        *(f"{average}{rate}" for average in ("", "macro_", "weighted_") for rate in _RATES),
        *("brier", "missing"),
    }
)
"""Those that are never over 1."""
LOWER_IS_BETTER = frozenset({"fp", "fn", "log_loss", "brier", "mae", "rmse", "missing"})
MODEL_METRICS = SHARE_METRICS | LOWER_IS_BETTER | {"tp", "tn"}
CLASS_METRICS = frozenset(_RATES)
MODEL_VERDICTS = frozenset({"baseline", "fit", "roc_auc_vs_champion", "loss_vs_champion"})

WAIVABLE = frozenset({"overlap", "rows_per_feature", *MODEL_VERDICTS, *MODEL_METRICS})
"""Findings on the whole table, which a waiver names by their measure."""
