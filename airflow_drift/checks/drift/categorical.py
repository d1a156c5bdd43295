"""The findings on a categorical or boolean feature."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from airflow_drift.checks.recording import measured
from airflow_drift.core import formatting
from airflow_drift.core.findings import Finding
from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.stats import categories
from airflow_drift.stats.categories import Contingency
from airflow_drift.stats.distributions import Floats, Levels
from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.rates import Rate, odds_ratio, rates_p_value


def categorical_findings(train: Levels, test: Levels) -> Iterator[Finding]:
    table = categories.cross(train, test)
    distance, net = categories.total_variation(table)
    message, advice = _describe_move(table, train, test)
    is_two_valued = len(table.names) == len(table.train) == 2
    shown = [_rate(side, table.names[1]).share if is_two_valued else None for side in (train, test)]
    moved = measured(
        "total_variation",
        distance,
        net_size=net,
        train_value=shown[0],
        test_value=shown[1],
        message=message,
        advice=advice,
    )
    yield from map(_unless_blind, (moved, _unseen(train, test, table)))

    only = next(iter(test.counts), "")
    stopped = test.distinct == 1 < train.distinct and only in table.names
    yield constant_finding(
        _name(only, train, test), [_rate(train, only), _rate(test, only)] if stopped else None
    )
    if is_two_valued:
        last = table.names[1]
        yield odds_finding(_name(last, train, test), _rate(train, last), _rate(test, last))
    yield _stored("cramers_v", categories.cramers_v(table), table.is_exact)
    yield from divergences(table.train, table.test, table.is_exact)


def _unless_blind(finding: Finding) -> Finding:
    """If most rows are in levels too rare to have been named, finding nothing proves nothing."""
    if (finding.error_bound or 0) < 0.9 or (finding.p_value or 0) < 0.01:
        return finding
    return Finding(
        measure=finding.measure, reason="levels_too_rare", message="most levels are too rare to compare"
    )


def divergences(train: Floats, test: Floats, is_exact: bool) -> Iterator[Finding]:
    yield _stored("psi", categories.population_stability(train, test), is_exact)
    yield _stored("jensen_shannon", categories.jensen_shannon(train, test), is_exact)


def _stored(measure: str, value: float, is_exact: bool) -> Finding:
    """No useful bound is known for these once cells are approximate, so none is claimed."""
    if is_exact:
        return measured(measure, Estimate(value))
    return measured(measure, Estimate(value), error_bound=None, reason="approximate")


def constant_finding(value: str, rates: list[Rate] | None) -> Finding:
    """`rates` are each side's share of test's only value, if the column stopped varying."""
    if rates is None:
        return Finding(measure="constant", value=0, size=0)
    train, test = rates
    return Finding(
        measure="constant",
        value=1,
        size=1,
        p_value=rates_p_value(train, test),
        train_value=train.share,
        test_value=test.share,
        message=f"stopped varying: every value is {value}, "
        f"against {formatting.percent(train.share)} in train",
        advice="It looks like a stuck feed, or a default written to every row. Fix the source.",
    )


def odds_finding(value: str, train: Rate, test: Rate) -> Finding:
    estimate, size = odds_ratio(train, test)
    return measured(
        "odds_ratio",
        estimate,
        size=size,
        train_value=train.share,
        test_value=test.share,
        message=f"{value} {formatting.percent_change(train.share, test.share)}",
    )


def most_moved_class(train: Levels, test: Levels) -> Iterator[Finding]:
    """For a target with over two classes, the odds ratio of one against the rest.

    A class of 4% that vanishes hardly shows in the total variation, yet the model goes untested on it.
    """
    table = categories.cross(train, test)
    common = [name for name in table.names if max(_rate(train, name).share, _rate(test, name).share) >= 0.01]
    found = [odds_finding(_name(name, train, test), _rate(train, name), _rate(test, name)) for name in common]
    if found and len(table.train) > 2:
        worst = max(found, key=lambda each: ((each.p_value or 0) * len(found) < 0.01, each.size))
        yield replace(worst, p_value=min((worst.p_value or 0) * len(found), 1))


def _rate(side: Levels, name: str) -> Rate:
    return Rate(side.counts.get(name, 0), side.total)


def _name(name: str, train: Levels, test: Levels) -> str:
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
    name = _name(table.names[top], train, test)
    if before[top] == 0:
        return f"new level {name} {formatting.percent(after[top])}", None
    return f"{name} {formatting.percent_change(before[top], after[top])}", None


def _unseen(train: Levels, test: Levels, table: Contingency) -> Finding:
    expected, found, change = categories.unseen_rates(train, test, table)
    excess = max(found.share - expected.share, 0)
    low, high = change.interval or (0, 0)
    new = sorted(
        (name for name in table.names if name not in train.counts), key=lambda name: -test.counts[name]
    )
    finding = measured(
        "unseen",
        replace(change, value=excess, interval=(max(low, 0), max(high, 0))),
        error_bound=min(max(side.unnamed_rows / side.total for side in (train, test)) * 2, 1),
        train_value=expected.share,
        test_value=found.share,
        message=_describe_new(new, test, found),
        advice="The model has never seen these levels. Map them, or train on data that has them."
        if new
        else None,
    )
    return _with_respelling(finding, new, train, test)


def _describe_new(new: list[str], test: Levels, found: Rate) -> str:
    named = [name for name in new[:3] if test.counts[name] >= MIN_NAMED_ROWS]
    parts = [
        f"new level {formatting.level(name, test.counts[name])} {formatting.percent(_rate(test, name).share)}"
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
    spellings = f"{_name(old, train, test)} -> {_name(name, train, test)}"
    advice = (
        f"A level was respelt ({spellings}), and a model would take it for a new one. Restore the spelling."
    )
    gone = Rate(sum(train.counts[old] for old in {old for old, _ in replaced}), train.total)
    came = Rate(sum(test.counts[name] for _, name in replaced), test.total)
    # Chance would have to keep one spelling out of test and the other out of train.
    p_value = rates_p_value(gone, Rate(0, test.total)) * rates_p_value(Rate(0, train.total), came)
    if p_value >= 0.001:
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
