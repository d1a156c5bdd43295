"""What can be said of a text without keeping it: in Arrow, and alike in SQL."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_drift.profiles.characters import CLASSES
from airflow_drift.sources.backends.dialect import Dialect
from airflow_drift.sources.contract import Column

_WORD_BUCKETS = 8191
_WEIGHTS = 961, 31, 2003, 101
"""Of a word's first, second and last characters, and of its length."""
_DIGITS = "0123456789"


def _bits_by_first_byte() -> np.typing.NDArray[np.uint16]:
    bits = np.zeros(256, np.uint16)
    for bit, ranges in enumerate(CLASSES.values()):
        for first, last in ranges:
            bits[chr(first).encode()[0] : chr(last).encode()[0] + 1] |= 1 << bit
    return bits


_BITS = _bits_by_first_byte()


def length(text: pa.Array) -> pa.Array:
    return pc.utf8_length(text)


def length_sql(text: str, _: Column, sql: Dialect) -> str:
    return f"length({text})"


def characters(text: pa.Array) -> pa.Array:
    """A bit for each of `CLASSES` that the text has. In UTF-8, a character's first byte tells."""
    found = np.zeros(len(text), np.int32)
    if len(text):
        _, offset_buffer, data = text.buffers()
        offsets = np.frombuffer(offset_buffer, np.int64, len(text) + 1, text.offset * 8)
        if (is_filled := offsets[1:] > offsets[:-1]).any():
            bits = _BITS.take(np.frombuffer(data, np.uint8, offsets[-1]))
            found[is_filled] = np.bitwise_or.reduceat(bits, offsets[:-1][is_filled])
    return pa.array(found)


def characters_sql(text: str, _: Column, sql: Dialect) -> str:
    terms = []
    for bit, ranges in enumerate(CLASSES.values()):
        members = "".join(f"{sql.code_point(first)}-{sql.code_point(last)}" for first, last in ranges)
        terms.append(f"CASE WHEN {sql.matches(text, f'^[^{members}]*$')} THEN 0 ELSE {1 << bit} END")
    return f"CASE WHEN {text} IS NOT NULL THEN {' + '.join(terms)} END"


def word(text: pa.Array) -> pa.Array:
    """A hash of the middle word, which many words share. Its digits are left out, as numbers move on."""
    words = pc.split_pattern(text, " ")
    offsets = words.offsets.to_numpy()
    middles = words.values.take((offsets[:-1] + offsets[1:] - 1) // 2).dictionary_encode()
    without_digits = str.maketrans("", "", _DIGITS)
    buckets = [_bucket(each.translate(without_digits)) for each in middles.dictionary.to_pylist()]
    return pa.array(buckets, pa.int32()).take(middles.indices)


def _bucket(word: str) -> int:
    parts = ord(f"{word} "[0]), ord(f"{word}  "[1]), ord(f" {word}"[-1]), len(word)
    return sum(part * weight for part, weight in zip(parts, _WEIGHTS, strict=True)) % _WORD_BUCKETS


def word_sql(text: str, _: Column, sql: Dialect) -> str:
    middle = f"CAST(floor((length({text}) - length(replace({text}, ' ', ''))) * 0.5e0) AS integer) + 1"
    word = f"translate(split_part({text}, ' ', {middle}), '{_DIGITS}', '')"
    letters = f"{word} || ' ', 1", f"{word} || '  ', 2", f"' ' || {word}, length({word}) + 1"
    parts = [*(sql.code_of(f"substr({each}, 1)") for each in letters), f"length({word})"]
    terms = (f"CAST({part} AS bigint) * {weight}" for part, weight in zip(parts, _WEIGHTS, strict=True))
    return f"({' + '.join(terms)}) % {_WORD_BUCKETS}"
