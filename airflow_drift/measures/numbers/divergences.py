"""Distances that other tools report. They are stored, and gate only if the policy gives them limits."""

from airflow_drift.core.descriptions import column_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.stats import categories, shape
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.estimate import Estimate


@column_measure(kinds=["numeric", "categorical"], role="informs")
def psi(column: ColumnPair) -> Finding:
    """The population stability index, over train's deciles or over levels."""
    train, test, is_exact = column.shared(_cells)
    return _stored("psi", categories.population_stability(train, test), is_exact)


@column_measure(kinds=["numeric", "categorical"], largest=1, role="informs")
def jensen_shannon(column: ColumnPair) -> Finding:
    """The Jensen-Shannon distance in bits, over train's deciles or over levels."""
    train, test, is_exact = column.shared(_cells)
    return _stored("jensen_shannon", categories.jensen_shannon(train, test), is_exact)


@column_measure(kinds=["categorical"], largest=1, role="informs")
def cramers_v(column: ColumnPair) -> Finding:
    """Cramér's V over sides by levels."""
    return _stored("cramers_v", categories.cramers_v(column.contingency), column.contingency.is_exact)


def _cells(column: ColumnPair) -> tuple[Floats, Floats, bool]:
    if column.kind.compared_as == "categorical":
        return column.contingency.train, column.contingency.test, column.contingency.is_exact
    train, test = (side.bins for side in column.numbers)
    return *shape.counts_by_decile(train, test), train.is_exact and test.is_exact


def _stored(measure: str, value: float, is_exact: bool) -> Finding:
    """No useful bound is known for these once cells are approximate, so none is claimed."""
    if is_exact:
        return measured(measure, Estimate(value))
    return measured(measure, Estimate(value), error_bound=None, reason="approximate")
