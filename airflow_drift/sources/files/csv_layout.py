"""Where a CSV file's header is and what parts its cells, from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from airflow_drift.errors import MissingSourceError, SourceError
from airflow_drift.profiles.tables import BLANK_PATTERN

_DELIMITERS = "\t;|,"
_HEAD_CHARACTERS = 1 << 20
_HEAD_ROWS = 100
_NUMBER = re.compile(r"[-+\d., ]*")
_VALUE = re.compile(r"[-+]?\d*[.,]\d+|\d+[-/.]\d+[-/.]\d+.*|-\d+")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    lines_before: int
    """A title and empty lines, above the header."""
    names: tuple[str, ...]
    """Empty where the header's cell is."""
    is_padded: bool
    """Whether a space follows each delimiter."""


def read_layout(store: Any, path: str, shown: str, options: Mapping[str, Any]) -> Layout:
    encoding = options.get("encoding", "utf-8")
    try:
        with store.open(path, "rt", compression="infer", encoding=encoding, newline="") as file:
            head = file.read(_HEAD_CHARACTERS).removeprefix("\ufeff")
    except UnicodeError:
        raise not_encoded(shown, encoding) from None
    if "\0" in head:
        raise not_encoded(shown, encoding)
    readings = {delimiter: _rows(head, delimiter) for delimiter in options.get("delimiter") or _DELIMITERS}
    # The right delimiter gives the most rows one width. Where none parts anything, there is one column.
    delimiter = max(
        readings, key=lambda each: (_agreeing(readings[each]), not _agreeing(readings[each]) and each == ",")
    )
    rows = readings[delimiter]
    if not rows:
        raise MissingSourceError(f"{shown} is empty. It needs a header and rows.")
    widest = max(_filled(cells) for _, cells in rows) if _agreeing(rows) else 1
    # A title fills one cell, or a few.
    line, header = next(
        (line, cells) for line, cells in rows if _filled(cells) > min(widest - 1, max(1, widest // 2))
    )
    names = tuple(cell.strip() for cell in header)
    counted = tuple(map(str, range(len(names))))  # as pandas names an array's columns
    is_numbered = all(map(str.isdigit, names)) and names != counted
    if is_numbered or any(map(_VALUE.fullmatch, names)):
        raise SourceError(f"Line {line + 1} of {shown} holds values, not names. Put a header above it.")
    for name, times in Counter(name.casefold() for name in names if name).items():
        if times > 1:
            raise SourceError(f"{shown} has more than one column named {name!r}. Rename all but one.")
    _refuse_units([row for row in rows if row[0] > line], shown)
    return Layout(delimiter, line, names, len(header) > 1 and all(cell[:1] == " " for cell in header[1:]))


def _refuse_units(rows: list[tuple[int, list[str]]], shown: str) -> None:
    """A second line of the header would turn every number into text."""
    if len(rows) < 3 or any(re.search(r"\d", cell) for cell in rows[0][1]):
        return
    columns = zip(*(cells for _, cells in rows), strict=False)
    if (
        sum(
            not re.match(BLANK_PATTERN, top) and all(map(_NUMBER.fullmatch, rest)) and any(rest)
            for top, *rest in columns
        )
        > 1
    ):
        raise SourceError(
            f"Line {rows[0][0] + 1} of {shown} holds units or more names, not values. Remove it."
        )


def not_encoded(shown: str, encoding: str) -> SourceError:
    return SourceError(
        f'{shown} is not {encoding} text. Save it as "CSV UTF-8", or set the csv option encoding to'
        " latin-1 or utf-16."
    )


def _rows(head: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """The first rows that hold something, each with the number of lines before it."""
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=delimiter)
    rows: list[tuple[int, list[str]]] = []
    line = 0
    with suppress(csv.Error):  # under the wrong delimiter, a quote may never close
        for cells in islice(reader, _HEAD_ROWS):
            rows += [(line, cells)] if _filled(cells) else []
            line = reader.line_num
    return rows


def _agreeing(rows: list[tuple[int, list[str]]]) -> int:
    """How many rows have the most usual width, if that is more than one cell."""
    widths = Counter(len(cells) for _, cells in rows)
    width = max(widths, key=lambda each: (widths[each], each), default=1)
    return widths[width] if width > 1 else 0


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
