"""Push-down SQL as Trino spells it."""

from collections.abc import Mapping, Sequence

from airflow_drift.sources.backends.dialect import Cell, Dialect

_MAX_ARGUMENTS = 100


class TrinoDialect(Dialect):
    pays_from_rows = 500_000

    def without_nan(self, number: str) -> str:
        return f"IF(NOT is_nan({number}), {number})"

    def bytewise(self, text: str) -> str:
        return text

    def exact_sum(self, whole: str) -> str:
        return f"sum(CAST({whole} AS decimal(38, 0)))"

    def seconds(self, moment: str) -> str:
        whole = f"date_trunc('second', CAST({moment} AS timestamp(6)))"
        return f"CAST(date_diff('second', TIMESTAMP '1970-01-01 00:00:00', {whole}) AS double)"

    def date(self, days: str) -> str:
        return f"date_add('day', {days}, DATE '1970-01-01')"

    def code_point(self, number: int) -> str:
        return chr(number) if number > 127 else rf"\x{number:02X}"

    def code_of(self, character: str) -> str:
        return f"codepoint(CAST({character} AS varchar(1)))"

    def split_numbers(self, text: str) -> str:
        return f"TRY_CAST(split({text}, ',') AS array(double))"

    def element(self, array: str, place: str) -> str:
        return f"element_at({array}, {place})"

    def sum_over(self, array: str, term: str) -> str:
        return f"reduce({array}, 0e0, (total, x) -> total + {term}, total -> total)"

    def unnest(self, kept: Sequence[str], lists: Mapping[str, Sequence[str]], rows: str) -> str:
        arrays = ", ".join(f"ARRAY[{', '.join(items)}]" for items in lists.values())
        spread = f"CROSS JOIN UNNEST({arrays}) spread ({', '.join(lists)})"
        return f"SELECT {', '.join([*kept, *lists])}\nFROM ({rows}) wide\n{spread}"

    def matches(self, text: str, pattern: str) -> str:
        # Here ^ and $ would also match beside a line break.
        return rf"regexp_like({text}, '\A{pattern.removeprefix('^').removesuffix('$')}\z')"

    def parse_double(self, text: str) -> str:
        return f"TRY_CAST(regexp_replace(trim({text}), '[Ii]nf$', 'Infinity') AS double)"

    def hash(self, cells: Sequence[Cell]) -> str:
        encoders = {"double": "to_ieee754_64({})", "text": "xxhash64(to_utf8({}))"}
        parts = [f"coalesce({encoders[kind].format(sql)}, X'FFFFFFFFFFFFFFFF')" for kind, sql in cells]
        while len(parts) > _MAX_ARGUMENTS:
            parts = [_digest(parts[i : i + _MAX_ARGUMENTS]) for i in range(0, len(parts), _MAX_ARGUMENTS)]
        return f"from_big_endian_64({_digest(parts)})"


def _digest(parts: Sequence[str]) -> str:
    return f"xxhash64(concat({', '.join(parts)}, X''))"
