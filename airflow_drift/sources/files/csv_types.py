"""A CSV column's type, from all of its cells, so that no row is lost and their order does not matter."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from airflow_drift.core.specs import File
from airflow_drift.errors import SourceError
from airflow_drift.profiles.tables import BLANK_PATTERN

_WHOLE = r"[-+]?(0|[1-9]\d{0,18})"  # with a leading zero it is a code
_EXPONENT = r"([eE][-+]?\d{1,3})?"
_SPACES = " \u00a0\u202f'"
_MINUS = "\N{MINUS SIGN}"
_OPENING = f"(?i)^([-+.,(0-9{_MINUS}]|[a-z]+ [0-9]|(true|false|inf|infinity)$)"
"""How a cell in any of the forms starts."""
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


@dataclass(frozen=True)
class _Form:
    """One way to write a type. `value` turns the trimmed cell ``{0}`` into it."""

    pattern: str
    value: str
    decimal: str | None = None
    day_first: bool | None = None

    def fits(self, cell: str) -> str:
        return f"regexp_full_match({cell}, {_text(self.pattern)}) AND {self.value.format(cell)} IS NOT NULL"


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _grouped(decimal: str, group: str) -> list[_Form]:
    """Numbers as a spreadsheet shows them: with thousands set apart, and its own ways to say minus."""
    whole = rf"({_WHOLE}|[-+]?[1-9]\d{{0,2}}([{group}{_SPACES}]\d{{3}}){{1,5}})"
    fraction = rf"({whole}([{decimal}]\d*)?|[-+]?[{decimal}]\d+){_EXPONENT}|{_INFINITY}"
    signed = rf"regexp_replace({{0}}, '^[({_MINUS}]([^)]*)\)?$|^(.*)-$', '-\1\2')"
    plain = f"replace(regexp_replace({signed}, {_text(f'[{group}{_SPACES}]')}, '', 'g'), ',', '.')"
    return [
        _Form(rf"{_MINUS}?({size})-?|\(({size})\)", f"TRY_CAST({plain} AS {type_name})", decimal)
        for size, type_name in ((whole, "BIGINT"), (fraction, "DOUBLE"))
    ]


def _local_times(day_first: bool) -> list[_Form]:
    marks = "/.-" if day_first else "/-"  # nobody writes the month first with dots
    order = "%d/%m" if day_first else "%m/%d"
    day = rf"\d\d?([{marks}]\d\d?[{marks}]\d{{4}}|/\d\d?/\d\d)"
    formats = [f"{order}/{year}{clock}" for year in ("%y", "%Y") for clock in _CLOCKS]
    value = rf"try_strptime(regexp_replace({{0}}, '^(\d+).(\d+).', '\1/\2/'), {formats})"
    return [
        _Form(day, f"{value}::DATE", day_first=day_first),
        _Form(f"{day}( .+)?", value, day_first=day_first),
    ]


_NAMED_MONTHS = ["%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]
_INFINITY = "[-+]?(?i:inf|infinity)"
_DAY = r"\d{4}[-/]\d\d?[-/]\d\d?"
_INTEGER = _Form(_WHOLE, "TRY_CAST({0} AS BIGINT)")
_DOUBLE = _Form(
    rf"({_WHOLE}(\.\d*)?|[-+]?(\d{{19,}})?\.\d+){_EXPONENT}|{_INFINITY}", "TRY_CAST({0} AS DOUBLE)", "."
)
# The first that fits a whole column is taken.
_FORMS = [
    _INTEGER,
    _DOUBLE,
    *_grouped(".", ","),
    *_grouped(",", "."),
    _Form("(?i)true|false", "TRY_CAST({0} AS BOOLEAN)"),
    _Form(_DAY, "TRY_CAST({0} AS DATE)"),
    _Form(rf"{_DAY}([T ][\d:.]+)?", "TRY_CAST({0} AS TIMESTAMP)"),
    _Form(rf"{_DAY}([T ][\d:.]+(Z| UTC|[-+][\d:]+)?)?", "TRY_CAST({0} AS TIMESTAMPTZ)"),
    _Form("[^:]*[A-Za-z][^:]*", f"try_strptime({{0}}, {_NAMED_MONTHS})::DATE"),
    _Form(
        ".*[A-Za-z]{3}.*",
        f"try_strptime({{0}}, {[day + clock for day in _NAMED_MONTHS for clock in _CLOCKS]})",
    ),
    *_local_times(day_first=True),
    *_local_times(day_first=False),
]


def survey(column: str) -> str:
    """An aggregate with a bit for each form that all of a column's cells fit, or NULL if all are blank."""
    cell = f"trim({column})"
    each = " + ".join(
        f"CASE WHEN {form.fits(cell)} THEN {1 << i} ELSE 0 END" for i, form in enumerate(_FORMS)
    )
    # The commonest cells are settled by one test.
    return f"""bit_and(CASE
        WHEN regexp_full_match({column}, '-?(0|[1-9]\\d{{0,17}})') THEN {_bits_of("1")}
        WHEN regexp_full_match({column}, '-?(0|[1-9]\\d*)\\.(\\d\\d?|\\d{{4,}})') THEN {_bits_of("1.5")}
        WHEN {column} IS NULL OR {column} = '#N/A' OR regexp_matches({column}, '{BLANK_PATTERN}') THEN NULL
        WHEN NOT regexp_matches({cell}, '{_OPENING}') THEN 0
        ELSE {each} END)"""


