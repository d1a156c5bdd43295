"""A small model of the target, from randomised trees."""

from dataclasses import dataclass

import numpy as np

from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.joint.encoding import Inputs, ranks_among, ranks_within
from airflow_drift.stats.joint.links import Link, link_of
from airflow_drift.stats.joint.rows import Flags, Indexes, Rows, evenly

FEWEST_OF_A_CLASS = 20
_MOST_CLASSES = 20
_LEARNT_ROWS = 3000
_TREES = 20


@dataclass(frozen=True, eq=False)
class SmallModel:
    """Every row is scored by trees that never saw it."""

    rows: Rows
    classes: Floats
    """The most frequent ones. Of a numeric target just 0, if that is common."""
    truths: Floats
    """For each class, 1 in its rows; and then the ranks of a numeric target."""
    scores: Floats
    importances: Floats
    """Each feature's share."""

    def skills(self) -> list[Link]:
        """The Gini index of each of `truths`: 0 by chance and 1 at best. For a class it is 2 AUC - 1."""
        truths, scores = (ranks_within(each, self.rows.parts) for each in (self.truths, self.scores))
        return [
            link_of(truth * score, truth**2, self.rows) for truth, score in zip(truths, scores, strict=True)
        ]


def fit_small_model(rows: Rows, has_classes: bool) -> SmallModel | None:
    """The target is the last column, and has no missing value. None if train has too little to learn from."""
    target, is_train = rows.values[-1], ~rows.is_test
    values, counts = np.unique(target[is_train], return_counts=True)
    if counts.sum() - counts.max(initial=0) < FEWEST_OF_A_CLASS or not all(
        each.any() for each, _ in rows.folds
    ):
        return None
    frequent = (
        np.argsort(-counts, kind="stable")[:_MOST_CLASSES] if has_classes else np.flatnonzero(values == 0)
    )
    classes = values[frequent[counts[frequent] >= FEWEST_OF_A_CLASS]]
    truths = (target == classes[:, None]).astype(float)
    strata = np.arange(1, len(classes) + 1) @ truths
    if not has_classes:
        truths = np.vstack([truths, ranks_among(target, is_train)])
    if not len(truths):
        return None
    features = rows.only(list(range(len(rows.values) - 1)))
    encoder = Inputs(features, is_train, lambda ranks: [np.nan_to_num(ranks, nan=-1.5)])
    scores, importances = np.zeros(truths.shape), np.zeros(len(features.values))
    for is_learnt, is_scored in rows.folds:
        inputs, owners = encoder.predicting(truths, is_learnt, rows.half)
        chosen, weights = _balanced(strata, is_learnt)
        scores[:, is_scored], used = _grow_trees(
            inputs.T[chosen], truths.T[chosen], weights, inputs.T[is_scored]
        )
        importances += np.bincount(owners, used)
    return SmallModel(rows, classes, truths, scores, importances / (importances.sum() or 1))


def _balanced(strata: Floats, is_learnt: Flags) -> tuple[Indexes, Floats]:
    """A sample that keeps more of the rare classes, with weights that restore the true shares."""
    members = [np.flatnonzero(is_learnt & (strata == each)) for each in np.unique(strata[is_learnt])]
    chosen = [evenly(each, _LEARNT_ROWS // len(members)) for each in members]
    weights = [np.full(len(few), len(every) / len(few)) for few, every in zip(chosen, members, strict=True)]
    return np.concatenate(chosen), np.concatenate(weights)


def _grow_trees(inputs: Floats, truths: Floats, weights: Floats, scored: Floats) -> tuple[Floats, Floats]:
    from sklearn.ensemble import (
        ExtraTreesRegressor,
    )  # takes a second, which a check without a target is spared

    forest = ExtraTreesRegressor(
        _TREES, max_features=min(inputs.shape[1], 40), max_leaf_nodes=48, min_samples_leaf=8, random_state=0
    )
    forest.fit(inputs, truths[:, 0] if truths.shape[1] == 1 else truths, sample_weight=weights)
    return forest.predict(scored).reshape(len(scored), -1).T, forest.feature_importances_
