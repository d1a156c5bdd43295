"""How well the other columns predict each one, by ridge regression on ranks and encoded levels."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise, starmap

import numpy as np

from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.joint.encoding import level_means, number_levels, ranks_within
from airflow_drift.stats.joint.links import Link, link_of
from airflow_drift.stats.joint.rows import Flags, Rows, keys_of

_FEW_LEVELS = 8
_LEAST_VARIANCE = 0.01
"""The variance of a flag that is set on one row in a hundred. A rarer one has too few rows to go by."""


@dataclass(frozen=True, eq=False)
class _Fold:
    scored: Floats
    """The encoded columns of the rows that it scores."""
    spans: dict[int, slice]
    """Where each column lies among the encoded ones."""
    scales: Floats
    """They give each column's own block a variance of 1 in every direction."""
    precision: Floats
    """The inverse of the scaled covariance matrix. Each column's regression on the rest is read off it."""

    def predict(self, columns: list[int], without: Collection[int]) -> Floats:
        """For each column: the blend of its encodings that the others predict best, and the prediction."""
        precision = self.precision
        if out := [index for column in without for index in range(len(precision))[self.spans[column]]]:
            precision = precision - precision[:, out] @ np.linalg.solve(
                precision[np.ix_(out, out)], precision[out]
            )
        blends, weights = both = np.zeros((2, len(columns), len(precision)))
        for row, span in enumerate(map(self.spans.__getitem__, columns)):
            blends[row, span] = blend = np.linalg.eigh(precision[span, span])[1][:, -1]
            weights[row] = -blend @ precision[span]
            weights[row, span] = 0
        weights /= np.linalg.norm(weights, axis=1, keepdims=True) + 1e-12  # so that the folds count alike
        return np.asarray((both @ self.scales).astype(self.scored.dtype) @ self.scored)


class Relations:
    """Each part is ranked by itself, so a column that only moves, or changes its unit, keeps its links."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._levels = {
            int(column): number_levels(rows.values[column], ~rows.is_test)
            for column in np.flatnonzero(rows.is_levels)
        }
        amounts = np.flatnonzero(~rows.is_levels)
        self.ranks = dict(zip(amounts.tolist(), ranks_within(rows.values[amounts], rows.parts), strict=True))
        blocks = {column: self._centred(self._encoded(column)) for column in range(len(rows.values))}
        blocks = {column: block for column, block in blocks.items() if self._still_varies(block)}
        plain = {column: self._whitened(block) for column, block in blocks.items()}
        plain = {column: block for column, block in plain.items() if len(block)}
        self.columns = list(plain) if len(plain) > 1 else []
        """Those that vary on both sides."""
        self._folds = [self._learn(plain, *fold) for fold in rows.folds] if self.columns else []
        self._places_by_fold = np.argsort(np.argsort(~rows.fold, kind="stable"))

    def links(self, columns: Iterable[int], without: Collection[int] = ()) -> dict[int, Link]:
        """Each column's correlation with what the others predict for it."""
        if not (wanted := list(columns)):
            return {}
        return {
            column: link_of(truth * guess, (truth**2 + guess**2) / 2, self.rows)
            for column, truth, guess in zip(wanted, *self.predict(wanted, without), strict=True)
        }

    def predict(self, columns: list[int], without: Collection[int] = ()) -> Floats:
        """Truths and predictions, by column and row, standardised in each part."""
        by_fold = np.concatenate([fold.predict(columns, without) for fold in self._folds], axis=2)
        both = by_fold.take(self._places_by_fold, axis=2).astype(float)
        for part in (both[:, :, part] for part in self.rows.parts):
            part -= part.mean(axis=2, keepdims=True)
            part /= np.sqrt(np.einsum("ijk,ijk->ij", part, part)[:, :, None] / part.shape[2]) + 1e-4
        return np.asarray(both)

    def _encoded(self, column: int) -> Floats:
        if column in self.ranks:  # The square finds relations that bend.
            return np.array([ranks := self.ranks[column], ranks**2])
        levels = self._levels[column]
        if levels.max() <= _FEW_LEVELS:
            return np.asarray(levels == np.arange(1, levels.max() + 1)[:, None], dtype=float)
        # Too many for a flag each: a few arbitrary signs tell most of them apart.
        keys = keys_of(np.arange(levels.max() + 1.0)[None])
        signs = (keys >> np.arange(20, 24, dtype=np.uint64)[:, None]) % 2 - 0.5
        return np.asarray(signs[:, levels] * (levels > 0))

    def _centred(self, block: Floats) -> Floats:
        """In place, on each part's own mean."""
        sizes = np.diff(self.rows.edges)
        block -= (self.rows.sums_by_part(block) / sizes).repeat(sizes, axis=1)
        return block

    def _still_varies(self, block: Floats) -> bool:
        """A column that is stuck, emptied or full of new levels has a fault of its own, and no links."""
        train, test = (block[:, side] for side in self.rows.sides)
        return bool(
            np.vecdot(test, test).sum() / test.shape[1] > np.vecdot(train, train).sum() / train.shape[1] / 2
        )

    def _whitened(self, block: Floats) -> Floats:
        """Uncorrelated directions of variance 1 in train, the widest last. Those that hardly vary go."""
        known = block[:, self.rows.sides[0]]
        values, vectors = np.linalg.eigh(known @ known.T / known.shape[1])
        kept = values >= _LEAST_VARIANCE
        return np.asarray((vectors[:, kept] / np.sqrt(values[kept])).T @ block, dtype=np.float32)

    def _learn(self, plain: dict[int, Floats], is_learnt: Flags, is_scored: Flags) -> _Fold:
        blocks, learnt_rows = dict(plain), np.flatnonzero(is_learnt)
        if many := [
            each for each in plain if each in self._levels and self._levels[each].max() > _FEW_LEVELS
        ]:
            leading = np.column_stack([block[-1].take(learnt_rows) for block in plain.values()])
            for column in many:
                others = np.delete(leading, list(plain).index(column), axis=1)
                means = level_means(self._levels[column], others, is_learnt, self.rows.half, 4)
                blocks[column] = self._whitened(np.vstack([plain[column], self._centred(means)]))
        encoded = np.vstack(list(blocks.values()))
        learnt, spans = encoded.take(learnt_rows, axis=1), _spans(blocks)
        covariance = (learnt @ learnt.T).astype(float) / learnt.shape[1]
        scales = np.zeros(covariance.shape)
        # Rescale each column, or the blend that varies least in this fold would seem best predicted.
        for span in spans.values():
            values, vectors = np.linalg.eigh(covariance[span, span])
            scales[span, span] = vectors / np.sqrt(np.maximum(values, 0.05)) @ vectors.T
        covariance = scales @ covariance @ scales
        for span in spans.values():
            covariance[span, span] = np.eye(span.stop - span.start)
        ridge = 0.05 + 2 * len(learnt) / learnt.shape[1]
        precision = np.linalg.inv(covariance + ridge * np.eye(len(learnt)))
        return _Fold(encoded.take(np.flatnonzero(is_scored), axis=1), spans, scales, precision)


def _spans(blocks: dict[int, Floats]) -> dict[int, slice]:
    edges = accumulate(map(len, blocks.values()), initial=0)
    return dict(zip(blocks, starmap(slice, pairwise(edges)), strict=True))
