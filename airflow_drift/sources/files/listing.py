"""Which files a `File` stands for."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module
from typing import Any, Literal

import fsspec

from airflow_drift.core.specs import File
from airflow_drift.errors import DriftError, MissingSourceError, OutageError, SourceError, UsageError
from airflow_drift.sources.secrets import scrub

_ENDINGS: dict[Literal["parquet", "csv"], str] = {
    "parquet": r"\.(parquet|parq|pq)$",
    "csv": r"\.(csv|tsv|txt)(\.gz)?$",
}
_TABLE_FORMATS = re.compile(r"/_delta_log/|/\.hoodie/|/metadata/[^/]*\.metadata\.json$")


@dataclass(frozen=True)
class Listing:
    store: Any
    """An fsspec file system."""
    paths: list[str]
    root: str
    """The folder that holds them all: the path up to its first wildcard."""
    format: Literal["parquet", "csv"]


def list_files(file: File) -> Listing:
    with storage_errors(file):
        store, pattern = _store(file)
        store.invalidate_cache()  # a sensor must see what has come since it last looked
        if store.isfile(pattern):
            return Listing(store, [pattern], pattern.rpartition("/")[0], _format(file, [pattern]))
        fixed, *wildcard = re.split(r"[*?\[]", pattern, maxsplit=1)
        root = fixed.rpartition("/")[0] if wildcard else pattern
        found = store.glob(pattern, detail=True) if wildcard else {}
        for folder in (
            [path for path, about in found.items() if about["type"] == "directory"] if wildcard else [root]
        ):
            found |= store.find(folder, detail=True)
    if any(map(_TABLE_FORMATS.search, found)):
        raise UsageError(
            f"{file.shown_name} is a Delta, Iceberg or Hudi table, whose folder also holds deleted rows."
            " Read it through a database, such as Trino."
        )
    # Writers keep their markers and unfinished work under names like _SUCCESS and .part.crc.
    paths = sorted(
        path
        for path, about in found.items()
        if about["type"] != "directory"
        and about["size"]
        and not re.search(r"/[._][^/=]*(/|$)", path[len(root) :])
    )
    if not paths:
        raise MissingSourceError(f"There is no file at {file.shown_name}.{_advice(store, pattern)}")
    return Listing(store, paths, root, _format(file, paths))


@contextmanager
def storage_errors(file: File) -> Iterator[None]:
    """Each store fails with its own SDK's exceptions, of which fsspec turns the common ones into Python's."""
    try:
        yield
    except DriftError:
        raise
    except Exception as error:
        raise storage_error(file, type(error).__name__, str(error)) from None


def storage_error(file: File, kind: str, message: str) -> DriftError:
    said = scrub(message.partition("\n")[0], (), file.redacted()).rstrip(". ")
    if kind == "FileNotFoundError":
        return MissingSourceError(f"There is no file at {file.shown_name}.")
    if kind in ("ImportError", "ModuleNotFoundError"):
        return UsageError(f"{file.shown_name} cannot be read: {said}.")
    if re.search("Connect|Timeout|Expired|Payload|Incomplete|^OSError$", kind):
        return OutageError(f"{file.shown_name} is not available: {said}. Check the store, then try again.")
    return SourceError(f"{file.shown_name} cannot be read ({kind}: {said}). Check the path and the rights.")


def _store(file: File) -> tuple[Any, str]:
    """The file system, and the path as it spells paths."""
    path = str(file.path)
    if not file.conn_id:
        store, pattern = fsspec.core.url_to_fs(path)
        return store, pattern
    if "://" not in path:
        raise UsageError(f"{file.shown_name} is on disk, so it takes no conn_id. Drop it, or give a URL.")
    scheme, _, rest = path.partition("://")
    # Imported by name, as nothing else here needs Airflow.
    store = import_module("airflow_drift.hooks.connections").store_for(scheme, file.conn_id)
    return store, re.sub(r"^([^/@]*)@[^/]*", r"\1", rest).rstrip("/")  # Azure's has container@account


def _format(file: File, paths: list[str]) -> Literal["parquet", "csv"]:
    for name, ending in _ENDINGS.items():
        if file.format == name or (
            not file.format and all(re.search(ending, path.lower()) for path in paths)
        ):
            return name
    raise UsageError(
        f"{file.shown_name} must be all Parquet or all CSV, by the files' endings. Narrow it with a"
        ' pattern such as *.parquet, save a workbook as CSV, or give the format as "parquet" or "csv".'
    )


def _advice(store: Any, pattern: str) -> str:
    folder, _, name = pattern.rpartition("/")
    try:
        siblings = [path.rpartition("/")[2] for path in store.ls(folder, detail=False)]
    except Exception:  # advice must not hide the error that it is for
        siblings = []
    nearest = [other for other in get_close_matches(name, siblings, n=2) if other != name]
    return f" Did you mean {nearest[0]!r}?" if nearest else " Check the path."
