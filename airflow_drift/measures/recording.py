"""From an estimate to a finding that is yet to be judged."""

import math
from typing import Any

from airflow_drift.core.findings import Finding
from airflow_drift.stats.estimate import Estimate


def measured(measure: str, estimate: Estimate, **fields: Any) -> Finding:
    """Its `size` is the value's distance from 0, unless `fields` say otherwise."""
    low, high = estimate.interval or (None, None)
    defined = estimate.value is not None
    from_estimate: dict[str, Any] = {
        "value": estimate.value,
        "size": None if estimate.value is None else abs(estimate.value),
        "ci_low": low,
        "ci_high": high,
        "p_value": estimate.p_value,
        "error_bound": estimate.error_bound if defined and estimate.error_bound < math.inf else None,
        "reason": estimate.reason,
    }
    return Finding(measure=measure, **(from_estimate | fields))
