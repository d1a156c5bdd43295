"""How well a row's features tell which side it is from."""

import numpy as np

from airflow_drift.stats.dependence import midranks
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.estimate import Estimate, normal_interval
from airflow_drift.stats.joint.encoding import Inputs
from airflow_drift.stats.joint.rows import Flags, Rows


def separation(rows: Rows) -> tuple[Estimate, Floats]:
    """The ROC AUC of a ridge classifier on held-out rows, and each column's share of its margin."""
    is_test = rows.is_test
    encoder = Inputs(rows, np.ones(len(is_test), dtype=bool), _place_spread_and_gaps)
    ranks, margins = np.zeros(len(is_test)), np.zeros(len(rows.values))
    # Not by `fold`: that train's periods differ from one another is not what is asked.
    for is_learnt in (rows.half, ~rows.half) if 0 < rows.half.mean() < 1 else ():
        inputs, owners = encoder.predicting(is_test[None].astype(float), is_learnt, rows.fold)
        learnt, scored = inputs[:, is_learnt], inputs[:, ~is_learnt]
        learnt -= learnt.mean(axis=1, keepdims=True)
        covariance = learnt @ learnt.T / learnt.shape[1]
        ridge = np.diag(covariance.diagonal() * (0.05 + len(learnt) / learnt.shape[1]) + 1e-4)
        weights = np.linalg.solve(covariance + ridge, _gap(learnt, is_test[is_learnt]))
        ranks[~is_learnt] = (midranks((weights @ scored).round(9)) - 0.5) / scored.shape[1]
        margins += np.bincount(owners, weights * _gap(scored, is_test[~is_learnt]))
    auc = float(np.clip(0.5 + _gap(ranks[None], is_test)[0], 0, 1))
    low, high = normal_interval(auc, (1 / is_test.sum() + 1 / (~is_test).sum()) / 12)
    margins = np.maximum(margins, 0)
    return Estimate(auc, (max(low, 0), min(high, 1))), margins / (margins.sum() or 1)


def _place_spread_and_gaps(ranks: Floats) -> list[Floats]:
    place, is_missing = np.nan_to_num(ranks), np.isnan(ranks)
    return [place, place**2, is_missing.astype(float)] if is_missing.any() else [place, place**2]


def _gap(columns: Floats, is_test: Flags) -> Floats:
    """Test's means less train's."""
    return np.asarray(columns @ np.where(is_test, 1 / max(is_test.sum(), 1), -1 / max((~is_test).sum(), 1)))
