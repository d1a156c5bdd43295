"""A profile as bytes: compressed JSON, with a version. Nothing is pickled.

The keys written here are the format, whatever the classes and their fields are called. A reader ignores keys
that it does not know, so a new one needs no new version. A change in what a key means does.
"""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pydantic_core

from airflow_drift.errors import UsageError
from airflow_drift.profiles.fingerprints import Fingerprint
from airflow_drift.profiles.requests import DerivedColumn
from airflow_drift.profiles.tables import ColumnProfile, Groups, RankCorrelations, TableProfile
from airflow_drift.stats.distributions import (
    Bins,
    Counts,
    Floats,
    Levels,
    Normality,
    Numbers,
    RareLevels,
    RareValues,
)
from airflow_drift.stats.joint.label_pattern import LabelPattern
from airflow_drift.stats.membership import BloomFilter

VERSION = 3
Node: TypeAlias = dict[str, Any]
Part = TypeVar("Part")


def pack(profile: TableProfile) -> bytes:
    return zlib.compress(_to_json({"version": VERSION, **_write_table(profile)}).encode(), 4)


def unpack(content: bytes) -> TableProfile:
    text, _, planes = zlib.decompress(content).partition(b"\n")
    if not text.startswith(b'{"version"'):
        return _read_table(_from_version_1(text, planes))
    document = json.loads(text)
    if document["version"] > VERSION:
        raise UsageError("A later release of airflow-drift stored this profile. Upgrade to read it.")
    return _read_table(document)


def pack_signals(signals: Node) -> bytes:
    return zlib.compress(_to_json(signals).encode())


def unpack_signals(content: bytes) -> Node:
    signals: Node = pydantic_core.from_json(zlib.decompress(content))
    return signals


class _Columns(Mapping[str, ColumnProfile]):
    """Each is JSON within the JSON, and is parsed on first use: of a past run, a check needs only a few."""

    def __init__(self, stored: dict[str, str | Node]) -> None:
        self._stored = stored
        self._parsed: dict[str, ColumnProfile] = {}

    def __getitem__(self, name: str) -> ColumnProfile:
        if name in self._parsed:
            return self._parsed[name]
        node = self._stored[name]  # Version 1 has no such nesting.
        return self._parsed.setdefault(
            name, _read_column(pydantic_core.from_json(node) if isinstance(node, str) else node)
        )

    def __contains__(self, name: object) -> bool:
        return name in self._stored

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)


def _to_json(node: Node) -> str:
    return json.dumps(node, separators=(",", ":"), default=lambda each: each.tolist())


def _column_to_json(node: Node) -> str:
    """A column is mostly floats, which the standard library spells and reads several times slower."""
    return pydantic_core.to_json(node, fallback=lambda each: each.tolist()).decode()


def _maybe(convert: Callable[[Any], Part], part: Any) -> Part | None:
    return None if part is None else convert(part)


def _present(**node: Any) -> Node:
    return {key: value for key, value in node.items() if value is not None}


def _write_table(table: TableProfile) -> Node:
    trace, matrix = table.fingerprint, table.correlations
    return _present(
        rows=table.rows,
        columns={name: _column_to_json(_write_column(column)) for name, column in table.columns.items()},
        aspects=[[key.column, key.name, _write_column(column)] for key, column in table.derived.items()]
        or None,
        segments={
            by: [[value, _write_table(part)] for value, part in parts.items()]  # a value may be None
            for by, parts in table.segments.items()
        },
        fingerprint=trace
        and {
            "family": trace.family,
            "columns": trace.columns,
            "distinct": trace.distinct,
            "sums": trace.sums,
        },
        correlations=matrix and _write_correlations(matrix),
        groups=_maybe(_write_groups, table.groups),
        label_pattern=_maybe(_write_label_pattern, table.label_pattern),
    )


def _read_table(node: Node) -> TableProfile:
    trace = node.get("fingerprint")
    return TableProfile(
        node["rows"],
        _Columns(node["columns"]),
        {by: {value: _read_table(part) for value, part in parts} for by, parts in node["segments"].items()},
        {DerivedColumn(column, name): _read_column(each) for column, name, each in node.get("aspects", ())},
        trace
        and Fingerprint(
            trace["family"], tuple(trace["columns"]), trace["distinct"], np.array(trace["sums"], np.int64)
        ),
        _maybe(_read_correlations, node.get("correlations")),
        _maybe(_read_groups, node.get("groups")),
        _maybe(_read_label_pattern, node.get("label_pattern")),
    )


def _write_column(column: ColumnProfile) -> Node:
    return _present(
        type=column.type,
        type_name=column.type_name,
        rows=column.rows,
        missing=column.missing,
        numbers=_maybe(_write_numbers, column.numbers),
        levels=_maybe(_write_levels, column.levels),
        blank=column.blank,
        mixed=column.mixed,
        withheld=column.withheld or None,
    )


def _read_column(node: Node) -> ColumnProfile:
    numbers, levels = _maybe(_read_numbers, node.get("numbers")), _maybe(_read_levels, node.get("levels"))
    described = node["type"], node["type_name"], node["rows"], node["missing"]
    return ColumnProfile(*described, numbers, levels, node["blank"], node["mixed"], node.get("withheld", 0))


def _write_numbers(numbers: Numbers) -> Node:
    bins, test, rare = numbers.bins, numbers.normality, numbers.rare
    return _present(
        bins=_write_bins(bins),
        misplaced=bins.misplaced or None,
        displaced=bins.displaced or None,
        blur=numbers.blur or None,
        tails=numbers.tails,
        strays=numbers.outliers or None,
        rare=rare and {"ceiling": rare.ceiling, "decimals": rare.decimals},
        mean=numbers.mean,
        variance=numbers.variance,
        origin=numbers.origin,
        all_distinct=numbers.all_distinct,
        single_precision=numbers.single_precision,
        normality=test
        and {
            "test": test.test,
            "is_normal": test.is_normal,
            "statistic": test.statistic,
            "p_value": test.p_value,
        },
    )


