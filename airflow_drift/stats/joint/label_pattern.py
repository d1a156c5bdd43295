"""How the features go with the label, as sums that can be stored, added up and held against later rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import log, sqrt

import numpy as np

from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.joint.links import Link
from airflow_drift.stats.joint.rows import Indexes, keys_of

_LEAST_SKILL = 0.1
_LEAST_ERRORS = 5
"""Standard errors that a link needs. It is high as the same rows both choose the terms and test them."""
_CLEARING_ERRORS = 2


@dataclass(frozen=True, eq=False)
class LabelPattern:
    """A term is a number that a feature gives each row, such as its rank, or 1 for a certain level."""

    target: str
    classes: list[str]
    terms: list[tuple[str, str]]
    """The feature, and which of its terms."""
    rows: Floats
    """Of each class."""
    blur: Floats
    """The variance that rounding has added to each class's sums."""
    sums: Floats
    """Classes by terms."""
    squares: Floats
    """Each term's sum of squares about its mean."""
    noise: Floats
    """The variance of each term's sum over all classes."""

    def contrast(self, classes: Sequence[str], terms: Sequence[tuple[str, str]]) -> Floats:
        """For each term: the gap between two classes' means, that gap's variance, and the term's own."""
        pair, place = list(map(self.classes.index, classes)), {term: at for at, term in enumerate(self.terms)}
        (first, second), total = self.sums[pair] / self.rows[pair, None], self.rows.sum()
        noise = self.noise / total * sum(1 / self.rows[pair]) + sum(self.blur[pair] / self.rows[pair] ** 2)
        found = np.array([first - second, noise, self.squares / total])
        return found[:, [place[term] for term in terms]]


def pooled(parts: Sequence[LabelPattern]) -> LabelPattern:
    """Add up the patterns that have the first one's target.

    Each is centred first, so that a trend from one run to the next does not pass for a link to the label.
    """
    parts = [part for part in parts if part.target == parts[0].target]
    classes = list(dict.fromkeys(name for part in parts for name in part.classes))
    terms = {term: at for at, term in enumerate(dict.fromkeys(term for part in parts for term in part.terms))}
    (rows, blur), sums = np.zeros((2, len(classes))), np.zeros((len(classes), len(terms)))
    spreads = np.zeros((2, len(terms)))
    for part in parts:
        down, across = list(map(classes.index, part.classes)), [terms[term] for term in part.terms]
        rows[down] += part.rows
        blur[down] += part.blur
        sums[np.ix_(down, across)] += part.sums - np.outer(part.rows / part.rows.sum(), part.sums.sum(axis=0))
        spreads[:, across] += [part.squares, part.noise]
    return LabelPattern(parts[0].target, classes, list(terms), rows, blur, sums, *spreads)


@dataclass(frozen=True, eq=False)
class LabelledRows:
    target: str
    classes: list[str]
    terms: list[tuple[str, str]]
    values: Floats
    """Terms by rows."""
    labels: Indexes
    """Each row's place in `classes`."""
    cluster: Indexes

    @cached_property
    def pattern(self) -> LabelPattern:
        cells = np.unique(self.cluster * len(self.classes) + self.labels, return_inverse=True)[1]
        sums = np.array([np.bincount(self.labels, each) for each in self.values], float).T
        squares = self.values.var(axis=1) * len(cells)
        noise = np.array([np.sum(np.bincount(cells, each - each.mean()) ** 2) for each in self.values])
        rows = np.bincount(self.labels).astype(float)
        return LabelPattern(
            self.target, self.classes, self.terms, rows, 0 * rows, sums, squares, noise.clip(squares)
        )

    def blurred(self, step: int) -> LabelPattern:
        """In whole steps of so many rows, or a sum could tell that a class has one row of some level."""
        # Up or down at random, so that a window's errors cancel. Only the rows themselves give the seed.
        exact, rng = self.pattern, np.random.default_rng(keys_of(self.values.round(6)).sum())
        sums = np.floor(exact.sums / step + rng.random(exact.sums.shape)) * step
        squares, noise = (np.ceil(each / step) * step for each in (exact.squares, exact.noise))
        return replace(exact, blur=exact.blur + step**2 / 6, sums=sums, squares=squares, noise=noise)

    def links_to(self, stored: LabelPattern, features: Sequence[str]) -> list[Link]:
        """For each two classes that `stored` tells apart. Unlike one against the rest, no rate moves that."""
        shared = {term for term in stored.terms if term[0] in features}
        places = [at for at, term in enumerate(self.terms) if term in shared]
        pairs = combinations([name for name in self.classes if name in stored.classes], 2)
        return [link for pair in pairs if places and (link := self._link(stored, pair, places))]

    def _link(self, stored: LabelPattern, pair: Sequence[str], places: list[int]) -> Link | None:
        terms = [self.terms[at] for at in places]
        before, noise, spread = stored.contrast(pair, terms) + 1e-12
        after, _, spread_after = self.pattern.contrast(pair, terms)
        # A level that has become rare can tell less, through no fault of the labels.
        fading = np.minimum(spread_after / spread, 1)
        expected = fading * (before - noise / before)
        first, second = (self.labels == self.classes.index(name) for name in pair)
        values, cluster = self.values[np.ix_(places, first | second)], self.cluster[first | second]
        shares = (first / first.sum() - second / second.sum())[first | second]

        def weights_beyond(errors: float) -> Floats:
            return np.asarray(before * fading * np.maximum(1 - errors**2 * noise / before**2, 0) / spread)

        def link(weights: Floats) -> Link:
            weights = weights / (np.abs(weights).sum() or 1)
            scores = weights @ values
            errors = np.bincount(cluster, (scores - scores.mean()) * shares)
            variance = max(float(errors @ errors), scores.var() * (shares @ shares))
            # Terms that go together add to the noise. No covariances are stored, so today's stand in.
            overlap = max(scores.var() / (weights**2 @ spread_after or 1), 1)
            stored_variance = overlap * (weights * fading) ** 2 @ noise
            return Link(weights @ expected, weights @ after, stored_variance, variance, np.empty(0))

        # A term counts as far as it stands out from the most that chance gives among so many.
        weights = weights_beyond(sqrt(2 * log(len(terms) * len(stored.classes))))
        if not (whole := link(weights)).is_at_least(_LEAST_SKILL, _LEAST_ERRORS):
            return None
        # Bad labels lose every feature. If all but one still follow them, that one is at fault.
        owners = np.unique([feature for feature, _ in terms], return_inverse=True)[1]
        rest = link(
            weights_beyond(1) * (owners != np.bincount(owners, weights * (expected - after)).argmax())
        )
        is_cleared = rest.test > _CLEARING_ERRORS * sqrt(rest.test_variance) and rest.lost < whole.lost
        return rest if is_cleared else whole
