"""Leakage: test rows that the model will have seen in training."""

from dataclasses import replace

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import table_measure
from airflow_drift.core.findings import Finding
from airflow_drift.errors import PolicyError
from airflow_drift.measures.kinds.contents import collision_chance
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import TablePair
from airflow_drift.profiles.requests import OverlapOf
from airflow_drift.profiles.tables import Overlap, TableProfile
from airflow_drift.stats.rates import Rate, rate_change, rates_p_value

_WARN = 0.01


@table_measure(warn=_WARN, block=0.05, largest=1)
def overlap(tables: TablePair) -> Finding | None:
    """The share of test rows that are also in train, beyond train's own duplicates."""
    train, test, features = (
        tables.train,
        tables.test,
        [name for name in tables.compared if name in tables.distinctive],
    )
    if not features:
        return None
    if not tables.has_train_rows:
        return Finding(measure="overlap", reason="baseline_has_no_rows", message="a baseline keeps no rows")
    in_both = train.columns.keys() & test.columns.keys()
    keys = list(tables.policy.keys) if in_both.issuperset(tables.policy.keys) else []
    _require_exact_keys(keys, train, test)
    others = [name for name in tables.matchable if name not in features]

    def on(names: list[str]) -> Overlap:
        return tables.summary(OverlapOf(names, tables.policy.declared("numeric")))

    # A copy often gets a new id or load time, so those help only where features alone repeat too often.
    rows, by_features = (train.rows, test.rows), on(features)
    finding = _beyond_natural(by_features, *rows)
    if by_features.shared and by_features.train_duplicated and (keys or others):
        # Ids that start again on each side match by chance, whenever the features do.
        chance = (
            0
            if keys
            else min(
                (collision_chance(train[name]) * collision_chance(test[name])) ** 0.5 for name in features
            )
        )
        whole = _beyond_natural(on([*features, *(keys or others)]), *rows, chance)
        finding = max(finding, replace(whole, reason="with_ids"), key=lambda candidate: candidate.size or 0)
    if keys and (finding.size or 0) < _WARN:
        shared = Rate(on(keys).shared, test.rows)
        if shared.share > (finding.size or 0):
            return _shared_keys(finding, shared, keys)
    return finding


def _require_exact_keys(keys: list[str], *sides: TableProfile) -> None:
    """Different keys must not look equal: binary values are not read, and floats round long numbers."""
    for name, column in ((name, side.columns[name]) for name in keys for side in sides):
        numbers = column.numbers if column.type == "float" else None
        if column.type == "other" or (numbers and abs(numbers.mean + numbers.origin) > 2**53):
            raise PolicyError(
                f"The key {name!r} is {column.type_name}, which cannot be matched exactly. "
                "Cast it to text in a query."
            )


def _beyond_natural(overlap: Overlap, train_rows: int, test_rows: int, chance: float = 0) -> Finding:
    natural = _natural_rate(overlap, train_rows, test_rows)
    natural = Rate(round(natural.hits + chance * (natural.total - natural.hits)), natural.total)
    shared = Rate(overlap.shared, test_rows)
    # Duplicates come in pairs, so each counts as half an independent observation.
    rates = [rate.in_clumps_of(2) if natural.hits else rate for rate in (natural, shared)]
    low, high = rate_change(*rates).interval or (0, 0)
    excess = max(shared.share - natural.share, 0)
    message = f"{formatting.percent(shared.share)} of test rows are also in train"
    if natural.hits:
        message += (
            f", where natural duplicates explain {formatting.percent(min(natural.share, shared.share))}"
        )
    advice = "Test scores will flatter the model. Re-split so that no row is on both sides."
    if shared.share == 1 and train_rows == test_rows:
        advice = (
            "Train and test hold the same rows. Check the two sources; if it is meant, set `overlap: off`."
        )
    return measured(
        "overlap",
        replace(
            rate_change(natural, shared), value=excess, interval=(min(max(low, 0), excess), max(high, excess))
        ),
        p_value=rates_p_value(*rates),
        n_train=train_rows,
        n_test=test_rows,
        train_value=natural.share,
        test_value=shared.share,
        message=message,
        advice=advice if excess else None,
    )


def _natural_rate(overlap: Overlap, train_rows: int, test_rows: int) -> Rate:
    """How often an honest test row would match a train row: as often as a train row does.

    Oversampling gives every train row a duplicate, so test's own rate stands in where it is clearly lower.
    """
    train = Rate(overlap.train_duplicated, train_rows)
    most = Rate(overlap.test_duplicated, test_rows).in_clumps_of(2).interval[1]
    scale = max(train_rows / test_rows, 1)
    if 1 - (1 - most) ** scale < train.share / 2:
        return Rate(round((1 - (1 - overlap.test_duplicated / test_rows) ** scale) * train_rows), train_rows)
    return train


def _shared_keys(finding: Finding, shared: Rate, keys: list[str]) -> Finding:
    low, high = shared.interval
    return replace(
        finding,
        value=shared.share,
        size=shared.share,
        ci_low=low,
        ci_high=high,
        p_value=None,
        train_value=None,
        test_value=shared.share,
        at_most="warn",
        reason="shared_keys",
        message=f"{formatting.percent(shared.share)} of test rows have the {', '.join(keys)} of a train row",
        advice="Check that `keys` identify a row, or split by them so that none is on both sides.",
    )
