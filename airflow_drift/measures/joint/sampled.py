"""The sample as the joint measures take it, and what their findings share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.subjects import ColumnPair, TablePair
from airflow_drift.profiles.tables import Side
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.joint.links import Link
from airflow_drift.stats.joint.rows import Rows, arrange

FEWEST_ROWS = 30
_MOST_ROWS = 6000
_MOST_CELLS = 600_000
_SIDES: tuple[Side, Side] = ("train", "test")


@dataclass(frozen=True)
class Joint:
    names: list[str]
    """The features, and then the target if there is one."""
    rows: Rows

    @cached_property
    def thinned(self) -> Rows:
        """Fewer rows of a wider table, so that the work has a bound."""
        return self.rows.thinned(min(_MOST_ROWS, _MOST_CELLS // len(self.names)))


def joint_of(tables: TablePair) -> Joint | None:
    """None without features, or without enough rows of both sides."""
    features = [each for name in tables.covered if _is_coded_alike(tables, each := tables.columns[name])]
    if not features or tables.train.rows < 2 * FEWEST_ROWS or tables.test.rows < FEWEST_ROWS:
        return None
    target = [tables.target] if tables.target and _is_coded_alike(tables, tables.target) else []
    columns = [*features, *target]
    sizes = [len(tables.sample.by_side[side][features[0].name]) for side in _SIDES]
    values = np.empty((len(columns), sum(sizes)))
    for row, column in zip(values, columns, strict=True):
        row[: sizes[0]] = tables.sample.by_side["train"][column.name]
        if column.is_on_both_sides:
            row[sizes[0] :] = tables.sample.by_side["test"][column.name] + _change_of_origin(tables, column)
        else:
            row[sizes[0] :] = np.nan
    is_levels = np.array([tables.is_text(column.name) for column in columns])
    is_test = np.arange(sum(sizes)) >= sizes[0]
    rows = arrange(values, is_levels, is_test, *_places(tables, sizes), len(features))
    return Joint([column.name for column in columns], rows)


def _places(tables: TablePair, sizes: list[int]) -> tuple[Floats, Floats, Floats]:
    """Each row's period, time and group."""
    periods, times, groups = np.full((3, sum(sizes)), np.nan)
    if tables.timeline:
        periods[: sizes[0]] = tables.sample_periods
        times[:] = np.concatenate([tables.sample_times(side) for side in _SIDES])
    if tables.group and all(tables.group in tables.sample.by_side[side] for side in _SIDES):
        groups[:] = np.concatenate([tables.sample.by_side[side][tables.group] for side in _SIDES])
    return periods, times, groups


def _is_coded_alike(tables: TablePair, column: ColumnPair) -> bool:
    """A level that is 1 on one side and '1' on the other has two codes."""
    is_mixed = column.is_on_both_sides and (column.train.type == "text") != (column.test.type == "text")
    return not (is_mixed and tables.is_text(column.name))


def _change_of_origin(tables: TablePair, column: ColumnPair) -> float:
    """The sample has each side's numbers less its own origin."""
    train, test = column.train.numbers, column.test.numbers
    is_hashed = column.train.type == "text" and tables.is_text(column.name)
    return float(test.origin - train.origin) if train and test and not is_hashed else 0


def without_train_rows(measure: str, message: str) -> Finding:
    return Finding(
        measure=measure,
        reason="baseline_has_no_rows",
        message=f"{message}, as a baseline keeps no rows",
    )


def sizes_of(rows: Rows) -> dict[str, Any]:
    return {"n_train": int((~rows.is_test).sum()), "n_test": int(rows.is_test.sum())}


def note_on(rows: Rows, tables: TablePair) -> str:
    return " (on a sample)" if len(rows.part) < tables.train.rows + tables.test.rows else ""


def fields_of(link: Link, measure: Measure) -> dict[str, Any]:
    """What a finding says of a link: its strength on each side, and in train's periods."""
    fields: dict[str, Any] = {"train_value": link.train, "test_value": link.test, "size": max(link.lost, 0)}
    if link.novelty is None or link.lost < measure.noticeable:
        return fields
    low, high = link.good_periods.min(), link.good_periods.max()
    return fields | {
        "novelty": link.novelty,
        "precedent": f"earlier periods had {low:.2f} to {high:.2f}",
        "usual_low": low,
        "usual_high": high,
    }


def worst_skill(
    skills: Sequence[Link], what: str, note: str, measure: Measure
) -> tuple[Link, dict[str, Any]]:
    """The skill at telling the label that test has most surely lost, and that in words."""
    worst = max(skills, key=lambda skill: round((skill.drop - 3 * skill.variance**0.5) / skill.train, 9))
    message, advice = f"{what} {formatting.change(round(worst.train, 2), round(worst.test, 2))}{note}", None
    if worst.is_reversed:
        message, advice = f"labels look flipped: {message}", "Check which value stands for which outcome."
    elif worst.lost >= (measure.warn or 0):
        message = f"labels follow the features less than in train: {message}"
        advice = "Check the join that attaches the labels, and whether their definition has changed."
    return worst, {"message": message, "advice": advice}
