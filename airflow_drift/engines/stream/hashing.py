"""64-bit hashes of cells, equal for values that are equal however they are stored."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from airflow_drift.engines.stream import cells

Hashes: TypeAlias = NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)
_MISSING = np.array(np.nan).view(np.uint64)[()]
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_BYTE_MASKS = np.array([2 ** (8 * size) - 1 for size in range(9)], dtype=np.uint64)


def mix(keys: Hashes) -> Hashes:
    """Scramble in place, one to one, with the finaliser of MurmurHash3."""
    shifted = keys >> np.uint64(33)
    keys ^= shifted
    for multiplier in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
        keys *= np.uint64(multiplier)
        keys ^= np.right_shift(keys, np.uint64(33), out=shifted)
    return keys


def cell_keys(chunk: pa.Array, text_as_numbers: bool = False, single_precision: bool = False) -> Hashes:
    """A key for each cell, not yet mixed."""
    if pa.types.is_dictionary(chunk.type):
        text = chunk.dictionary
        keys = _spelt_number_keys(text, single_precision) if text_as_numbers else text_keys(text)
        return np.append(keys, _MISSING)[cells.codes(chunk)]
    if pa.types.is_temporal(chunk.type):
        return _time_keys(chunk)
    if pa.types.is_fixed_size_list(chunk.type):  # A vector counts as there or not, as in push-down.
        chunk = cells.presence(chunk)
    if pa.types.is_boolean(chunk.type):
        chunk = chunk.cast(pa.int8())
    keys = float_keys(cells.as_floats(chunk), single_precision)
    if chunk.type in (pa.int64(), pa.uint64()) and not single_precision:
        whole = (chunk.fill_null(0) if chunk.null_count else chunk).to_numpy()
        if len(whole) and max(-int(whole.min()), int(whole.max())) > 2**53:
            keys += _lost_in_rounding(whole) * _ODD
    return keys


def float_keys(values: cells.Array, single_precision: bool = False) -> Hashes:
    if single_precision:
        with np.errstate(over="ignore"):
            values = values.astype(np.float32)
    canonical = np.add(values, 0.0, dtype=np.float64)  # -0.0 becomes 0.0
    if (missing := np.isnan(canonical)).any():
        np.putmask(canonical, missing, np.nan)
    return canonical.view(np.uint64)


def text_keys(text: pa.LargeStringArray) -> Hashes:
    """Hash strings without NULLs: the sum of their eight-byte words, each mixed with its position."""
    if not len(text):
        return np.empty(0, dtype=np.uint64)
    _, offset_buffer, data = text.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(text) + 1, text.offset * 8)
    lengths = offsets[1:] - offsets[:-1]
    padded = np.zeros(offsets[-1] - offsets[0] + 8, dtype=np.uint8)
    padded[:-8] = np.frombuffer(data, np.uint8, len(padded) - 8, offsets[0])
    word_at: Hashes = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))

    counts = lengths // 8 + 1
    ends = np.cumsum(counts)
    positions = np.arange(ends[-1]) - np.repeat(ends - counts, counts)
    words = word_at[np.repeat(offsets[:-1] - offsets[0], counts) + positions * 8]
    words[ends - 1] &= _BYTE_MASKS[lengths % 8]
    words += mix(positions.view(np.uint64))
    return mix(np.add.reduceat(mix(words), ends - counts) + (lengths + 1).view(np.uint64) * _ODD)


def _lost_in_rounding(whole: cells.Array) -> Hashes:
    """What float64 drops of each integer, so that those past 2**53 stay apart."""
    halves = (whole.astype(np.float64) / 2).astype(whole.dtype)  # halved, since 2**63 itself does not fit
    return np.where(np.abs(halves) < 2**52, 0, whole - halves * 2).astype(np.uint64)


def _spelt_number_keys(text: pa.LargeStringArray, single_precision: bool) -> Hashes:
    integers, floats = cells.parse(text, as_integers=True), cells.as_floats(cells.parse(text))
    # A float would merge long identifiers that are made of digits.
    is_text = (np.isnan(floats) & ~cells.is_blank(text)) | cells.matches(text, r"^ *[0-9]{19,} *$")
    keys = np.where(is_text, text_keys(text), float_keys(floats, single_precision))
    is_integer = cells.is_valid(integers)
    return np.where(is_integer, cell_keys(integers, single_precision=single_precision), keys)


def _time_keys(chunk: pa.Array) -> Hashes:
    """Nanoseconds, which may wrap around, so that the unit makes no difference."""
    kind = chunk.type
    unit = "ms" if kind == pa.date64() else getattr(kind, "unit", None)
    ticks = chunk.view(pa.int32() if kind.bit_width == 32 else pa.int64()).fill_null(0).to_numpy()
    keys = ticks.astype(np.uint64) * np.uint64(_NANOSECONDS[unit] if unit else 86_400 * 10**9)
    return np.where(cells.is_valid(chunk), keys, _MISSING)
