"""One number for how far apart the two tables are."""

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Display, table_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.joint.sampled import joint_of, note_on, sizes_of
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import TablePair
from airflow_drift.stats.joint.separation import separation

_ROWS = 3000


@table_measure(largest=1, unchanged=0.5, display=Display(limit_text="AUC {size}"), role="informs")
def separability(tables: TablePair) -> Finding | None:
    """How well a row's features tell test from train, as a ROC AUC: 0.5 is not at all."""
    if not (joint := tables.shared(joint_of)):
        return None
    features = [index for index, name in enumerate(joint.names) if name != tables.policy.target]
    rows = joint.thinned.thinned(_ROWS).only(features)
    auc, shares = separation(rows)
    assert auc.interval
    message = f"the features tell test from train with an AUC of {auc.value:.2f}{note_on(rows, tables)}"
    if auc.interval[0] > 0.52:
        leading = [index for index in np.argsort(-shares, kind="stable")[:5] if shares[index] >= 0.05]
        named = [f"{joint.names[index]} ({formatting.percent(round(shares[index], 2))})" for index in leading]
        message += f", mostly by {formatting.listing(named)}" if named else ", by many of them alike"
    return measured("separability", auc, message=message, **sizes_of(rows))
