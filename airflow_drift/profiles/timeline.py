"""The time column, and where test lies on it."""

from dataclasses import dataclass

from airflow_drift.profiles.periods import end_of, period_of, start_of
from airflow_drift.profiles.requests import DerivedColumn


@dataclass(frozen=True)
class Timeline:
    """Times are in seconds since 1970."""

    column: str
    unit: str
    is_declared: bool
    """Whether the policy gave the unit, and so promises whole periods."""

    first: float
    last: float
    """`first` and `last` leave out late rows and outliers. They are single rows' times, so never shown."""

    shown: tuple[float, float] | None = None
    """The same, drawn in until enough rows lie beyond each end to show or store it."""

    due: float = 0
    """The seconds that earlier runs covered, if test falls well short of them."""

    @property
    def seconds(self) -> DerivedColumn:
        return DerivedColumn(self.column, "seconds")

    @property
    def number(self) -> int:
        """Of test's last period."""
        return period_of(self.last, self.unit)

    @property
    def span(self) -> tuple[float, float]:
        """The whole periods that test lies in."""
        return start_of(period_of(self.first, self.unit), self.unit), end_of(self.number, self.unit)
