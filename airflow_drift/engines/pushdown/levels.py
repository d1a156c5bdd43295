"""The most frequent values of columns, and what the rest add up to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from airflow_drift.engines.pushdown.groups import Groups
from airflow_drift.engines.pushdown.side import as_double, in_chunks
from airflow_drift.engines.stream.cells import INT64_PATTERN
from airflow_drift.profiles.requests import Field
from airflow_drift.profiles.tables import BLANK_PATTERN, NUMBER_PATTERN
from airflow_drift.stats.distributions import Levels


@dataclass(frozen=True)
class Tally:
    """A column's levels in one group, and how many of its rows are blank or spell a number or an integer."""

    levels: Levels
    blank: int = 0
    numbers: int = 0
    integers: int = 0


NO_VALUES = Tally(Levels({}, 0, 0))


def tally(groups: Groups, names: Sequence[Field]) -> dict[tuple[int, Field], Tally]:
    """By `g` and column. A column with no value in a group is left out."""
    tallies, most = {}, groups.resolution.levels
    for chunk in in_chunks(names):
        ranked: dict[tuple[int, int], list[tuple[int, str, int]]] = defaultdict(list)
        totals = {}
        for g, k, place, label, rows, *sums in groups.source.fetch_rows(_query(groups, chunk)):
            if label is None:
                totals[g, k] = rows, *sums
            else:
                ranked[g, k].append((place, label, rows))
        for (g, k), (rows, distinct, singletons, *spelling) in totals.items():
            top = sorted(ranked[g, k])
            named = {str(groups.source.level_of(chunk[k], label)): n for _, label, n in top[:most]}
            ceiling = sum(n for _, _, n in top[most:])
            tallies[g, chunk[k]] = Tally(
                Levels(named, distinct, singletons, rows - sum(named.values()), ceiling), *spelling
            )
    return tallies


def _query(groups: Groups, names: Sequence[Field]) -> str:
    """Each column's top levels, and a row of totals whose label is NULL."""
    source = groups.source
    sizes = [  # ties between numbers go to the lower number, not the lower spelling
        as_double("0") if source.column(name).type == "text" else source.number(name).double for name in names
    ]
    cells = groups.cells(label=[source.label(name) for name in names], size=sizes)
    spelling = [
        f"CASE WHEN {source.sql.matches('label', pattern)} THEN n ELSE 0 END"
        for pattern in (BLANK_PATTERN, NUMBER_PATTERN, INT64_PATTERN)
    ]
    terms = ["n", "1", "CASE WHEN n = 1 THEN 1 ELSE 0 END", *spelling]
    sums = [f"sum{i}" for i in range(len(terms))]
    return f"""SELECT g, k, place, label, {", ".join(sums)}
FROM (SELECT *, row_number() OVER (PARTITION BY g, k, label IS NULL ORDER BY sum0 DESC, size, label) AS place
FROM (SELECT g, k, label, min(size) AS size,
  {", ".join(f"CAST(sum({term}) AS bigint) AS {name}" for term, name in zip(terms, sums, strict=True))}
FROM (SELECT g, k, label, min(size) AS size, count(*) AS n
FROM ({cells}) cells
WHERE label IS NOT NULL GROUP BY g, k, label) counted
GROUP BY GROUPING SETS ((g, k, label), (g, k))) totalled) ranked
WHERE place <= {groups.resolution.levels + 1}"""
