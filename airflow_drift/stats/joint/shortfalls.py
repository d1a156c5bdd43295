"""Labels that hold a default, such as 0, where the features call for something else."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.joint.links import Link, link_of
from airflow_drift.stats.joint.rows import Flags, Rows

_LATEST_SHARES = (0.5, 0.3, 0.2, 0.1, 0.05)


@dataclass(frozen=True, eq=False)
class Shortfalls:
    rows: Rows
    is_set: Flags
    """Whether the row's label is other than the default."""
    chances: Floats
    """The model's probability that the label is set."""

    def among_surest(self) -> Link:
        """The share that is set among the rows with the best chances: half as many as are set in train."""
        is_train = ~self.rows.is_test
        is_sure = self.chances >= np.quantile(self.chances[is_train], 1 - self.is_set[is_train].mean() / 2)
        return link_of((self.is_set & is_sure).astype(float), is_sure.astype(float), self.rows)

    def overall(self) -> list[Link]:
        """How many are set for each row, and for each that the model expects."""
        return [
            link_of(self.is_set.astype(float), most, self.rows)
            for most in (np.ones(len(self.chances)), self.chances)
        ]

    def among_latest(self) -> Iterator[tuple[float, Link, Link]]:
        """Set labels over expected ones: in the latest rows of each period, and in the earlier rows.

        It yields ever smaller shares of latest rows, since late labels show most at the very end.
        """
        times = self.rows.times
        later = np.full(len(times), np.nan)
        for part in self.rows.parts:
            if len(known := np.sort(times[part][~np.isnan(times[part])])):
                later[part] = 1 - known.searchsorted(times[part]) / len(known)
        later[np.isnan(times)] = np.nan
        for share in _LATEST_SHARES:
            if (is_latest := later <= share * 1.001)[self.rows.is_test].any():
                latest, before = (
                    link_of((self.is_set & each).astype(float), self.chances * each, self.rows)
                    for each in (is_latest, later > share * 1.001)
                )
                yield float(is_latest[self.rows.is_test].mean()), latest, before
