"""The sample of whole rows, for pairwise measures."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from airflow_drift.engines.contract import SAMPLE_ROWS
from airflow_drift.engines.pushdown.groups import Groups
from airflow_drift.engines.pushdown.side import SqlSide, as_double
from airflow_drift.engines.stream.rows import float_codes
from airflow_drift.profiles.requests import Field, SampleOf
from airflow_drift.profiles.tables import (
    Profiled,
)
from airflow_drift.sources.backends.dialect import Cell
from airflow_drift.stats.distributions import Floats

_BUCKETS = 2**19
_STEPS = "floor(upto * wanted / total) - floor((upto - n) * wanted / total)"
"""How many of the sample's even steps fall among `n` rows that end at `upto`."""


def sample(source: SqlSide, request: SampleOf, _: Profiled) -> Floats:
    def cell(name: Field) -> Cell:
        if name in request.as_codes and source.column(name).type not in ("integer", "float", "boolean"):
            return "text", source.label(name)
        return "double", (source.binned.get(name) or source.number(name)).double

    names = sorted(request.columns, key=str)  # the hash must not depend on the order of the columns
    found = sample_groups(Groups(source, [()]), list(map(cell, names)))
    return next(iter(found.values()), np.empty((0, len(names))))[:, list(map(names.index, request.columns))]


def sample_groups(groups: Groups, cells: Sequence[Cell], where: str = "TRUE") -> dict[int, Floats]:
    """Take each group's rows at even steps in the order of their hashes; `where` may name x0, x1 and so on.

    Unlike a threshold on the hash, this gives a row that repeats its fair share.
    """
    values = {  # -0.0 becomes 0.0
        f"x{k}": f"{sql} + 0" if kind == "double" else sql for k, (kind, sql) in enumerate(cells)
    }
    listed = ", ".join(values)
    row_hash = groups.source.sql.hash([(kind, name) for (kind, _), name in zip(cells, values, strict=True)])
    hashed = f"SELECT g, {row_hash} AS h, {listed}\nFROM ({groups.rows(values)}) picked WHERE {where}"
    if groups.source.sql.joins_by_hash:
        placed, scans = _placed_by_bucket(hashed, listed), 2
    else:
        distinct = f"SELECT g, h, {listed}, count(*) AS n\nFROM ({hashed}) hashed GROUP BY g, h, {listed}"
        placed, scans = _placed(distinct, f"h, {listed}"), 1
    batches = groups.source.fetch(
        f"SELECT g, CAST({_STEPS} AS bigint) AS times, {listed}\n"
        f"FROM ({placed}) placed\nWHERE {_STEPS} > 0 ORDER BY g, upto",
        scans=scans,
    )
    if not batches:
        return {}
    g, times, *columns = (
        np.concatenate([_as_numbers(batch[k], kind) for batch in batches])
        for k, kind in enumerate(["count", "count", *(kind for kind, _ in cells)])
    )
    rows = np.column_stack(columns)
    return {int(key): np.repeat(rows[g == key], times[g == key], axis=0) for key in np.unique(g)}


def _as_numbers(column: pa.Array, kind: str) -> Floats:
    """Text is coded here, since each database has a hash of its own and the sides may be in two."""
    if kind == "text":
        return float_codes(column.cast(pa.large_string()).dictionary_encode())
    return np.asarray(column.to_numpy(zero_copy_only=False))


def _placed(counted: str, order: str) -> str:
    """Beside each count `n`: its running sum in this order, its group's total, and how many to sample."""
    upto = f"sum(n) OVER (PARTITION BY g ORDER BY {order} ROWS UNBOUNDED PRECEDING)"
    total = "sum(n) OVER (PARTITION BY g)"
    return f"""SELECT *, {as_double(upto)} AS upto, {as_double(total)} AS total,
  {as_double(f"least({total}, {SAMPLE_ROWS})")} AS wanted
FROM ({counted}) counted"""


def _placed_by_bucket(hashed: str, listed: str) -> str:
    """Spares a sort of every row: one scan counts buckets of hashes, and another sorts those with a step."""
    buckets = f"SELECT g, h % {_BUCKETS} AS bucket, count(*) AS n\nFROM ({hashed}) hashed GROUP BY 1, 2"
    return f"""SELECT *,
  below + sum(n) OVER (PARTITION BY g, bucket ORDER BY h, {listed} ROWS UNBOUNDED PRECEDING) AS upto
FROM (SELECT g, bucket, below, wanted, total, h, {listed}, count(*) AS n
FROM ({hashed}) hashed
JOIN (SELECT g AS its_g, bucket, upto - n AS below, wanted, total
FROM ({_placed(buckets, "bucket")}) placed
WHERE {_STEPS} > 0) chosen ON g = its_g AND h % {_BUCKETS} = bucket
GROUP BY g, bucket, below, wanted, total, h, {listed}) counted"""
