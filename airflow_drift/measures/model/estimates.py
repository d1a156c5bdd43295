"""What an estimate without labels rests on."""

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import predictions_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.model.evaluation import Evaluation
from airflow_drift.measures.recording import measured
from airflow_drift.stats.ordered import count_at_most
from airflow_drift.stats.rates import Rate, rate_change


@predictions_measure(warn=0.05, largest=1, rank=5)
def unseen_scores(model: Evaluation) -> Finding | None:
    """The share of test scores outside the range of train's, where an estimate has no labels to go by."""
    if not model.columns.estimate or len(model.whole) < 2:
        return None
    known = [each.bins for each in model.whole["train"].scores or () if each]
    test = model.unlabelled(())[()].bins
    ends = np.nextafter(min(bins.low[0] for bins in known), -np.inf), max(bins.high[-1] for bins in known)
    outside = Rate(round(test.total - float(np.diff(count_at_most(test, ends))[0])), test.total)
    return measured(
        "unseen_scores",
        rate_change(Rate(2, model.whole["train"].rows + 1), outside),  # Of n + 1 scores, 2 are the extremes.
        value=outside.share,
        size=outside.share,
        ci_low=None,
        ci_high=None,
        test_value=outside.share,
        n_test=test.total,
        message=f"{formatting.percent(outside.share)} of the scores are outside the range of train's",
        advice="The estimates are guesses there. Check that one model scored both sides."
        if outside.hits
        else None,
    )