def typed(surveyed: Mapping[str, int | None], delimiter: str, file: File) -> dict[str, str]:
    """For each column, SQL that gives its values from its text ``{0}``."""
    fitting = {
        name: [form for i, form in enumerate(_FORMS) if (bits or 0) >> i & 1]
        for name, bits in surveyed.items()
    }
    # A column that can be read in two ways is read as the others must be.
    marks, orders = _evident(fitting, "decimal"), _evident(fitting, "day_first")
    usual = "," if delimiter == ";" else "."  # semicolons part the cells where the comma is the decimal mark
    mark = file.csv.get("decimal") or (usual if usual in marks else next(iter(marks), None))
    if "day_first" in file.csv:
        orders = {str(file.csv["day_first"]).lower() == "true"}

    def choose(name: str, forms: list[_Form]) -> _Form | None:
        if len({form.day_first for form in forms} - {None}) == 2:
            if len(orders) != 1:
                raise _ambiguous(file, name, "dates like 01/02/2024", "day_first to true or false")
            return next(form for form in forms if form.day_first in orders)
        if not forms or not forms[0].decimal:
            return next(iter(forms), None)
        if forms[0] is _DOUBLE and ((mark or usual) == "." or all(form.decimal == "." for form in forms)):
            return _DOUBLE
        if mark is None:
            raise _ambiguous(file, name, "numbers like 1,234 or 1.234", 'decimal to "." or ","')
        return next((form for form in forms if form.decimal == mark), None)

    chosen = {name: choose(name, forms) for name, forms in fitting.items()}
    return {name: form.value.format("trim({0})") if form else "{0}" for name, form in chosen.items()}


def _ambiguous(file: File, column: str, what: str, remedy: str) -> SourceError:
    return SourceError(
        f"In {file.shown_name}, {what} in the column {column!r} can be read in two ways."
        f" Set the csv option {remedy}."
    )


def _evident(fitting: Mapping[str, list[_Form]], convention: str) -> set[Any]:
    """The conventions that some column can only be read by."""
    choices = ({getattr(form, convention) for form in forms} for forms in fitting.values())
    return {choice.pop() for choice in choices if len(choice) == 1} - {None}


def _bits_of(number: str) -> int:
    return sum(1 << i for i, form in enumerate(_FORMS) if re.fullmatch(form.pattern, number))
