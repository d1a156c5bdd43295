"""Push-down SQL as Spark and Databricks spell it, with ANSI mode on or off."""

import re
from collections.abc import Mapping, Sequence

from airflow_drift.sources.backends.dialect import Cell, Dialect
from airflow_drift.sources.statement import Syntax

SYNTAX = Syntax(quotes=r"""\b[Rr](?:'[^']*'|"[^"]*")|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`(?:[^`]|``)*`""")

_OWN_TYPES = {
    " AS double precision)": " AS double)",
    " AS varchar)": " AS string)",
    " AS timestamp(6))": " AS timestamp)",
}
_TEXT_OR_TYPE = re.compile("|".join([SYNTAX.quotes, SYNTAX.comments, *map(re.escape, _OWN_TYPES)]), re.DOTALL)


class SparkDialect(Dialect):
    pays_from_rows = 20_000_000  # Never on one machine, but so many rows are better left in a cluster.

    def with_own_types(self, query: str) -> str:
        return _TEXT_OR_TYPE.sub(lambda found: _OWN_TYPES.get(found[0], found[0]), query)

    def without_nan(self, number: str) -> str:
        return f"nanvl({number}, CAST(NULL AS float))"  # a bare NULL would make a float a double

    def floor(self, number: str) -> str:
        # Spark's own gives a bigint. A double this large is whole already.
        return f"CASE WHEN abs({number}) < 1e18 THEN floor({number}) ELSE {number} END"

    def bytewise(self, text: str) -> str:
        return text  # `SparkSql.value` has taken any collation off

    def exact_sum(self, whole: str) -> str:
        return f"sum(CAST({whole} AS decimal(38, 0)))"

    def seconds(self, moment: str) -> str:
        return f"CAST(unix_seconds(CAST({moment} AS timestamp)) AS double)"

    def date(self, days: str) -> str:
        return f"date_from_unix_date({days})"

    def split_numbers(self, text: str) -> str:
        return f"try_cast(split({text}, ',') AS array<double>)"

    def size(self, array: str) -> str:
        return f"array_size({array})"

    def element(self, array: str, place: str) -> str:
        return f"try_element_at({array}, {place})"

    def sum_over(self, array: str, term: str) -> str:
        return f"aggregate({array}, 0e0, (total, x) -> total + {term})"

    def unnest(self, kept: Sequence[str], lists: Mapping[str, Sequence[str]], rows: str) -> str:
        arrays = ", ".join(f"array({', '.join(items)})" for items in lists.values())
        spread = f"LATERAL VIEW inline(arrays_zip({arrays})) spread AS {', '.join(lists)}"
        return f"SELECT {', '.join([*kept, *lists])}\nFROM ({rows}) wide\n{spread}"

    def matches(self, text: str, pattern: str) -> str:
        # Java's $ also matches before a line break, and a group that may give back what it repeated
        # overflows the stack on a long vector.
        whole = pattern.removesuffix("$").replace(")*", ")*+")
        return rf"regexp_like({text}, r'{whole}\z')"

    def parse_double(self, text: str) -> str:
        return f"try_cast({text} AS double)"

    def hash(self, cells: Sequence[Cell]) -> str:
        # It passes over a NULL, so each cell is hashed alone first, to keep its place.
        return f"xxhash64({', '.join(f'xxhash64({sql})' for _, sql in cells)})"
