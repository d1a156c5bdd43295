"""The drift check's measures and their default limits."""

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
    "total_variation": Measure(0.08, 0.2, largest=1),
    "unseen": Measure(0.01, 0.05, largest=1),
    "missing": Measure(0.2, 0.5, largest=1),
    "odds_ratio": Measure(1.5, 2.5),
    "correlation_shift": Measure(0.2, 0.5, largest=2),
    "overlap": Measure(0.01, 0.05, largest=1, whole_table=True),
    "constant": Measure(largest=1),
    "schema": Measure(largest=1),
    "rows": Measure(direction="below", whole_table=True),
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
