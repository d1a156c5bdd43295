"""Push-down SQL as DuckDB spells it."""

from collections.abc import Sequence

from airflow_drift.sources.backends.dialect import Cell, Dialect


class DuckDBDialect(Dialect):
    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, '{pattern}')"

    def size(self, array: str) -> str:
        return f"len({array})"

    def sum_over(self, array: str, term: str) -> str:
        return f"list_sum(list_transform({array}, lambda x: {term}))"

    def parse_double(self, text: str) -> str:
        return f"{text}::DOUBLE"

    def hash(self, cells: Sequence[Cell]) -> str:
        return f"(hash({', '.join(sql for _, sql in cells)}) >> 1)::BIGINT"