def _read_numbers(node: Node) -> Numbers:
    test, rare = node.get("normality"), node.get("rare")
    return Numbers(
        Bins(*_read_bins(node["bins"]), node.get("misplaced", 0), node.get("displaced", 0.0)),
        node["mean"],
        node["variance"],
        node["origin"],
        node["all_distinct"],
        node["single_precision"],
        test and Normality(test["test"], test["is_normal"], test["statistic"], test["p_value"]),
        node.get("blur", 0.0),
        _maybe(tuple, node.get("tails")),
        node.get("strays", 0),
        rare=rare and RareValues(rare["ceiling"], rare["decimals"]),
    )


def _write_bins(bins: Bins) -> Node:
    """Each bin's low and high edge in turn. Half repeat the one before, and then only a bit says so."""
    edges = np.column_stack([bins.low, bins.high]).ravel()
    is_new = np.append(True, edges[1:] != edges[:-1])[: len(edges)]
    return {
        "edges": edges[is_new],
        "is_new": b64encode(np.packbits(is_new).tobytes()).decode(),
        "counts": bins.counts,
    }


def _read_bins(node: Node) -> tuple[Floats, Floats, Counts]:
    edges, counts = np.fromiter(node["edges"], float), np.fromiter(node["counts"], np.int64)
    if "is_new" in node:  # Before version 3, every edge was spelt out.
        is_new = np.unpackbits(np.frombuffer(b64decode(node["is_new"]), np.uint8), count=2 * len(counts))
        edges = edges.take(is_new.cumsum(dtype=np.intp) - 1)
    return edges[::2].copy(), edges[1::2].copy(), counts


def _write_levels(levels: Levels) -> Node:
    return {
        "counts": levels.counts,
        "distinct": levels.distinct,
        "singletons": levels.singletons,
        "unnamed_rows": levels.unnamed_rows,
        "unnamed_ceiling": levels.unnamed_ceiling,
        **_present(rare=_maybe(_write_rare, levels.rare)),
        "uncounted": levels.uncounted,
    }


def _read_levels(node: Node) -> Levels:
    return Levels(
        node["counts"],
        node["distinct"],
        node["singletons"],
        node["unnamed_rows"],
        node["unnamed_ceiling"],
        node.get("uncounted", 0),
        _maybe(_read_rare, node.get("rare")),
    )


def _write_rare(rare: RareLevels) -> Node:
    return {"sieve": _write_bloom(rare.bloom), "singletons": rare.singletons, "rows": rare.rows}


def _read_rare(node: Node) -> RareLevels:
    return RareLevels(_read_bloom(node["sieve"]), node["singletons"], node["rows"])


def _write_groups(groups: Groups) -> Node:
    return {
        "column": groups.column,
        "concentration": groups.concentration,
        "likeness": groups.icc,
        "members": _write_bloom(groups.members),
    }


def _read_groups(node: Node) -> Groups:
    return Groups(node["column"], node["concentration"], node["likeness"], _read_bloom(node["members"]))


def _write_bloom(bloom: BloomFilter) -> Node:
    return {"size": bloom.size, "bits": b64encode(bloom.bits).decode()}


def _read_bloom(node: Node) -> BloomFilter:
    return BloomFilter(node["size"], b64decode(node["bits"]))


def _write_correlations(matrix: RankCorrelations) -> Node:
    half = np.triu_indices(len(matrix.names))
    return {
        "names": matrix.names,
        "values": matrix.values[half],
        "variances": matrix.variances[half],
        "rows": matrix.rows[half],
    }


def _read_correlations(node: Node) -> RankCorrelations:
    size = len(node["names"])
    matrices, (row, column) = np.empty((3, size, size)), np.triu_indices(size)
    matrices[:, row, column] = matrices[:, column, row] = [node["values"], node["variances"], node["rows"]]
    return RankCorrelations(tuple(node["names"]), *matrices)


def _write_label_pattern(pattern: LabelPattern) -> Node:
    names = {"target": pattern.target, "classes": pattern.classes, "terms": pattern.terms}
    return names | {
        "rows": pattern.rows,
        "blur": pattern.blur,
        "sums": pattern.sums,
        "squares": pattern.squares,
        "noise": pattern.noise,
    }


def _read_label_pattern(node: Node) -> LabelPattern:
    figures = (np.array(node[key], float) for key in ("rows", "blur", "sums", "squares", "noise"))
    return LabelPattern(node["target"], node["classes"], list(map(tuple, node["terms"])), *figures)


def _from_version_1(outline: bytes, planes: bytes) -> Any:
    """That had a line of JSON, then all bins as the differences of 64-bit words, laid out byte by byte."""
    steps, widths, counts = np.frombuffer(planes, np.uint8).reshape(8, -1).T.copy().view("<i8").reshape(3, -1)
    low = np.cumsum(steps, dtype="<i8")
    edges = np.column_stack([low, low + widths]).view("<f8")
    used = 0

    def convert(node: Node) -> Any:
        nonlocal used
        if "pairs" in node:
            return dict(node["pairs"])
        if "segments" in node:
            return node | {"segments": {by: parts.items() for by, parts in node["segments"].items()}}
        if "bin_count" not in node:
            return node
        own = slice(used, used + node["bin_count"])
        used = own.stop
        return {"edges": edges[own].ravel(), "counts": counts[own]}

    return json.loads(outline, object_hook=convert)
