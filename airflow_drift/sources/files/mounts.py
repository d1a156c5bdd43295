"""Lets DuckDB read from object stores through their fsspec file systems, so with Airflow's credentials."""

from datetime import UTC, datetime
from typing import Any

from fsspec import AbstractFileSystem

_BLOCK_BYTES = 1 << 20


class Mounts(AbstractFileSystem):  # type: ignore[misc]
    """One file system for all stores, as two sides may use one scheme with different connections."""

    protocol = "drift"
    cachable = False

    def __init__(self) -> None:
        super().__init__()
        self._files: dict[str, tuple[Any, str]] = {}

    def add(self, mount: str, store: Any, path: str) -> str:
        """Return the address at which DuckDB finds a store's file."""
        address = f"{self.protocol}://{mount}/{path.lstrip('/')}"
        self._files[address] = store, path
        return address

    def glob(self, path: str, *_: Any, **__: Any) -> list[str]:
        return [path]  # the files are listed already

    def info(self, path: str, **_: Any) -> Any:
        store, inner = self._files[self.unstrip_protocol(path)]
        return {"name": path, "type": "file", "size": store.size(inner)}

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(0, UTC)

    def open(self, path: str, *_: Any, **__: Any) -> Any:
        store, inner = self._files[self.unstrip_protocol(path)]
        # A store would read 50 MB ahead, of Parquet columns that may not be wanted.
        return store.open(inner, "rb", block_size=_BLOCK_BYTES)
