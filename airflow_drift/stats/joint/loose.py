"""Finds columns whose values no longer fit their rows, as after a bad join, and spares their partners."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from airflow_drift.stats.joint.links import Link
from airflow_drift.stats.joint.relations import Relations
from airflow_drift.stats.joint.rows import Rows

LEAST_LINK = 0.25
"""A column that the others predict more weakly than this has little to come loose from."""
_SURE = 3
_MOST_CULPRITS = 10
_MOST_RIVALS = 5
_MOST_SWAPS = 4


@dataclass(frozen=True)
class Attachment:
    column: int
    link: Link
    """To the others, but for the culprits that were found before it."""
    or_else: int | None = None
    """Its only partner, which may as well be the one that came loose."""
    swapped_with: int | None = None


def attachments(rows: Rows, may_be_swapped: Callable[[int, int], bool]) -> Iterator[Attachment]:
    """One for each column that the others predict, or for each such pair.

    The culprit is the column without which the others have lost the least. It is then set aside, and the
    rest are looked at again.
    """
    relations = Relations(rows)
    links, gone = relations.links(relations.columns), set[int]()
    swaps = _Swaps(relations, may_be_swapped)
    for _ in range(_MOST_CULPRITS):
        if not (suspects := [column for column, link in links.items() if _is_weakened(link)]):
            break
        rivals = sorted(suspects, key=lambda column: -links[column].drop)[:_MOST_RIVALS]
        after = {
            rival: relations.links([each for each in suspects if each != rival], {*gone, rival})
            for rival in rivals
        }
        culprit = min(rivals, key=lambda rival: sum(max(each.z, 0) ** 2 for each in after[rival].values()))
        duplicated = [each for each in rivals if each != culprit and after[each][culprit].z < _SURE]
        duplicated = [each for each in duplicated if after[culprit][each].z < _SURE][:1]
        found = {each: swaps.partner_of(each, gone) for each in (culprit, *duplicated)}
        if len(pairs := [(each, other) for each, other in found.items() if other is not None]) == 1:
            for one, other in (pairs[0], pairs[0][::-1]):
                yield Attachment(one, links[pairs[0][0]], swapped_with=other)
            gone |= set(pairs[0])
        else:
            yield Attachment(culprit, links[culprit], or_else=next(iter(duplicated), None))
            gone |= {culprit, *duplicated}
        links = {column: link for column, link in links.items() if column not in gone}
        links |= relations.links([column for column in links if _is_real(links[column])], gone)
    for column, link in links.items():
        if _is_real(link) and not _is_weakened(link):
            yield Attachment(column, link)


def _is_real(link: Link) -> bool:
    """Among many columns of few rows, one will follow the others by chance, and then fail to in test."""
    return link.is_at_least(LEAST_LINK, errors=6)


def _is_weakened(link: Link) -> bool:
    return _is_real(link) and link.lost >= 0.25 and link.z >= _SURE


class _Swaps:
    """Two columns were swapped if swapping them back mends both. Each try learns everything anew."""

    def __init__(self, relations: Relations, may_be_swapped: Callable[[int, int], bool]) -> None:
        self._relations, self._may_be_swapped, self._tries = relations, may_be_swapped, _MOST_SWAPS

    def partner_of(self, column: int, gone: set[int]) -> int | None:
        for other in self._candidates(column, gone)[: min(2, self._tries)]:
            self._tries -= 1
            mended = Relations(self._relations.rows.with_swapped(column, other))
            if {column, other} <= set(mended.columns):
                links = mended.links([column, other], gone & set(mended.columns))
                if links[column].lost < 0.2 and not _is_weakened(links[other]):
                    return other
        return None

    def _candidates(self, column: int, gone: set[int]) -> list[int]:
        """Amounts must follow in test what was predicted for this column, more closely than in train."""
        relations, is_test = self._relations, self._relations.rows.is_test
        others = [each for each in relations.columns if each != column and each not in gone]
        if column in relations.ranks:
            guess = relations.predict([column], gone)[1, 0]
            gains = {
                each: abs(np.mean((ranks * guess)[is_test])) - abs(np.mean((ranks * guess)[~is_test]))
                for each in others
                if (ranks := relations.ranks.get(each)) is not None
            }
            others = sorted((each for each in gains if gains[each] > 0.05), key=lambda each: -gains[each])
        return [each for each in others if self._may_be_swapped(column, each)]
