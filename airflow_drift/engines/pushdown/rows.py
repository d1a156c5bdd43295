"""What needs whole rows: the sample for pairwise measures, and the count of rows that repeat."""

from collections.abc import Mapping, Sequence

import numpy as np

from airflow_drift.engines.contract import SAMPLE_ROWS
from airflow_drift.engines.pushdown.groups import Groups
from airflow_drift.engines.pushdown.side import SqlSide, as_double, as_text
from airflow_drift.profiles.requests import SampleOf
from airflow_drift.profiles.tables import BLANK_PATTERN, NUMBER_PATTERN, ColumnProfile, Overlap, Side
from airflow_drift.sources.backends.vocabulary import Cell
from airflow_drift.sources.statement import Statement
from airflow_drift.stats.distributions import Floats

_BUCKETS = 2**19
_STEPS = "floor(upto * wanted / total) - floor((upto - n) * wanted / total)"
"""How many of the sample's even steps fall among `n` rows that end at `upto`."""
_LONG_INTEGER = r"^-?[0-9]{16,}$"
"""Digits that a double may round, so that two identifiers would look alike."""


def sample(source: SqlSide, request: SampleOf) -> Floats:
    def double(name: str) -> str:
        if name in request.as_codes and source.columns[name].type not in ("integer", "float", "boolean"):
            label = source.label(name)
            code = as_double(f"{source.sql.hash([('text', label)])} % {2**52}")
            return f"CASE WHEN {label} IS NOT NULL THEN {code} END"
        return (source.binned.get(name) or source.number(name)).double

    names = sorted(request.columns)  # the hash must not depend on the order of the columns
    found = sample_groups(Groups(source, [()]), list(map(double, names)))
    return next(iter(found.values()), np.empty((0, len(names))))[:, list(map(names.index, request.columns))]


def sample_groups(groups: Groups, doubles: Sequence[str], where: str = "TRUE") -> dict[int, Floats]:
    """Take each group's rows at even steps in the order of their hashes; `where` may name x0, x1 and so on.

    Unlike a threshold on the hash, this gives a row that repeats its fair share.
    """
    values = {f"x{k}": f"{double} + 0" for k, double in enumerate(doubles)}  # -0.0 becomes 0.0
    listed = ", ".join(values)
    row_hash = groups.source.sql.hash([("double", name) for name in values])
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
        np.concatenate([batch[k].to_numpy(zero_copy_only=False) for batch in batches])
        for k in range(2 + len(values))
    )
    rows = np.column_stack(columns)
    return {int(key): np.repeat(rows[g == key], times[g == key], axis=0) for key in np.unique(g)}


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


def overlap(sources: Mapping[Side, SqlSide], columns: Sequence[Mapping[str, ColumnProfile]]) -> Overlap:
    """For two sides in one database. Rows are compared by 64-bit hashes of their values."""
    sides = []
    for side, source in sources.items():
        cells = [
            cell
            for name in sorted(columns[0])
            for cell in _cells(source, name, [each[name] for each in columns])
        ]
        sides.append(
            f"SELECT {int(side == 'test')} AS is_test, {source.sql.hash(cells)} AS h\nFROM {source.table}"
        )
    sums = (("in_train > 0", "in_test"), ("in_train > 1", "in_train"), ("in_test > 1", "in_test"))
    results = [
        f"CAST(coalesce(sum(CASE WHEN {test} THEN {n} END), 0) AS bigint) AS a{i}"
        for i, (test, n) in enumerate(sums)
    ]
    both = "\nUNION ALL ".join(sides)
    query = f"""SELECT {", ".join(results)}
FROM (SELECT count(*) - sum(is_test) AS in_train, sum(is_test) AS in_test
FROM ({both}) hashed GROUP BY h HAVING count(*) > 1) repeated"""
    values = tuple(value for source in sources.values() for value in source.reader.statement.values)
    (batch,) = sources["test"].reader.fetch(Statement(query, values))
    return Overlap(*(column[0].as_py() for column in batch))


def _cells(source: SqlSide, name: str, sides: Sequence[ColumnProfile]) -> list[Cell]:
    """A column in a form that the other side's takes too, whatever their types."""
    summaries = [side.numbers for side in sides if side.numbers]
    if len(summaries) < len(sides):
        if len({side.type_name.lower() for side in sides}) > 1 and all(map(_is_timestamp, sides)):
            return [("text", as_text(f"CAST({source.value(name)} AS timestamp(6))"))]
        return [("text", source.label(name))]

    number, label, matches = source.number(name).double, source.label(name), source.sql.matches
    if any(summary.single_precision for summary in summaries):
        rounded = as_double(f"CAST({number} AS real)")
        number = f"CASE WHEN abs({number}) BETWEEN 1e-37 AND 3e38 THEN {rounded} ELSE {number} END"
    kinds = {side.type for side in sides}
    cells: list[Cell] = [("double", f"{number} + 0")]
    if "text" in kinds:
        is_spelt = f"{matches(label, NUMBER_PATTERN)} OR {matches(label, BLANK_PATTERN)}"
        cells.append(("text", f"CASE WHEN NOT ({is_spelt}) THEN {label} END"))
    reach = max(
        abs(each.origin) + np.abs([*each.bins.low[:1], *each.bins.high[-1:], 0]).max() for each in summaries
    )
    if "float" not in kinds and reach >= 1e15:
        cells.append(("text", f"CASE WHEN {matches(label, _LONG_INTEGER)} THEN {label} END"))
    return cells


def _is_timestamp(column: ColumnProfile) -> bool:
    return column.type == "time" and column.type_name.lower().startswith(("date", "timestamp"))
