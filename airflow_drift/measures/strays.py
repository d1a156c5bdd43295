"""Numbers that have no place among the others: wild values, sentinels and infinities."""

from airflow_drift.core import formatting
from airflow_drift.core.findings import Finding
from airflow_drift.core.registry import column_measure
from airflow_drift.measures.causes import cause_of_strays, describe_fences, describe_main_stray
from airflow_drift.measures.marks import has_grown, has_left_the_bulk, infinite_rows, stray_rows
from airflow_drift.measures.past.signatures import DISTRIBUTION, STRAYS
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.stats.distributions import Numbers
from airflow_drift.stats.ordered import finite
from airflow_drift.stats.rates import Rate, rate_change
from airflow_drift.stats.shape import Fences


@column_measure(
    kinds=["numeric"],
    warn=0.005,
    block=0.02,
    largest=1,
    signature=STRAYS,
    marks=stray_rows,
    is_lasting_fault=has_left_the_bulk,
    rank=10,
)
def out_of_range(column: ColumnPair) -> Finding:
    """The added share of values that are far outside train's range, or are sentinels such as -9999."""
    return _strays("out_of_range", column, *column.numbers)


@column_measure(
    kinds=["numeric"],
    warn=0.02,
    largest=1,
    signature=DISTRIBUTION,
    restated_by=["out_of_range", "constant", "ks"],
)
def train_out_of_range(column: ColumnPair) -> Finding:
    """`out_of_range` with the sides swapped. It only warns, as a short test period is often narrower."""
    return _strays("train_out_of_range", column, *reversed(column.numbers))


def _strays(measure: str, column: ColumnPair, usual: Numbers, suspect: Numbers) -> Finding:
    train, test = column.numbers
    fences = Fences.around(usual, column.slack)
    expected, found = fences.own_rate(usual), fences.rate(suspect.bins)
    shares = (expected.share, found.share) if usual is train else (found.share, expected.share)
    strays = fences.outside(suspect.bins)
    return measured(
        measure,
        rate_change(expected, found),
        size=max(found.share - expected.share, 0),
        error_bound=fences.unresolved_share(train.bins) + fences.unresolved_share(test.bins),
        train_value=shares[0],
        test_value=shares[1],
        message=describe_main_stray(train, test, strays)
        or f"{describe_fences(fences, usual, suspect)}: {formatting.percent_change(*shares)}",
        advice=cause_of_strays(usual, suspect, fences, strays),
    )


@column_measure(
    kinds=["numeric"],
    warn=0.005,
    block=0.02,
    largest=1,
    marks=infinite_rows,
    is_lasting_fault=has_grown,
    rank=11,
    restated_by=["out_of_range"],
)
def infinite(column: ColumnPair) -> Finding | None:
    """The change in the share of infinite values, if there are any. The first ones warn."""
    before, after = (Rate(s.bins.total - finite(s.bins).total, s.bins.total) for s in column.numbers)
    if not (before.hits or after.hits):
        return None
    return measured(
        "infinite",
        rate_change(before, after),
        p_value=rate_change(before, after).p_value if before.hits else None,  # A first one is a fact.
        at_least=None if before.hits else "warn",
        net_size=abs(after.share - before.share) if before.hits else 0,
        train_value=before.share,
        test_value=after.share,
        message=f"infinite values {before.hits:,} -> {after.hits:,}",
        advice="Look for a division by zero or an overflow upstream: most models refuse infinities.",
    )
