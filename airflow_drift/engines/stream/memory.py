"""How `memory_limit` is shared out, and where arrays go once their share is used up."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import IO, Self, TypeAlias

import pyarrow as pa

from airflow_drift.core.monitor import Monitor
from airflow_drift.core.threads import Key, Result, ThreadGroup
from airflow_drift.errors import UsageError

Handle: TypeAlias = Callable[[], pa.Array]
"""Fetches one array, from memory or from disk."""

_LIBRARIES = 300 * 2**20
"""Left for the interpreter, its libraries and the drivers' buffers."""
_PER_COLUMN = 300 * 2**10
"""Left for each column of each side: a driver's buffers for it, and its profile."""
_LEAST_WORKSPACE = 2**16
_ROOMY_WORKSPACE = 64 * 2**20


@dataclass(frozen=True)
class Budget:
    """Sizes in bytes. They decide how the work is cut up, and never its result."""

    workers: int
    rows_kept: int
    """For the rows of one side."""
    workspace: int
    """For the column that one worker is on."""
    batch: int

    @classmethod
    def within(cls, memory_limit: int, columns: int, has_segments: bool) -> Self:
        free = max(memory_limit - _LIBRARIES - columns * _PER_COLUMN, memory_limit // 4)
        for_work = free // 3
        workers = max(1, min(pa.cpu_count(), 8, for_work // _ROOMY_WORKSPACE))
        workspace = max(for_work // workers, _LEAST_WORKSPACE)
        # The profiles of many small segments are exact, so they can be as large as the rows themselves.
        rows_kept = free // (32 if has_segments else 4)
        return cls(workers, rows_kept, workspace, min(workspace // 4, 32 * 2**20))


class Chunks:
    """A column as a series of arrays, which can be gone through again and again."""

    def __init__(self) -> None:
        self.handles: list[Handle] = []
        self.rows = 0

    def add(self, handle: Handle, rows: int) -> None:
        self.handles.append(handle)
        self.rows += rows

    def __iter__(self) -> Iterator[pa.Array]:
        return (fetch() for fetch in self.handles)

    def map(self, convert: Callable[..., pa.Array], *others: "Chunks") -> "Chunks":
        """Convert each array, with those of other columns of the same rows, whenever it is fetched."""
        mapped = Chunks()
        mapped.rows = self.rows
        aligned = zip(self.handles, *(other.handles for other in others), strict=True)
        mapped.handles = [partial(_fetch_converted, convert, handles) for handles in aligned]
        return mapped


def _fetch_converted(convert: Callable[..., pa.Array], handles: Iterable[Handle]) -> pa.Array:
    return convert(*(fetch() for fetch in handles))


class SpillStore:
    """Keeps arrays in memory up to `room` bytes, and the rest in a temporary file that has no name.

    One thread puts; any may fetch. `checkpoint` is called on the way in and out, to allow cancelling.
    """

    def __init__(self, room: int, checkpoint: Callable[[], None]) -> None:
        self._room = room
        self._checkpoint = checkpoint
        self._file: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            with suppress(OSError):  # It tries again to write what a full disk refused.
                self._file.close()

    def put(self, array: pa.Array) -> Handle:
        if (size := array.nbytes) > self._room:
            return self.put_on_disk(array)
        self._room -= size
        return partial(self._hand_back, array)

    def put_on_disk(self, array: pa.Array) -> Handle:
        self._checkpoint()
        batch = pa.RecordBatch.from_arrays([array], [""])
        with _explaining_disk_errors():
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            start = self._file.tell()
            with pa.ipc.new_stream(self._file, batch.schema) as writer:
                writer.write_batch(batch)
            self._file.flush()
            return partial(self._read, self._file, start, self._file.tell() - start)

    def _hand_back(self, array: pa.Array) -> pa.Array:
        self._checkpoint()
        return array

    def _read(self, file: IO[bytes], start: int, size: int) -> pa.Array:
        self._checkpoint()
        # Not mapped: mapped pages would count as this process's memory.
        with _explaining_disk_errors():
            return pa.ipc.open_stream(os.pread(file.fileno(), size, start)).read_next_batch().column(0)


@dataclass(frozen=True)
class Workspace:
    """What one worker may use for one job: this many bytes, and a spill store for the overflow."""

    size: int
    spill: SpillStore


class Workers:
    """Runs jobs in workspaces: `count` at a time, however many threads hand them in."""

    def __init__(self, budget: Budget, count: int, monitor: Monitor, checkpoint: Callable[[], None]) -> None:
        self.count = count
        self._size, self._monitor, self._checkpoint = budget.workspace, monitor, checkpoint
        self._turns = threading.Semaphore(count)

    @contextmanager
    def workspace(self) -> Iterator[Workspace]:
        with SpillStore(self._size // 3, self._checkpoint) as spill:
            yield Workspace(self._size, spill)

    def run_one(self, job: Callable[[Workspace], Result], step: str) -> Result:
        return self.run({step: job}, step)[step]

    def run(self, jobs: Mapping[Key, Callable[[Workspace], Result]], step: str) -> dict[Key, Result]:
        def in_turn(key: Key) -> Result:
            with self._turns, self.workspace() as workspace:
                return jobs[key](workspace)

        return ThreadGroup(self._monitor).run({key: partial(in_turn, key) for key in jobs}, self.count, step)


@contextmanager
def _explaining_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"The rows do not fit in memory_limit, and a temporary file for the rest failed: "
            f"{error.strerror or error}. Point TMPDIR at a writable disk with room for the compared columns, "
            "raise memory_limit, or use engine='pushdown'."
        ) from error
