"""Numbers that have no place among the others: wild values, sentinels and infinities."""

from typing import Any

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Display, column_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.numbers.causes import cause_of_outliers, describe_fences, describe_main_outlier
from airflow_drift.measures.recording import measured
from airflow_drift.measures.row_masks import infinite_rows, outlier_rows
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.stats.distributions import Numbers
from airflow_drift.stats.ordered import finite
from airflow_drift.stats.rates import Rate, rate_change
from airflow_drift.stats.shape import Fences


class _Outliers:
    """Those of the suspect side, by the fences around the usual one."""

    def __init__(self, column: ColumnPair, usual: Numbers, suspect: Numbers) -> None:
        self._train, self._test = column.numbers
        self._usual, self._suspect, self._fences = usual, suspect, Fences.around(usual, column.slack)
        self._expected, self._found = self._fences.own_rate(usual), self._fences.rate(suspect.bins)
        shares = self._expected.share, self._found.share
        self._shares = shares if usual is self._train else shares[::-1]

    def finding(self, measure: str) -> Finding:
        return measured(
            measure,
            rate_change(self._expected, self._found),
            size=max(self._found.share - self._expected.share, 0),
            error_bound=sum(self._fences.unresolved_share(side.bins) for side in (self._train, self._test)),
            train_value=self._shares[0],
            test_value=self._shares[1],
        )

    def in_words(self) -> dict[str, Any]:
        usual, suspect, fences = self._usual, self._suspect, self._fences
        outliers = fences.outside(suspect.bins)
        return {
            "message": describe_main_outlier(self._train, self._test, outliers)
            or f"{describe_fences(fences, usual, suspect)}: {formatting.percent_change(*self._shares)}",
            "advice": cause_of_outliers(usual, suspect, fences, outliers),
        }


def _in_test(column: ColumnPair) -> _Outliers:
    return _Outliers(column, *column.numbers)


def _in_train(column: ColumnPair) -> _Outliers:
    return _Outliers(column, *reversed(column.numbers))


@column_measure(
    kinds=["numeric"],
    warn=0.005,
    block=0.02,
    largest=1,
    row_masks=outlier_rows,
    words=lambda column: column.shared(_in_test).in_words(),
    rank=10,
)
def out_of_range(column: ColumnPair) -> Finding:
    """The added share of values that are far outside train's range, or are sentinels such as -9999."""
    return column.shared(_in_test).finding("out_of_range")


@column_measure(
    kinds=["numeric"],
    warn=0.02,
    largest=1,
    words=lambda column: column.shared(_in_train).in_words(),
    display=Display(restated_by=["out_of_range", "constant", "ks"]),
)
def train_out_of_range(column: ColumnPair) -> Finding:
    """`out_of_range` with the sides swapped. It only warns, as a short test period is often narrower."""
    return column.shared(_in_train).finding("train_out_of_range")


@column_measure(
    kinds=["numeric"],
    warn=0.005,
    block=0.02,
    largest=1,
    row_masks=infinite_rows,
    rank=11,
    display=Display(restated_by=["out_of_range"]),
)
def infinite(column: ColumnPair) -> Finding | None:
    """The change in the share of infinite values, if there are any. The first ones warn."""
    before, after = (Rate(s.bins.total - finite(s.bins).total, s.bins.total) for s in column.numbers)
    if not (before.hits or after.hits):
        return None
    return measured(
        "infinite",
        rate_change(before, after),
        # Train had none, so even one is no noise.
        p_value=rate_change(before, after).p_value if before.hits else None,
        at_least=None if before.hits else "warn",
        net_size=abs(after.share - before.share) if before.hits else 0,
        train_value=before.share,
        test_value=after.share,
        message=f"infinite values {before.hits:,} -> {after.hits:,}",
        advice="Look for a division by zero or an overflow upstream: most models refuse infinities.",
    )
