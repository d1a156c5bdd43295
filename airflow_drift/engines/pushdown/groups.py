"""Groups of rows, such as segments or classes, and the first look at each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from airflow_drift.engines.pushdown.side import SqlSide, as_text, in_chunks, source_changed
from airflow_drift.profiles.requests import Field
from airflow_drift.stats.distributions import FINE, Resolution
from airflow_drift.stats.predictions import Group


@dataclass(frozen=True)
class Part:
    """One group of rows."""

    by: Sequence[Field]
    group: Group
    rows: int


@dataclass(frozen=True)
class Groups:
    """Several ways to group one side, such as not at all and by each segment column, that share its scans.

    In SQL a group goes by `g`, a hash of its values, so that no value is ever sent back to the database.
    """

    source: SqlSide
    ways: Sequence[Sequence[Field]]
    since: int | None = None
    """If set, each way is first by a period, and only those from this number on are wanted."""
    resolution: Resolution = FINE

    def rows(self, values: Mapping[str, str]) -> str:
        """A query for these named expressions and `g`, with each row once for each way."""
        keys = [self._key(index, by) for index, by in enumerate(self.ways)]
        selected = [f"{sql} AS {name}" for name, sql in values.items()]
        table = self.source.table
        if self.since is not None:
            table += f" WHERE {self.source.value(self.ways[0][0])} >= {self.since:d}"
        if len(keys) == 1:
            return _select([f"{keys[0]} AS g", *selected], table)
        selected += [f"{key} AS g{index}" for index, key in enumerate(keys)]
        lists = {"g": [f"g{index}" for index in range(len(keys))], "way": list(map(str, range(len(keys))))}
        return self.source.sql.unnest(list(values), lists, _select(selected, table))

    def cells(self, **columns: Sequence[str]) -> str:
        """A query with one row for each row, way and column `k`, so that one scan serves every column."""
        lists = {name: [f"{name}{k}" for k in range(len(values))] for name, values in columns.items()}
        wide = {alias: sql for name in columns for alias, sql in zip(lists[name], columns[name], strict=True)}
        places = [str(k) for k in range(len(wide) // len(columns))]
        return self.source.sql.unnest(
            ["g"], {"k": places, **lists}, self.source.sql.as_large(self.rows(wide))
        )

    def survey(
        self, terms: Sequence[tuple[str, Sequence[str]]], at_most: int
    ) -> tuple[dict[int, Part], dict[int, list[list[Any]]]]:
        """Find the first `at_most` groups, and aggregate each term in them. Both results go by `g`.

        A term is an expression with its aggregates, in which ``{}`` stands for the expression.
        """
        parts: dict[int, Part] = {}
        results: dict[int, list[list[Any]]] = {}
        for index, chunk in enumerate(list(in_chunks(terms)) or [[]]):
            found = self._survey(chunk, at_most)
            sizes = {g: part for g, part, _ in found}
            if index and sizes != parts:
                raise source_changed()
            parts = sizes
            for g, _, aggregates in found:
                results.setdefault(g, []).extend(aggregates)
            if len(parts) == at_most:
                break
        return parts, results

    def _survey(
        self, terms: Sequence[tuple[str, Sequence[str]]], at_most: int
    ) -> list[tuple[int, Part, list[list[Any]]]]:
        names = list(dict.fromkeys(name for by in self.ways for name in by))
        values = {f"label{i}": self.source.label(name) for i, name in enumerate(names)}
        selected = [
            "g",
            "min(way)" if len(self.ways) > 1 else "0",
            "count(*)",
            *(f"min({label})" for label in values),
        ]
        for k, (sql, aggregates) in enumerate(terms):
            values[f"x{k}"] = sql
            selected += [aggregate.format(f"x{k}") for aggregate in aggregates]
        aliased = [f"{sql} AS a{position}" for position, sql in enumerate(selected)]
        found = []
        query = f"{_select(aliased, f'({self.rows(values)}) grouped')}\nGROUP BY g LIMIT {at_most}"
        for g, way, rows, *rest in self.source.fetch_rows(query):
            cells = iter(rest)
            labels = {name: self.source.level_of(name, next(cells)) for name in names}
            part = Part(self.ways[way], tuple(labels[name] for name in self.ways[way]), rows)
            found.append((g, part, [[next(cells) for _ in aggregates] for _, aggregates in terms]))
        return sorted(found, key=lambda item: [(name is None, name or "") for name in item[1].group])

    def _key(self, index: int, by: Sequence[Field]) -> str:
        if not by:
            return "CAST(0 AS bigint)"
        if self.since is not None and len(self.ways) == 1:
            return self.source.value(by[0])  # a period's number is no one's value, and is never missing
        labels = [as_text(f"'{index}'"), *map(self.source.label, by)]
        return self.source.sql.hash([("text", label) for label in labels])


def _select(expressions: Sequence[str], table: str) -> str:
    return "SELECT " + ",\n  ".join(expressions) + f"\nFROM {table}"
