"""Whether a table, or a segment of it, has enough rows to be judged."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Measure, table_measure
from airflow_drift.core.findings import Finding, Origin, Status
from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.measures.subjects import TablePair
from airflow_drift.policy import Policy
from airflow_drift.policy.limits import Limit, standard_limits
from airflow_drift.stats.rates import Rate, rates_p_value

SegmentRows = Mapping[str | None, int]


def _limits(measure: Measure, finding: Finding, policy: Policy) -> Iterator[Limit]:
    if finding.segment_column is not None:
        # A small segment is only left out; one that vanished blocks.
        limits = standard_limits(replace(measure, warn=None), finding, policy)
        yield from (limit for limit in limits if limit.level == "block")
        return
    origin: Origin = "policy" if "min_rows" in policy.model_fields_set else "default"
    outcome: Status = "block" if (finding.size or 0) < policy.min_rows else "pass"
    if (origin, outcome) == ("default", "block") and finding.novelty is not None:
        origin, outcome = "learnt", "warn" if finding.test_value else "usual"
    yield Limit("block", origin, policy.min_rows, finding.size, outcome, "below")
    yield from standard_limits(measure, finding, policy)


@table_measure(warn=100, direction="below", limits=_limits, is_breakage=bool, rank=0)
def rows(tables: TablePair) -> Finding:
    """The rows of the smaller side. Too few hide drift, so it blocks under `min_rows`."""
    return rows_finding(None if tables.is_first_run else tables.train.rows, tables.test.rows)


def rows_finding(train: int | None, test: int) -> Finding:
    fewest = test if train is None else min(train, test)
    return Finding(
        measure="rows",
        value=fewest,
        size=fewest,
        n_train=train,
        n_test=test,
        train_value=train,
        test_value=test,
        message=f"{formatting.plural(test, 'row')} in test"
        + ("" if train is None else f", {train:,} in train"),
        advice="Check the filter, and that the load has finished." if fewest < 100 else None,
    )


def segment_sizes(
    column: str, train: SegmentRows | None, test: SegmentRows, min_rows: int
) -> Iterator[Finding]:
    """A `rows` finding for each value. It has a `size` and no `reason` only if the segment can be judged."""
    unnamed = 0
    for value in sorted({*(train or ()), *test}, key=lambda value: (value is None, value or "")):
        before, after = None if train is None else train.get(value, 0), test.get(value, 0)
        if value is not None and max(before or 0, after) < MIN_NAMED_ROWS:
            unnamed += 1
            continue
        finding = replace(
            rows_finding(before, after), segment_column=column, segment_value=value, advice=None
        )
        if (finding.size or 0) >= min_rows:
            yield finding
        elif train and before and _has_vanished(rates := _rates(train, test, value), min_rows):
            yield replace(
                finding,
                at_least="block",
                p_value=rates_p_value(*rates),
                reason="segment_vanished",
                message=f"the segment vanished: {before:,} -> {after:,} rows",
                advice="It looks like a missing load for this segment.",
            )
        else:
            yield replace(
                finding,
                size=None,
                reason="segment_too_small",
                message=f"too small to judge: {finding.message}",
            )
    if unnamed:
        segments = formatting.plural(unnamed, "segment")
        message = f"too small to judge or name: {segments} of under {MIN_NAMED_ROWS} rows"
        yield Finding(
            measure="small_segments", segment_column=column, reason="segment_too_small", message=message
        )


def _rates(train: SegmentRows, test: SegmentRows, value: str | None) -> tuple[Rate, Rate]:
    return Rate(train[value], sum(train.values())), Rate(test.get(value, 0), sum(test.values()))


def _has_vanished(rates: tuple[Rate, Rate], min_rows: int) -> bool:
    train, test = rates
    expected = train.share * test.total
    return min(train.hits, expected) >= min_rows and test.hits < expected / 10
