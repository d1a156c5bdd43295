"""How the levels of a categorical or boolean feature changed."""

import re
import unicodedata
from dataclasses import replace

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Display, column_measure
from airflow_drift.core.findings import Finding
from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.measures.recording import measured
from airflow_drift.measures.row_masks import frequent_values
from airflow_drift.measures.subjects import ColumnPair
from airflow_drift.stats import categories
from airflow_drift.stats.categories import Contingency
from airflow_drift.stats.distributions import Levels
from airflow_drift.stats.rates import Rate, rates_p_value


@column_measure(
    kinds=["categorical"],
    warn=0.08,
    block=0.2,
    largest=1,
    rank=30,
    display=Display(
        restated_by=["unseen", "constant"], plot=("Total variation", "the same levels", "other levels")
    ),
)
def total_variation(column: ColumnPair) -> Finding:
    """The share of rows that would have to change level. The defaults judge it net of sampling noise."""
    (train, test), table = column.levels, column.contingency
    distance, net = categories.total_variation(table)
    message, advice = _describe_move(table, train, test)
    is_two_valued = len(table.names) == len(table.train) == 2
    shown = [rate_of(side, table.names[1]).share if is_two_valued else None for side in (train, test)]
    moved = measured(
        "total_variation",
        distance,
        net_size=net,
        train_value=shown[0],
        test_value=shown[1],
        message=message,
        advice=advice,
    )
    return unless_blind(moved)


def unless_blind(finding: Finding) -> Finding:
    """If most rows are in levels too rare to have been named, finding nothing proves nothing."""
    if (finding.error_bound or 0) < 0.9 or (finding.p_value or 0) < 0.01:
        return finding
    return Finding(
        measure=finding.measure, reason="levels_too_rare", message="most levels are too rare to compare"
    )


def rate_of(side: Levels, name: str) -> Rate:
    return Rate(side.counts.get(name, 0), side.total)


def name_of(name: str, train: Levels, test: Levels) -> str:
    return formatting.level(name, max(train.counts.get(name, 0), test.counts.get(name, 0)))


def _describe_move(table: Contingency, train: Levels, test: Levels) -> tuple[str, str | None]:
    if not table.names:
        return "no level is frequent enough to name", None
    named = slice(len(table.names))
    before, after = table.train[named] / train.total, table.test[named] / test.total
    gone = after == 0
    if gone.sum() > 1 and (table.train[named][gone] * test.total / train.total).mean() >= 3:
        share = formatting.percent(before[gone].sum())
        message = f"{gone.sum():,} of {train.distinct:,} levels vanished ({share} of train)"
        return message, "It looks like a partial load, or a filter that drops whole groups."
    top = 1 if len(table.names) == 2 else int(np.argmax(np.abs(after - before)))
    name = name_of(table.names[top], train, test)
    if before[top] == 0:
        return f"new level {name} {formatting.percent(after[top])}", None
    return f"{name} {formatting.percent_change(before[top], after[top])}", None


@column_measure(
    kinds=["categorical"],
    warn=0.01,
    block=0.05,
    largest=1,
    row_masks=frequent_values,
    rank=12,
)
def unseen(column: ColumnPair) -> Finding:
    """The share of rows in levels that train lacks, beyond what new rare levels explain.

    A respelt level blocks.
    """
    (train, test), table = column.levels, column.contingency
    expected, found, change = categories.unseen_rates(train, test, table)
    excess = max(found.share - expected.share, 0)
    low, high = change.interval or (0, 0)
    new = sorted(
        (name for name in table.names if name not in train.counts), key=lambda name: -test.counts[name]
    )
    unnamed = max(side.unnamed_rows / side.total for side in (train, test))
    known = sum(rows for name, rows in test.counts.items() if name in train.counts)
    doubtful = 1 - known / test.total if train.unnamed_rows else 0
    finding = measured(
        "unseen",
        replace(change, value=excess, interval=(max(low, 0), max(high, 0))),
        error_bound=min(max(2 * unnamed, doubtful), 1),
        train_value=expected.share,
        test_value=found.share,
        message=_describe_new(new, test, found),
        advice="The model has never seen these levels. Map them, or train on data that has them."
        if new or (train.rare and excess)
        else None,
    )
    finding = _with_respelling(finding, new, train, test)
    return finding if train.rare else unless_blind(finding)


def _describe_new(new: list[str], test: Levels, found: Rate) -> str:
    named = [name for name in new[:3] if test.counts[name] >= MIN_NAMED_ROWS]
    parts = [
        f"new level {formatting.level(name, test.counts[name])} "
        f"{formatting.percent(rate_of(test, name).share)}"
        for name in named
    ]
    if others := max(found.hits - sum(test.counts[name] for name in named), 0):
        parts.append(
            f"{formatting.percent(others / test.total)} in {'other ' if named else ''}new or rare levels"
        )
    return ", ".join(parts) or "no new level"


def _spelling(name: str) -> str:
    """Without case, accents, spaces and punctuation, but for signs, as in 'A+' or '<10'."""
    letters = unicodedata.normalize("NFKD", name.removesuffix(".0")).casefold()
    return re.sub(r"(?<=[^\W\d])-(?=\w)|[^\w+<>=#%-]|_", "", letters)


def _with_respelling(finding: Finding, new: list[str], train: Levels, test: Levels) -> Finding:
    if not new:
        return finding
    known = {
        _spelling(name): name for name in sorted(train.counts, key=lambda name: (train.counts[name], name))
    }
    pairs = [(known[_spelling(name)], name) for name in new if _spelling(name) and _spelling(name) in known]
    if not pairs:
        return finding
    replaced = [(old, name) for old, name in pairs if old not in test.counts and not test.unnamed_rows]
    old, name = (replaced or pairs)[0]
    spellings = f"{name_of(old, train, test)} -> {name_of(name, train, test)}"
    advice = (
        f"A level was respelt ({spellings}), and a model would take it for a new one. Restore the spelling."
    )
    gone = Rate(sum(train.counts[old] for old in {old for old, _ in replaced}), train.total)
    came = Rate(sum(test.counts[name] for _, name in replaced), test.total)
    # By chance alone, the old spelling would have to miss test and the new one miss train.
    p_value = rates_p_value(gone, Rate(0, test.total)) * rates_p_value(Rate(0, train.total), came)
    # Among thousands of levels, a few rare ones differ only in spelling by nature.
    if p_value >= 0.001 or (came.share < (unseen.warn or 0) and test.counts[name] < MIN_NAMED_ROWS):
        return replace(finding, advice=advice) if test.counts[name] >= MIN_NAMED_ROWS else finding
    more = f" and {len(replaced) - 1:,} more" if len(replaced) > 1 else ""
    return replace(
        finding,
        at_least="block",
        p_value=min(p_value, finding.p_value or 1),
        reason="respelt",
        message=f"respelt {spellings}{more} ({formatting.percent(came.share)} of test)",
        advice=advice,
    )
