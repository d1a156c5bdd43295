"""How free text and identifiers changed, going by their length, their characters and their words."""

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Display, column_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.categories.levels import unless_blind
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.profiles.characters import CLASSES
from airflow_drift.stats import categories
from airflow_drift.stats.distributions import Levels
from airflow_drift.stats.ordered import count_of, quantiles
from airflow_drift.stats.rates import Rate, rate_change
from airflow_drift.stats.shape import kolmogorov_smirnov

_SLACK = 2
_GROWTH = 6
"""The digits that a counter inside a value may gain."""


@column_measure(
    kinds=["text", "identifier"],
    warn=0.1,
    block=0.3,
    largest=1,
    rank=13,
    display=Display(restated_by=["repetition"]),
)
def length(column: ColumnPair) -> Finding | None:
    """`ks` of the number of characters, which may fall by 2 or rise by 6, or move by a tenth."""
    if not (lengths := column.derived_column("length")):
        return None
    train, test = (side.bins for side in lengths.numbers)
    old, new = float(quantiles(train, 0.5)), float(quantiles(test, 0.5))
    slack = max(_GROWTH if new > old else _SLACK, old // 10)
    longest = test.high[-1]
    is_cut = count_of(test, longest) >= 0.1 * test.total and quantiles(train, 0.9) > longest + slack
    return measured(
        "length",
        kolmogorov_smirnov(train, test, slack),
        train_value=old,
        test_value=new,
        message=f"median length {formatting.change(old, new)}",
        advice=f"It looks cut off at {longest:.0f} characters. Check the column's width." if is_cut else None,
    )


def class_shares(mixtures: Levels) -> list[Rate]:
    """For each of `CLASSES`, the values that have such a character. A baseline lacks the rare mixtures."""
    masks = np.array(list(map(int, mixtures.counts)), np.int64)
    counts = np.array(list(mixtures.counts.values()), np.int64)
    return [Rate(int(counts[masks >> bit & 1 == 1].sum()), int(counts.sum())) for bit in range(len(CLASSES))]


@column_measure(
    kinds=["text", "identifier"],
    warn=0.1,
    block=0.3,
    largest=1,
    rank=14,
    display=Display(restated_by=["repetition", "length"]),
)
def characters(column: ColumnPair) -> Finding | None:
    """The largest change in the share of values that have digits, capitals, Cyrillic and so on."""
    if not (masks := column.derived_column("characters")):
        return None
    train, test = map(class_shares, masks.levels)
    if not (train[0].total and test[0].total):
        return None
    # Rows whose mixture is unknown may or may not have a class.
    unknown = sum(1 - rates[0].total / rows for rates, rows in zip((train, test), masks.counts, strict=True))
    name, before, after = max(
        zip(CLASSES, train, test, strict=True),
        key=lambda each: (abs(each[2].share - each[1].share), each[2].share),
    )
    change = rate_change(before, after)
    return measured(
        "characters",
        change,
        net_size=max(abs(change.value or 0) - unknown, 0),
        error_bound=min(unknown, 1),
        p_value=min((change.p_value or 0) * len(CLASSES), 1),
        train_value=before.share,
        test_value=after.share,
        message=f"values with {name}: {formatting.percent_change(before.share, after.share)}",
        advice="Look for another language, encoding or format at the source.",
    )


@column_measure(
    kinds=["text"],
    warn=0.15,
    block=0.4,
    largest=1,
    rank=15,
    display=Display(restated_by=["repetition", "length", "characters"]),
)
def vocabulary(column: ColumnPair) -> Finding | None:
    """`total_variation` of the middle word of each text, by a hash that many words share."""
    if not (words := column.derived_column("word")):
        return None
    distance, net = categories.total_variation(words.contingency)
    finding = measured(
        "vocabulary",
        distance,
        net_size=net,
        message=f"about {formatting.percent(round(net, 2))} of the words changed, going by one word a row",
        advice="Look for another language or subject, or for text from another field.",
    )
    return unless_blind(finding)
