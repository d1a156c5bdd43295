"""Simulated tables with a known right answer. The tests run a seeded subset of the same cases."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

FAMILIES = {
    "normal": lambda rng, n: rng.normal(0, 1, n),
    "lognormal": lambda rng, n: rng.lognormal(0, 1, n),
    "poisson": lambda rng, n: rng.poisson(4, n).astype(float),
    "zeros": lambda rng, n: np.where(rng.random(n) < 0.7, 0, rng.lognormal(0, 1, n)),
    "uniform": lambda rng, n: rng.uniform(0, 1, n),
    "t3": lambda rng, n: rng.standard_t(3, n),
}
ONE_OF_EACH = tuple(f"{family}_0" for family in FAMILIES)
LEVEL_SHARES = {
    **{f"levels_{count}": np.full(count, 1 / count) for count in (2, 5, 20, 200)},
    "skewed": (weights := 1 / np.arange(1, 31) ** 1.5) / weights.sum(),
}


def clean_table(rng, rows):
    """20 numeric columns, two of them correlated at 0.8, and 5 of text."""
    columns = {f"{family}_{copy}": draw(rng, rows) for family, draw in FAMILIES.items() for copy in range(3)}
    columns["pair_a"] = rng.normal(0, 1, rows)
    columns["pair_b"] = 0.8 * columns["pair_a"] + 0.6 * rng.normal(0, 1, rows)
    for name, shares in LEVEL_SHARES.items():
        columns[name] = rng.choice([f"v{level}" for level in range(len(shares))], rows, p=shares)
    return pd.DataFrame(columns)


@dataclass(frozen=True)
class Case:
    title: str
    plant: Callable
    """Changes the two tables in place."""
    culprits: tuple[str, ...] = ()
    """What must be named. Anything else that blocks is innocent."""
    warning_will_do: bool = False
    policy: dict = field(default_factory=dict)
    sizes: tuple[tuple[int, int], ...] = ((1500, 1500), (20_000, 20_000))

    def tables(self, size, run):
        rng = np.random.default_rng([zlib.crc32(self.title.encode()), *size, run])
        train, test = (clean_table(rng, rows) for rows in size)
        self.plant(rng, train, test)
        return train, test


def _in_each(change, columns=ONE_OF_EACH):
    def plant(rng, train, test):
        for name in columns:
            test[name] = change(rng, test[name].to_numpy())

    return plant


def _some(share, change):
    return lambda rng, values: np.where(rng.random(len(values)) < share, change(values), values)


def _two_humps(rng, values):
    humps = rng.choice([-0.95, 0.95], len(values)) + rng.normal(0, (1 - 0.95**2) ** 0.5, len(values))
    return values.mean() + values.std() * humps


def _lose_column(rng, train, test):
    del test["normal_0"]


def _copy_rows(rng, train, test):
    copies = len(test) // 10
    test.iloc[:copies] = train.iloc[rng.choice(len(train), copies, replace=False)].to_numpy()


def _target_rate(rate):
    def plant(rng, train, test):
        train["label"] = (rng.random(len(train)) < 0.01).astype(int)
        test["label"] = (rng.random(len(test)) < rate).astype(int)

    return plant


def _move_segment(rng, train, test):
    for table in (train, test):
        table["region"] = rng.choice([f"r{index}" for index in range(10)], len(table))
    for name in ONE_OF_EACH:
        test.loc[test.region == "r3", name] += 1.5 * test[name].std()


_SMOOTH = [f"{family}_{copy}" for family in ("normal", "uniform", "t3") for copy in range(3)]
_LARGE = ((20_000, 20_000),)

CLEAN = Case(
    "No drift",
    lambda rng, train, test: None,
    sizes=((200, 200), (2000, 200), (1500, 1500), (15_000, 1500), (20_000, 20_000)),
)
HARMLESS = Case(
    "Harmless shift of 0.05 sd",
    _in_each(lambda rng, values: values + 0.05 * values.std(), _SMOOTH),
    sizes=((1500, 1500), (20_000, 20_000), (1_000_000, 1_000_000)),
)
FAULTS = (
    Case("Mean moves 0.8 sd", _in_each(lambda rng, x: x + 0.8 * x.std()), ONE_OF_EACH),
    Case("3 times the spread", _in_each(lambda rng, x: x.mean() + 3 * (x - x.mean())), ONE_OF_EACH),
    Case("Splits in two humps", _in_each(_two_humps), ONE_OF_EACH, warning_will_do=True),
    Case("30% become NULL", _in_each(_some(0.3, lambda x: np.nan)), ONE_OF_EACH),
    Case("5% become -9999", _in_each(_some(0.05, lambda x: -9999)), ONE_OF_EACH),
    Case("10% multiplied by 100", _in_each(_some(0.1, lambda x: 100 * x)), ONE_OF_EACH),
    Case("Goes constant", _in_each(lambda rng, x: np.median(x)), ONE_OF_EACH),
    Case("A new level takes 20%", _in_each(_some(0.2, lambda x: "NEW"), LEVEL_SHARES), tuple(LEVEL_SHARES)),
    Case("Column missing from test", _lose_column, ("normal_0",)),
    Case("Correlation flips", _in_each(lambda rng, x: -x, ["pair_b"]), ("pair_a", "pair_b")),
    Case("10% of test copied from train", _copy_rows, ("overlap",)),
    Case(
        "Half of 200 levels vanish",
        _in_each(lambda rng, x: rng.choice([f"v{level}" for level in range(100)], len(x)), ["levels_200"]),
        ("levels_200",),
    ),
    Case("Target rate 1% to 10%", _target_rate(0.1), ("label",), policy={"target": "label"}, sizes=_LARGE),
    Case("Target rate 1% to 0", _target_rate(0), ("label",), policy={"target": "label"}, sizes=_LARGE),
    Case("A segment of 10% moves 1.5 sd", _move_segment, ONE_OF_EACH, policy={"segments": ["region"]}),
)


def caught(case, report):
    """The culprits that the report names."""
    statuses = ("block", "warn", "inconclusive") if case.warning_will_do else ("block",)
    segment = "r3" if "segments" in case.policy else None
    found = [f for f in report.findings if f.status in statuses and f.segment_value == segment]
    return {name for f in found for name in (f.feature or f.measure, f.other_feature)} & set(case.culprits)
