"""The findings on a numeric feature."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Literal

from airflow_drift.checks.drift.categorical import constant_finding, divergences, odds_finding
from airflow_drift.checks.drift.causes import cause_of_move, cause_of_strays, describe_move, describe_strays
from airflow_drift.checks.recording import measured
from airflow_drift.core import formatting
from airflow_drift.core.findings import Finding
from airflow_drift.policy.measures import MEASURES
from airflow_drift.stats import location, shape
from airflow_drift.stats.distributions import Normality, Numbers
from airflow_drift.stats.dominance import cliffs_delta
from airflow_drift.stats.estimate import Estimate
from airflow_drift.stats.normality import assess_normality
from airflow_drift.stats.ordered import count_of, finite, is_constant, on_one_scale
from airflow_drift.stats.rates import Rate, rate_change

_D_MAGNITUDES = ((0.5, "large"), (0.2, "medium"), (0.0, "small"))
_DELTA_MAGNITUDES = ((0.474, "large"), (0.33, "medium"), (0.147, "small"), (0.0, "negligible"))
_VISIBLE_GAP = MEASURES["ks"].warn or 0


def numeric_findings(
    train: Numbers, test: Numbers, normality_test: Literal["shapiro", "anderson"]
) -> Iterator[Finding]:
    normality = assess_normality(train, normality_test), assess_normality(test, normality_test)
    train, test = on_one_scale(train, test)
    slack = min(shape.negligible_move(side.bins, side.origin) for side in (train, test))
    yield from _effects(train, test, slack, all(side.is_normal for side in normality))
    yield _normality_finding(*normality)
    yield from _out_of_range(train, test, slack)
    yield from _single_values(train, test, slack)
    yield from divergences(
        *shape.counts_by_decile(train.bins, test.bins), train.bins.is_exact and test.bins.is_exact
    )


def _effects(train: Numbers, test: Numbers, slack: float, both_normal: bool) -> Iterator[Finding]:
    gap = shape.kolmogorov_smirnov(train.bins, test.bins)
    is_visible = (gap.value or 0) >= _VISIBLE_GAP
    effect = partial(
        measured,
        train_value=train.mean + train.origin if finite(train.bins).total else None,
        test_value=test.mean + test.origin if finite(test.bins).total else None,
        message=describe_move(train, test),
        advice=cause_of_move(train, test, gap) if is_visible else None,
    )
    by_rank = effect
    if is_visible and _barely_moved(train, test, gap, slack):
        by_rank = partial(effect, at_most="pass", reason="barely_moved")

    def standardised(measure: str, estimate: Estimate) -> Finding:
        # Two different constants are infinitely far apart, so any limit on d must stop them.
        at_least = "block" if estimate.reason == location.NO_VARIANCE else None
        return effect(measure, estimate, magnitude=_magnitude(estimate, _D_MAGNITUDES), at_least=at_least)

    delta = cliffs_delta(train.bins, test.bins)
    yield replace(standardised("cohens_d", location.cohens_d(train, test)), is_primary=both_normal)
    yield by_rank(
        "cliffs_delta", delta, magnitude=_magnitude(delta, _DELTA_MAGNITUDES), is_primary=not both_normal
    )
    yield standardised("hedges_g", location.hedges_g(train, test))
    yield by_rank("ks", gap)
    yield effect("wasserstein", shape.wasserstein(train.bins, test.bins))


def _magnitude(estimate: Estimate, scale: tuple[tuple[float, str], ...]) -> str | None:
    if estimate.value is None:
        return None
    return next(word for least, word in scale if round(abs(estimate.value), 12) >= least)


def _barely_moved(train: Numbers, test: Numbers, gap: Estimate, slack: float) -> bool:
    """Ranks see 1 against 1.001 as a total change. It is none if a little slack leaves only noise."""
    left = shape.kolmogorov_smirnov(train.bins, test.bins, slack)
    is_noise = (left.value or 0) < _VISIBLE_GAP or (left.p_value or 0) >= 0.01
    return is_noise and (left.value or 0) < (gap.value or 0) / 2


def _normality_finding(train: Normality, test: Normality) -> Finding:
    def outcome(side: Normality) -> str:
        evidence = f"p = {side.p_value:.3g}" if side.p_value is not None else f"D = {side.statistic or 0:.3g}"
        detail = (
            "too few distinct values, or infinite ones"
            if side.statistic is None
            else f"{side.test} {evidence}"
        )
        return f"{'normal' if side.is_normal else 'not normal'} ({detail})"

    return Finding(
        measure="normality",
        value=float(train.is_normal and test.is_normal),
        train_value=train.statistic,
        test_value=test.statistic,
        reason="/".join(dict.fromkeys((train.test, test.test))),
        message=f"train {outcome(train)}, test {outcome(test)}",
    )


def _out_of_range(train: Numbers, test: Numbers, slack: float) -> Iterator[Finding]:
    for measure, usual, suspect in (("out_of_range", train, test), ("train_out_of_range", test, train)):
        fences = shape.Fences.around(usual, slack)
        expected, found = fences.rate(usual.bins), fences.rate(suspect.bins)
        yield measured(
            measure,
            rate_change(expected, found),
            size=max(found.share - expected.share, 0),
            error_bound=fences.unresolved_share(train.bins) + fences.unresolved_share(test.bins),
            train_value=(expected if usual is train else found).share,
            test_value=(found if usual is train else expected).share,
            message=describe_strays(train, test, fences, suspect),
            advice=cause_of_strays(usual, suspect, fences),
        )


def _single_values(train: Numbers, test: Numbers, slack: float) -> Iterator[Finding]:
    """Findings on the share of one value: the only one left, the higher of two, or infinity."""
    sides = train.bins, test.bins

    def rates(value: float) -> list[Rate]:
        return [Rate(count_of(bins, value), bins.total) for bins in sides]

    only = float(test.bins.low[0])
    stopped = is_constant(test.bins) and not is_constant(train.bins)
    yield constant_finding(formatting.number(only, test.origin, 6), rates(only) if stopped else None)

    if all(len(bins.counts) <= 2 and bins.is_exact for bins in sides):
        values = sorted({*train.bins.low, *test.bins.low})
        if len(values) == 2 and values[1] > values[0] + slack:
            yield odds_finding(formatting.number(values[1], test.origin, 12), *rates(values[1]))

    before, after = (Rate(bins.total - finite(bins).total, bins.total) for bins in sides)
    if before.hits or after.hits:
        yield measured(
            "infinite",
            rate_change(before, after),
            p_value=rate_change(before, after).p_value if before.hits else None,  # A first one is a fact.
            at_least=None if before.hits else "warn",
            net_size=abs(after.share - before.share) if before.hits else 0,
            train_value=before.share,
            test_value=after.share,
            message=f"infinite values {before.hits:,} -> {after.hits:,}",
            advice="Look for a division by zero or an overflow upstream: most models refuse infinities.",
        )
