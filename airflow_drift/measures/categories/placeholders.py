"""Text that stands in for a missing value, such as UNKNOWN. Like NULLs, a slow rise in it is a fault."""

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Display, column_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.recording import measured
from airflow_drift.measures.row_masks import frequent_values
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.stats.distributions import Levels
from airflow_drift.stats.rates import Rate, cohens_h, rate_change

_WORDS = {"", "-", "?", "n/a", "#n/a", "nan", "null", "\\n", "missing", "undefined", "unknown"}
_WORDS |= {"error", "invalid", "#error!", "#ref!", "#value!"}


def is_placeholder(level: str) -> bool:
    return level.strip().lower() in _WORDS


def _rate(levels: Levels) -> Rate:
    found = (rows for name, rows in levels.counts.items() if is_placeholder(name))
    return Rate(sum(rows for rows in found if rows >= formatting.MIN_NAMED_ROWS), levels.total)


@column_measure(
    kinds=["categorical"],
    warn=0.4,
    block=0.6,
    largest=1,
    row_masks=frequent_values,
    rank=15,
    display=Display(restated_by=["unseen", "constant"], net_scale=" as Cohen's h"),
)
def placeholders(column: ColumnPair) -> Finding:
    """The added share of levels such as "unknown" and "n/a". The default limits are on Cohen's h."""
    before, after = map(_rate, column.levels)
    if not after.hits or after.share <= before.share:
        return Finding(measure="placeholders", value=0, size=0)
    return measured(
        "placeholders",
        rate_change(before, after),
        net_size=abs(cohens_h(before, after)),
        train_value=before.share,
        test_value=after.share,
        message=f"placeholders such as 'unknown' {formatting.percent_change(before.share, after.share)}",
        advice="Look for a lookup or a join that stopped matching.",
    )
