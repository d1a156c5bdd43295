"""A profile as bytes: a line of JSON, then every bin as 64-bit words, compressed. Nothing is pickled."""

import json
import zlib
from dataclasses import fields
from typing import Any, cast

import numpy as np

from airflow_drift.profiles.tables import ColumnProfile, TableProfile
from airflow_drift.stats.distributions import Bins, Levels, Normality, Numbers

_RECORDS = {record.__name__: record for record in (TableProfile, ColumnProfile, Numbers, Levels, Normality)}
_WORD = np.dtype("<i8")
_FLOAT = np.dtype("<f8")


def pack(profile: TableProfile) -> bytes:
    all_bins: list[Bins] = []
    outline = json.dumps(_outline(profile, all_bins), separators=(",", ":"))
    low = np.concatenate([[], *(bins.low for bins in all_bins)], dtype=_FLOAT).view(_WORD)
    high = np.concatenate([[], *(bins.high for bins in all_bins)], dtype=_FLOAT).view(_WORD)
    counts = np.concatenate([np.empty(0, _WORD), *(bins.counts for bins in all_bins)], dtype=_WORD)
    # Neighbouring edges share their leading bits, so their differences, laid out byte by byte, shrink well.
    words = np.concatenate([np.diff(low, prepend=0), high - low, counts], dtype=_WORD)
    planes = words.view(np.uint8).reshape(-1, 8).T
    return zlib.compress(outline.encode() + b"\n" + planes.tobytes(), level=1)


def unpack(content: bytes) -> TableProfile:
    outline, _, planes = zlib.decompress(content).partition(b"\n")
    words = np.frombuffer(planes, np.uint8).reshape(8, -1).T.copy().view(_WORD)
    steps, widths, counts = words.reshape(3, -1)
    low = np.cumsum(steps, dtype=_WORD)
    high = low + widths
    used = 0

    def rebuild(node: dict[str, Any]) -> Any:
        nonlocal used
        if "pairs" in node:
            return dict(node["pairs"])
        if "record" in node:
            return _RECORDS[node.pop("record")](**node)
        own = slice(used, used + node["bin_count"])
        used = own.stop
        return Bins(low[own].view(_FLOAT), high[own].view(_FLOAT), counts[own])

    return cast(TableProfile, json.loads(outline, object_hook=rebuild))


def _outline(value: Any, all_bins: list[Bins]) -> Any:
    """The JSON form of a part of a profile. Its bins go to `all_bins`, and leave only their number."""
    if isinstance(value, Bins):
        all_bins.append(value)
        return {"bin_count": len(value.counts)}
    if isinstance(value, dict):
        # Pairs, since a key may be None, or a user's word that means something to `rebuild`.
        return {"pairs": [[key, _outline(item, all_bins)] for key, item in value.items()]}
    if (name := type(value).__name__) in _RECORDS:
        return {"record": name} | {f.name: _outline(getattr(value, f.name), all_bins) for f in fields(value)}
    return value.item() if isinstance(value, np.generic) else value
