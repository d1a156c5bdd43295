"""How well the other columns predict each one, by ridge regression on ranks and encoded levels."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.joint.encoding import level_means, number_levels, ranks_within
from airflow_drift.stats.joint.links import Link, link_of
from airflow_drift.stats.joint.rows import Flags, Indexes, Rows, keys_of

_FEW_LEVELS = 8
_LEAST_VARIANCE = 0.01
"""That of a flag on one row in a hundred. Less rests on too few rows."""


@dataclass(frozen=True, eq=False)
class _Fold:
    is_scored: Flags
    scored: Floats
    """The encoded columns of those rows."""
    spans: dict[int, Indexes]
    """Where each column lies among the encoded ones."""
    precision: Floats
    """The inverse of their covariance holds every one's regression on all the rest."""

    def predict(self, columns: list[int], without: Collection[int]) -> tuple[Floats, Floats]:
        """The aspect of each column that the others predict best, and their prediction of it."""
        precision = self.precision
        if out := [index for column in without for index in self.spans[column]]:
            precision = precision - precision[:, out] @ np.linalg.solve(
                precision[np.ix_(out, out)], precision[out]
            )
        truths = np.zeros((len(columns), self.scored.shape[1]))
        weights = np.zeros((len(columns), len(precision)), dtype=self.scored.dtype)
        for row, span in enumerate(map(self.spans.__getitem__, columns)):
            aspect = np.linalg.eigh(precision[np.ix_(span, span)])[1][:, -1]
            truths[row] = aspect @ self.scored[span]
            weights[row] = -aspect @ precision[span]
            weights[row, span] = 0
        weights /= np.linalg.norm(weights, axis=1, keepdims=True) + 1e-12  # so that the folds count alike
        return truths, weights @ self.scored


class Relations:
    """Each part is ranked by itself, so a column that only moves, or changes its unit, keeps its links."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self._parts = rows, rows.parts
        _, self._starts, self._sizes = np.unique(rows.part, return_index=True, return_counts=True)
        self._levels = {
            int(column): number_levels(rows.values[column], ~rows.is_test)
            for column in np.flatnonzero(rows.is_levels)
        }
        amounts = np.flatnonzero(~rows.is_levels)
        self.ranks = dict(zip(amounts.tolist(), ranks_within(rows.values[amounts], self._parts), strict=True))
        blocks = {column: self._centred(self._encoded(column)) for column in range(len(rows.values))}
        blocks = {column: block for column, block in blocks.items() if self._still_varies(block)}
        plain = {column: _whitened(block, ~rows.is_test) for column, block in blocks.items()}
        plain = {column: block for column, block in plain.items() if len(block)}
        self.columns = list(plain) if len(plain) > 1 else []
        """Those that vary on both sides."""
        self._folds = [self._learn(plain, *fold) for fold in rows.folds] if self.columns else []

    def links(self, columns: Iterable[int], without: Collection[int] = ()) -> dict[int, Link]:
        """Each column's correlation with what the others predict for it."""
        wanted = list(columns)
        return {
            column: link_of(truth * guess, (truth**2 + guess**2) / 2, self.rows)
            for column, truth, guess in zip(wanted, *self.predict(wanted, without), strict=True)
        }

    def predict(self, columns: list[int], without: Collection[int] = ()) -> Floats:
        """Truths and predictions, by column and row, standardised in each part."""
        both = np.zeros((2, len(columns), len(self.rows.part)))
        for fold in self._folds:
            both[:, :, fold.is_scored] = fold.predict(columns, without)
        for part in self._parts:
            if part.stop > part.start:
                both[:, :, part] -= both[:, :, part].mean(axis=2, keepdims=True)
                both[:, :, part] /= np.sqrt((both[:, :, part] ** 2).mean(axis=2, keepdims=True)) + 1e-4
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
        block -= (np.add.reduceat(block, self._starts, axis=1) / self._sizes).repeat(self._sizes, axis=1)
        return block

    def _still_varies(self, block: Floats) -> bool:
        """A column that is stuck, emptied or full of new levels has a fault of its own, and no links."""
        squares, first = (block**2).sum(axis=0), self._parts[-1].start
        return bool(squares[first:].mean() > squares[:first].mean() / 2)

    def _learn(self, plain: dict[int, Floats], is_learnt: Flags, is_scored: Flags) -> _Fold:
        blocks = dict(plain)
        if many := [
            each for each in plain if each in self._levels and self._levels[each].max() > _FEW_LEVELS
        ]:
            leading = np.column_stack([block[-1, is_learnt] for block in plain.values()])
            for column in many:
                others = np.delete(leading, list(plain).index(column), axis=1)
                means = level_means(self._levels[column], others, is_learnt, self.rows.half, 4)
                blocks[column] = _whitened(
                    np.vstack([plain[column], self._centred(means)]), ~self.rows.is_test
                )
        encoded = np.vstack(list(blocks.values()))
        learnt, spans = encoded[:, is_learnt], _spans(blocks)
        covariance = (learnt @ learnt.T).astype(float) / learnt.shape[1]
        scales = np.zeros(covariance.shape)
        for span in spans.values():  # Or the aspect that varies least in this fold would seem best predicted.
            values, vectors = np.linalg.eigh(covariance[np.ix_(span, span)])
            scales[np.ix_(span, span)] = vectors / np.sqrt(np.maximum(values, 0.05)) @ vectors.T
        covariance = scales @ covariance @ scales
        for span in spans.values():
            covariance[np.ix_(span, span)] = np.eye(len(span))
        ridge = 0.05 + 2 * len(learnt) / learnt.shape[1]
        scored = encoded[:, is_scored]
        for span in spans.values():
            scored[span] = scales[np.ix_(span, span)] @ scored[span]
        return _Fold(is_scored, scored, spans, np.linalg.inv(covariance + ridge * np.eye(len(learnt))))


def _spans(blocks: dict[int, Floats]) -> dict[int, Indexes]:
    ends = np.cumsum([len(block) for block in blocks.values()])
    return {
        column: np.arange(end - len(blocks[column]), end) for column, end in zip(blocks, ends, strict=True)
    }


def _whitened(block: Floats, among: Flags) -> Floats:
    """Uncorrelated directions of variance 1 among these rows, the widest last. Those that hardly vary go."""
    known = block[:, among]
    values, vectors = np.linalg.eigh(known @ known.T / known.shape[1])
    kept = values >= _LEAST_VARIANCE
    return np.asarray((vectors[:, kept] / np.sqrt(values[kept])).T @ block, dtype=np.float32)
