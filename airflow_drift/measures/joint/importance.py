"""How much the model leans on each feature, which sets the order in which findings are told."""

from collections.abc import Iterator

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import table_measure
from airflow_drift.core.findings import IMPORTANCE, Finding
from airflow_drift.measures.joint.labels import learnt_importance
from airflow_drift.measures.subjects import TablePair


@table_measure(name=IMPORTANCE, limited_in=None)
def importance(tables: TablePair) -> Iterator[Finding]:
    """A feature's share of what the model leans on: by the policy, or else by a small model of the target."""
    weights = tables.policy.importance or learnt_importance(tables)
    source = "by the policy" if tables.policy.importance else "by a small model"
    total = sum(weights.values()) or 1
    for name in sorted(weights.keys() & tables.columns.keys()):
        share = weights[name] / total
        message = f"{formatting.percent(round(share, 3))} of all importance, {source}"
        yield Finding(measure=IMPORTANCE, feature=name, value=share, message=message)
