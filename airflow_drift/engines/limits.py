"""What either engine says when the input is past a limit."""

from collections import Counter
from collections.abc import Iterable, Sequence

from airflow_drift.engines.contract import MAX_GROUPS, MAX_PERIODS, MAX_SEGMENTS
from airflow_drift.errors import UsageError
from airflow_drift.profiles.requests import DerivedColumn, Field
from airflow_drift.sources.contract import Column


def require_segmentable(name: str, column: Column) -> None:
    if column.type == "other":
        raise UsageError(
            f"Column {name!r} is {column.type_name}, which cannot be a segment. Cast it to text."
        )


def require_few_segments(segments: Iterable[Sequence[Field | None]]) -> None:
    """For pairs of a column and a value."""
    values = Counter(column for column, value in segments if value is not None)
    if values.total() > MAX_SEGMENTS:
        raise UsageError(
            f"The segment columns have over {MAX_SEGMENTS} values between them, most of them in "
            f"{values.most_common(1)[0][0]!r}. Segment by a column with fewer values, or group its values "
            "in a query."
        )


def too_many_groups(by: Sequence[Field]) -> UsageError:
    names = ", ".join(repr(str(name)) for name in by)
    return UsageError(
        f"The values of {names} make over {MAX_GROUPS:,} combinations, too many "
        "for classes. Name columns that hold classes, or judge the model as a regression."
    )


def require_few_periods(by: DerivedColumn, periods: int) -> None:
    if periods > MAX_PERIODS:
        raise UsageError(
            f"Column {by.column!r} makes over {MAX_PERIODS:,} groups by {by.name}. Choose a longer `period`."
        )
