"""The rows of predictions as arrays, for metrics of the user's own."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from airflow_drift.errors import UsageError
from airflow_drift.measures.model.evaluation import Evaluation
from airflow_drift.profiles.requests import RowsOf
from airflow_drift.profiles.tables import Side
from airflow_drift.stats.distributions import Counts
from airflow_drift.stats.predictions import Group

MAX_ROWS = 10_000_000
"""The most rows a side that are held in memory for them."""
ROLES = ("label", "score", "prediction")
"""Parameters that stand for the check's own columns, whatever those are called."""


@dataclass(frozen=True)
class Rows:
    model: Evaluation
    side: Side
    columns: dict[str, NDArray[Any]]
    """Floats with NaN, or text with None."""
    codes: dict[str, Counts]
    """Of the columns that were read as text too: equal where the values are, and -1 where missing."""

    def __len__(self) -> int:
        return len(self.columns[self.model.columns.output])

    def take(self, places: NDArray[Any]) -> Self:
        columns, codes = (
            {name: each[places] for name, each in held.items()} for held in (self.columns, self.codes)
        )
        return replace(self, columns=columns, codes=codes)

    def with_output(self, name: str) -> Self:
        """Those with a label or prediction in this column that the built-in metrics would use too."""
        values = self.columns[name]
        if values.dtype == object:
            return self.take(values.astype(bool))
        return self.take(~np.isnan(values) if self.model.outputs == "scores" else np.isfinite(values))

    def places_by(self, name: str) -> list[Counts]:
        """The rows of each value of a column, but for missing."""
        codes = self.codes[name]
        order = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
        return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(order) else []

    def given_as(self, parameter: str, output: str) -> NDArray[Any]:
        model = self.model
        name = {"label": model.columns.label, "score": output, "prediction": output}.get(parameter, parameter)
        values = self.columns[name]
        if parameter == "prediction" and model.outputs == "scores":
            return np.asarray(values >= model.cutoff_for(self.side, name), dtype=float)
        return values


def rows_by_segment(
    model: Evaluation, side: Side, takes: tuple[str, ...], by: tuple[str, ...]
) -> dict[Group, Rows]:
    rows = model.remember(_read, side, takes)
    if not by:
        return {(): rows}
    [column] = by
    parts = [*rows.places_by(column), np.flatnonzero(rows.codes[column] < 0)]
    return {(rows.columns[_as_text(column)][part[0]],): rows.take(part) for part in parts if len(part)}


def _as_text(column: str) -> str:
    """Where a segment's names are kept, apart from its values, which may be numbers."""
    return f"\0{column}"


def _read(model: Evaluation, side: Side, takes: tuple[str, ...]) -> Rows:
    """In an order that does not depend on the source's, and that follows no column."""
    profile, columns = model.profiles[side], model.columns
    if profile.rows > MAX_ROWS:
        raise UsageError(
            f"A metric of your own gets its rows in memory, up to {MAX_ROWS:,} a side, and {side} has "
            f"{profile.rows:,}. Evaluate on fewer rows, or take the metric out of `measures`."
        )
    own = [
        name for name in (columns.label, columns.output, columns.champion) if name and name in profile.columns
    ]
    further = [name for name in takes if name not in ROLES]
    classes = {"classes": own, "scores": [name for name in own if name == columns.label]}.get(
        model.outputs, []
    )
    numbers = [name for name in own if name not in classes]
    numbers += [name for name in further if profile.columns[name].is_numeric]
    labels = list(dict.fromkeys([*classes, *further, *model.policy.segments]))

    read = model.summary(RowsOf(side, numbers, labels))
    keys = list(map(str, range(len(read))))
    table = pa.table(read, keys).sort_by([(key, "ascending") for key in keys])
    table = table.take(np.random.default_rng(0).permutation(len(table)))
    found, codes = {}, {}
    for name, text in zip(labels, table.columns[len(numbers) :], strict=True):
        distinct = text.unique().drop_null()
        codes[name] = pc.index_in(text, distinct).fill_null(-1).to_numpy()
        found[name] = found[_as_text(name)] = np.array([*distinct.to_pylist(), None], dtype=object)[
            codes[name]
        ]
    found |= {name: each.to_numpy() for name, each in zip(numbers, table.columns, strict=False)}

    is_text = any(profile.columns[name].type == "text" for name in classes if name != columns.champion)
    for name in classes:
        found[name] = _as_classes(found[name], model.positive, is_text)
    rows = Rows(model, side, found, codes).with_output(columns.output)
    return rows.with_output(columns.label) if columns.label in own else rows


def _as_classes(names: NDArray[Any], positive: str | None, is_text: bool) -> NDArray[Any]:
    """0 and 1 for two classes; for more, their names or numbers as the table has them."""
    if positive is None and is_text:
        return names
    is_known = names.astype(bool)
    values = np.full(len(names), np.nan)
    values[is_known] = names[is_known] if positive is None else names[is_known] == positive
    return values
