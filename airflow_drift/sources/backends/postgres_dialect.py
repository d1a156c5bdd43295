"""Push-down SQL as PostgreSQL spells it."""

from collections.abc import Sequence

from psycopg.sql import Literal

from airflow_drift.sources.backends.dialect import Cell, Dialect


class PostgreSQLDialect(Dialect):
    joins_by_hash = False

    def double(self, value: float) -> str:
        return f"'{float(value)!r}'::float8"

    def iso_text(self, moment: str) -> str:
        return f"replace(to_json({moment}) #>> ARRAY[]::text[], 'T', ' ')"  # a cast would follow DateStyle

    def code_point(self, number: int) -> str:
        return rf"\u{number:04X}"

    def as_large(self, rows: str) -> str:
        # With no statistics on a fresh table, the planner may expect one row and choose a nested loop. It
        # takes no hints, but it guesses 1,000 rows for each of these series, which all have one.
        once = "generate_series(1, generate_series(1, generate_series(1, (SELECT 1))))"
        return f"SELECT *, {once} AS once\nFROM ({rows}) underestimated"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ {Literal(pattern).as_string()}"

    def parse_double(self, text: str) -> str:
        size = f"abs({text}::numeric)"
        return (
            f"CASE WHEN {size} > 1.7976931348623157e308 THEN sign({text}::numeric) * 'Infinity'::float8"
            f" WHEN {size} < 5e-324 THEN 0 ELSE {text}::float8 END"
        )

    def hash(self, cells: Sequence[Cell]) -> str:
        # With the seed 0, the number 0 would hash as NULL does.
        return f"hash_record_extended(ROW({', '.join(sql for _, sql in cells)}), 1)"
