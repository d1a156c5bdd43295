"""The `Engine` protocol over rows that were read once and stored by column."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa

from airflow_drift.core.monitor import Monitor
from airflow_drift.core.threads import ROWS_WORTH_THREADS, ThreadGroup
from airflow_drift.engines.contract import ProfileRequest, Selection
from airflow_drift.engines.stream import cells, predictions, rows
from airflow_drift.engines.stream.columns import profile_column
from airflow_drift.engines.stream.groups import Grouping, group_rows, split
from airflow_drift.engines.stream.hashing import Hashes, cell_keys
from airflow_drift.engines.stream.memory import Budget, Chunks, Shelf, Workspace
from airflow_drift.engines.stream.numbers import exact_allowance
from airflow_drift.engines.stream.reading import StoredColumn, StoredTable, read_table
from airflow_drift.profiles.tables import ColumnProfile, Overlap, Side, TableProfile
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.predictions import Errors, Group, Scores

Key = TypeVar("Key")
Result = TypeVar("Result")


class StreamEngine:
    """Reads both sides at once, and each once. Use it in a ``with`` block, which frees its files."""

    name = "stream"

    def __init__(self, selections: Mapping[Side, Selection], memory_limit: int, monitor: Monitor) -> None:
        self._selections = selections
        self._memory_limit = memory_limit
        self._monitor = monitor
        self._threads = ThreadGroup(monitor)
        self._shelves = ExitStack()
        self._tables: dict[Side, StoredTable] = {}
        self._profiles: dict[Side, TableProfile] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._tables.clear()
        self._profiles = {}
        self._shelves.close()

    def profile(self, request: ProfileRequest) -> dict[Side, TableProfile]:
        columns = sum(len(selection.columns) for selection in self._selections.values())
        self._budget = Budget.within(self._memory_limit, columns, has_segments=bool(request.segments))
        reads = {side: partial(self._read, side, request.segments) for side in self._selections}
        self._tables = self._threads.run(reads, workers=2)

        groupings = {
            side: {
                name: group_rows(table, [name], self._shelf(self._budget.rows_kept // len(request.segments)))
                for name in request.segments
                if name in table.columns
            }
            for side, table in self._tables.items()
        }
        jobs = {
            (side, name): partial(self._profile_column, table, name, groupings[side], request)
            for side, table in self._tables.items()
            for name in table.columns
        }
        done = self._work(jobs, "profiling columns")
        for side, table in self._tables.items():
            segments = {
                by: {
                    group[0]: TableProfile(
                        size, {name: done[side, name][by, group] for name in table.columns}
                    )
                    for group, size in grouping.sizes.items()
                }
                for by, grouping in groupings[side].items()
            }
            whole = {name: done[side, name][None] for name in table.columns}
            self._profiles[side] = TableProfile(table.rows, whole, segments)
        return dict(self._profiles)

    def sample(self, names: Sequence[str], as_codes: Collection[str] = ()) -> dict[Side, Floats]:
        def floats(side: Side, name: str) -> Chunks:
            column, numbers = self._tables[side].columns[name], self._profiles[side].columns[name].numbers
            if name in as_codes and column.type in ("text", "time"):
                return column.chunks.map(rows.float_codes)
            return column.chunks.map(partial(rows.less_origin, origin=numbers.origin if numbers else 0))

        jobs = {
            side: partial(rows.sample_rows, {name: floats(side, name) for name in names})
            for side, table in self._tables.items()
            if table.columns.keys() >= set(names)
        }
        return self._work(jobs, "sampling rows")

    def overlap(self, names: Sequence[str]) -> Overlap:
        def keys_of(name: str) -> Callable[[pa.Array], Hashes]:
            as_numbers = all(profile.columns[name].numbers for profile in self._profiles.values())
            is_single = any(table.columns[name].source.single_precision for table in self._tables.values())
            return partial(cell_keys, text_as_numbers=as_numbers, single_precision=is_single)

        keys = {name: keys_of(name) for name in names}
        with ExitStack() as shelves:
            jobs = {
                side: partial(
                    rows.hash_table,
                    {name: table.columns[name].chunks for name in names},
                    keys,
                    shelves.enter_context(self._scratch_shelf()),
                )
                for side, table in self._tables.items()
            }
            hashes = self._threads.run(jobs, self._workers(), "comparing rows")
            return self._in_workspace(partial(rows.count_overlap, hashes["train"], hashes["test"]))

    def counts(self, side: Side, by: Sequence[str]) -> dict[Group, int]:
        return self._in_workspace(lambda workspace: group_rows(self._tables[side], by, workspace.shelf).sizes)

    def scores(
        self, side: Side, score: str, by: Sequence[str], cutoff: float, paired_with: str | None = None
    ) -> dict[Group, Scores]:
        if self._tables[side].columns[score].source.single_precision:
            cutoff = float(np.float32(cutoff))

        def summarise(chunks: Chunks, groups: int, workspace: Workspace) -> Scores | None:
            paired = paired_with is not None
            return predictions.summarise_scores(chunks, cutoff, paired, exact_allowance(groups), workspace)

        return self._by_group(side, [score, paired_with], by, summarise, f"summarising {side} scores")

    def errors(
        self, side: Side, label: str, prediction: str, by: Sequence[str], champion: str | None = None
    ) -> dict[Group, Errors]:
        def summarise(chunks: Chunks, groups: int, workspace: Workspace) -> Errors | None:
            return predictions.summarise_errors(chunks, champion is not None, workspace)

        return self._by_group(
            side, [label, prediction, champion], by, summarise, f"summarising {side} errors"
        )

    def _read(self, side: Side, segments: Sequence[str]) -> StoredTable:
        def advance(done: int) -> None:
            self._threads.checkpoint()
            self._monitor.advance(f"reading {side} rows", done)

        shelf = self._shelf(self._budget.rows_kept)
        table = read_table(self._selections[side], segments, shelf, self._budget.batch, advance)
        self._monitor.advance(f"reading {side} rows", table.rows, table.rows)
        return table

    def _profile_column(
        self,
        table: StoredTable,
        name: str,
        groupings: Mapping[str, Grouping],
        request: ProfileRequest,
        workspace: Workspace,
    ) -> dict[tuple[str, Group] | None, ColumnProfile]:
        """The whole column under None, and each segment under its column and value."""
        column, as_levels = table.columns[name], name in request.as_levels
        allowance = exact_allowance(len(table.columns))
        whole = profile_column(column, name in request.as_numbers, as_levels, allowance, workspace)
        profiles: dict[tuple[str, Group] | None, ColumnProfile] = {None: whole}

        def profile_segments(by: str, workspace: Workspace) -> None:
            for group, chunks in split(column.chunks, groupings[by], workspace).items():
                part: StoredColumn = replace(
                    column, chunks=chunks.map(cells.encode) if column.type == "text" else chunks
                )
                profiles[by, group] = profile_column(
                    part, bool(whole.numbers), as_levels, allowance, workspace
                )

        allowance = exact_allowance(len(table.columns) * sum(len(each.sizes) for each in groupings.values()))
        for by in groupings:
            self._in_workspace(partial(profile_segments, by))
        return profiles

    def _by_group(
        self,
        side: Side,
        names: Sequence[str | None],
        by: Sequence[str],
        summarise: Callable[[Chunks, int, Workspace], Result | None],
        step: str,
    ) -> dict[Group, Result]:
        table = self._tables[side]
        first, *others = (table.columns[name].chunks for name in names if name is not None)

        def work(workspace: Workspace) -> dict[Group, Result | None]:
            grouping = group_rows(table, by, workspace.shelf)
            groups = split(first.map(predictions.side_by_side, *others), grouping, workspace)
            return self._work(
                {group: partial(summarise, part, len(groups)) for group, part in groups.items()}, step
            )

        return {group: result for group, result in self._in_workspace(work).items() if result is not None}

    def _shelf(self, room: int) -> Shelf:
        """A shelf that lasts as long as the engine."""
        return self._shelves.enter_context(Shelf(room, self._threads.checkpoint))

    def _scratch_shelf(self) -> Shelf:
        return Shelf(self._budget.workspace // 3, self._threads.checkpoint)

    def _workers(self) -> int:
        is_long = any(table.rows >= ROWS_WORTH_THREADS for table in self._tables.values())
        return self._budget.workers if is_long else 1

    def _work(self, jobs: Mapping[Key, Callable[[Workspace], Result]], step: str) -> dict[Key, Result]:
        housed = {key: partial(self._in_workspace, job) for key, job in jobs.items()}
        return self._threads.run(housed, self._workers(), step)

    def _in_workspace(self, job: Callable[[Workspace], Result]) -> Result:
        with self._scratch_shelf() as shelf:
            return job(Workspace(self._budget.workspace, shelf))
