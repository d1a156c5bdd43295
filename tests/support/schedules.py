"""A weekly table, and a check that runs on it week after week by either route."""

import numpy as np
import pandas as pd

from airflow_drift import Baseline, accept, compare

MONDAY = pd.Timestamp("2024-01-01")


def week(number, rows=400, seed=0, days=7):
    """A steady period of so many days."""
    rng = np.random.default_rng([seed, number])
    seconds = np.sort(rng.uniform(0, days * 86_400, rows)) + number * days * 86_400
    return pd.DataFrame(
        {
            "at": MONDAY + pd.to_timedelta(seconds.astype(int), "s"),
            "price": rng.lognormal(3, 0.4, rows).round(2),
            "age": rng.normal(40, 10, rows).round(1),
            "shop": rng.choice(["north", "south", "web"], rows),
        }
    )


def in_cents(table):
    return table.assign(price=table.price * 100)


def with_nulls(table, share=0.3, name="price"):
    return table.assign(**{name: table[name].mask(np.arange(len(table)) * 0.618034 % 1 < share)})


def doubled(table):
    return pd.concat([table, table], ignore_index=True)


class Schedule:
    """`route` is "rows" for the `window` periods before as train, or "baseline" for their stored runs."""

    def __init__(self, url, route="rows", window=8, periods=(), policy=None, days=7):
        self.url, self.route, self.window, self.policy, self.days = url, route, window, policy, days
        self.periods, self.reports = [], []
        for period in periods:
            if route == "rows" and len(self.periods) < window:
                self.periods.append(period)
            else:
                self.run(period)

    def run(self, test, policy=None):
        self.periods.append(test)
        return self.again(policy)

    def again(self, policy=None):
        *earlier, test = self.periods
        is_stored = self.route == "baseline"
        train = Baseline("s", window=self.window) if is_stored else pd.concat(earlier[-self.window :])
        on = MONDAY + pd.Timedelta(days=self.days * len(earlier))
        report = compare(train, test, name="s", history=self.url, data_time=on, policy=policy or self.policy)
        self.reports.append(report)
        return report

    def weeks(self, count, change=pd.DataFrame, policy=None):
        """The next weeks' blocking features."""
        return [self.run(change(week(len(self.periods))), policy).blocking_features for _ in range(count)]

    def accept(self, report=None, **options):
        accept((report or self.reports[-1]).history_id, reason="it is right", history=self.url, **options)

    def calls(self, periods):
        """Which of these periods block, if each block is accepted."""
        called = []
        for number, period in enumerate(periods):
            if self.run(period).verdict == "block":
                called.append(number)
                self.accept()
        return called
