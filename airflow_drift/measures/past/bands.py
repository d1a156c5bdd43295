"""Each feature's typical value in each slice of train, kept for the report to draw."""

from typing import Any

from airflow_drift.measures.past.precedents import reviews
from airflow_drift.measures.subjects import TablePair

_MOST_DRAWN = 26


def bands(tables: TablePair) -> dict[str, Any]:
    """`values` go with `periods` and end with test's own.

    Those that are no precedent are listed as `apart`.
    """
    if not (tables.past.timeline and tables.past.timeline.shown):
        return {}
    slices, drawn = tables.past.slices[-_MOST_DRAWN:], {}
    for name, its_reviews in tables.shared(reviews).items():
        plain = (
            each for each in its_reviews if not each.signature.is_fault and not each.signature.derived_column
        )
        if found := next(filter(None, (each.assessment for each in plain)), None):
            typical = dict(zip(found.periods, found.readings.typical.tolist(), strict=False))
            good = {period for period, is_good in zip(found.periods, found.is_good, strict=True) if is_good}
            values = [*map(typical.get, slices), float(found.readings.typical[-1])]
            drawn[name] = {
                "name": found.name,
                "values": [each and float(f"{each:.6g}") for each in values],
                "apart": [place for place, period in enumerate(slices) if period not in good],
            }
    return {"periods": [period.label for period in slices], "features": drawn} if drawn else {}
