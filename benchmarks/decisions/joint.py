"""Faults that only whole rows show: labels that part from their features, and columns in the wrong rows.

Each has a clean control, which is the same table without the fault.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.decisions.scenarios import Case

_SIZES = ((1500, 1500), (20_000, 2000))
_WEEKS = 12
_MONDAY = pd.Timestamp("2026-01-05")


def related_table(rng, rows):
    """Columns that predict one another in several ways, and three that nothing predicts."""

    def noise(scale=1.0):
        return rng.normal(0, scale, rows)

    bulk, wealth, city, goods, freight = noise(), noise(), rng.integers(120, size=rows), noise(), noise()
    return {
        "length": bulk + noise(0.5),
        "width": bulk + noise(0.5),
        "weight": np.exp(bulk + noise(0.3)),
        "parcel": np.array(["small", "medium", "large"])[np.digitize(bulk + noise(0.4), [-0.5, 0.7])],
        "income": wealth + noise(0.6),
        "rent": wealth + noise(0.6),
        "visits": rng.poisson(np.exp(1 + 0.6 * wealth)),
        "city": [f"city {each}" for each in city],
        "region": [f"region {each % 6}" for each in city],
        "distance": city * 37 % 120 + noise(15),
        "goods": goods,
        "freight": freight,
        "total": goods + freight + noise(0.3),
        "chance": noise(),
        "colour": rng.choice(["red", "green", "blue"], rows),
        "flag": rng.random(rows) < 0.2,
    }


def _signal(table):
    return (table.length + table.income - table.goods + 1.5 * (table.region == "region 1") - 0.25).to_numpy()


def two_classes(rng, table, strength=1.0, offset=0.0):
    return (strength * _signal(table) + offset + rng.logistic(size=len(table)) > 0).astype(int)


def rare_class(rng, table):
    return two_classes(rng, table, offset=-4)


def named_classes(rng, table):
    return np.array(["low", "mid", "high"])[
        np.digitize(_signal(table) + rng.normal(size=len(table)), [-1, 1])
    ]


def amounts(rng, table):
    return _signal(table) + rng.normal(size=len(table))


def pair(title, culprits, change, label=None, *, is_dated=False, sizes=_SIZES):
    """The fault and its control. `change` gives test's new columns. If dated, test is the 13th week."""

    def planting(change):
        def plant(rng, train, test):
            for table, weeks in ((train, (0, _WEEKS)), (test, (_WEEKS, _WEEKS + 1))):
                for name in list(table):
                    del table[name]
                for name, values in related_table(rng, len(table)).items():
                    table[name] = values
                if is_dated:
                    seconds = np.sort(rng.uniform(*weeks, len(table))) * 7 * 86_400
                    table["at"] = _MONDAY + pd.to_timedelta(seconds.astype(int), "s")
                if label:
                    table["label"] = label(rng, table)
            for name, values in change(rng, test).items():
                test[name] = values

        return plant

    policy = {"target": "label"} if label else {}
    sizes = ((1000 * _WEEKS, 1000),) if is_dated else sizes
    fault = Case(title, planting(change), culprits, policy=policy, sizes=sizes)
    return fault, replace(fault, title=f"Without: {title}", plant=planting(unchanged), culprits=())


def unchanged(rng, test):
    return {}


def shuffled(*names):
    return lambda rng, test: {name: rng.permutation(test[name].to_numpy()) for name in names}


def swapped(one, other):
    return lambda rng, test: {one: test[other].to_numpy().copy(), other: test[one].to_numpy().copy()}


def relabelled(change):
    return lambda rng, test: {"label": change(rng, test.label.to_numpy())}


def zero_in(share):
    return relabelled(lambda rng, labels: labels * (rng.random(len(labels)) > share))


def zero_in_latest(share):
    return relabelled(lambda rng, labels: labels * (np.arange(len(labels)) < (1 - share) * len(labels)))


def fading(rng, table):
    """The features say a little less each week, until they say almost nothing."""
    weeks = ((table["at"] - _MONDAY).dt.days / 7).to_numpy()
    return two_classes(rng, table, strength=1 - weeks / (_WEEKS + 1.5))


_LABEL = ("label",)
PAIRS = (
    pair("Labels flipped", _LABEL, relabelled(lambda rng, labels: 1 - labels), two_classes),
    pair("Labels shuffled", _LABEL, shuffled("label"), two_classes),
    pair("Labels shuffled, with a time column", _LABEL, shuffled("label"), two_classes, is_dated=True),
    pair("Labels of a 7% class shuffled", _LABEL, shuffled("label"), rare_class),
    pair(
        "Two of three classes exchanged",
        _LABEL,
        lambda rng, test: {"label": test.label.replace({"low": "high", "high": "low"})},
        named_classes,
    ),
    pair("A numeric target shuffled", _LABEL, shuffled("label"), amounts),
    pair("A numeric target negated", _LABEL, relabelled(lambda rng, labels: -labels), amounts),
    pair("30% of labels are late, and 0", _LABEL, zero_in(0.3), two_classes),
    pair("The latest 15% of labels are 0", _LABEL, zero_in_latest(0.15), two_classes, is_dated=True),
    pair("A numeric column shuffled", ("weight",), shuffled("weight")),
    pair("A numeric column shuffled, with a time column", ("rent",), shuffled("rent"), is_dated=True),
    pair("A sum shuffled against its terms", ("total",), shuffled("total")),
    pair("A column of 3 levels shuffled", ("parcel",), shuffled("parcel")),
    pair("A column of 120 levels shuffled", ("city",), shuffled("city")),
    pair("A column that 120 levels predict shuffled", ("distance",), shuffled("distance")),
    pair("Two columns shuffled", ("income", "width"), shuffled("income", "width")),
    pair("A feature that the target leans on shuffled", ("goods",), shuffled("goods"), two_classes),
    pair("Two columns swapped", ("distance", "visits"), swapped("distance", "visits")),
    pair("Two columns of like values swapped", ("length", "rent"), swapped("length", "rent")),
)
FAULTS = tuple(fault for fault, _ in PAIRS)
WEAKER = pair(
    "The features say half as much", (), lambda rng, test: {"label": two_classes(rng, test, 0.5)}, two_classes
)[0]
FADING = pair("The features say less each week", (), unchanged, fading, is_dated=True)[0]
CONTROLS = (*(control for _, control in PAIRS), WEAKER, FADING)
