"""`label_fit` against a baseline, which keeps a pattern of its labels in place of rows."""

from collections.abc import Iterator

import numpy as np

from airflow_drift.core.descriptions import Measure
from airflow_drift.core.findings import Finding
from airflow_drift.core.formatting import MIN_NAMED_ROWS
from airflow_drift.measures.joint.sampled import fields_of, worst_skill
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import TablePair
from airflow_drift.stats.distributions import Floats
from airflow_drift.stats.joint.encoding import ranks_within
from airflow_drift.stats.joint.label_pattern import LabelledRows, LabelPattern
from airflow_drift.stats.joint.rows import arrange, evenly

_MOST_LEVELS = 12
"""Of a feature, and of the target."""
_MOST_CELLS = 600_000


def label_pattern(tables: TablePair) -> LabelPattern | None:
    """Of the test side, and safe to store."""
    rows = tables.shared(_labelled)
    return rows.blurred(MIN_NAMED_ROWS) if rows else None


def fit_to_baseline(tables: TablePair, measure: Measure) -> Finding:
    target, stored, policy = tables.policy.target, tables.train.label_pattern, tables.policy
    if not stored or stored.target != target:
        message = "flipped or shuffled labels would not show: the baseline kept no summary of its labels"
        return Finding(measure=measure.name, feature=target, reason="not_in_baseline", message=message)
    gating = [name for name in tables.features if policy.rules_for(name).gate is not False]
    used = [name for name in gating if not policy.is_ignored_by_model(name)]
    if not ((rows := tables.shared(_labelled)) and (links := rows.links_to(stored, used))):
        cause = "the features say too little of it in train" if rows else "too few labelled rows or features"
        message = f"flipped or shuffled labels would not show: {cause}"
        return Finding(measure=measure.name, feature=target, reason="no_model", message=message)
    of_what = " on the worst two classes" if len(rows.classes) > 2 else ""
    worst, words = worst_skill(links, f"the features' mean skill{of_what}", tables.sample.note, measure)
    fields = fields_of(worst, measure) | {"n_train": int(stored.rows.sum()), "n_test": len(rows.labels)}
    # Labels that follow the features in a new way, as they may in another season, are not shuffled.
    own_skill = max((link.train for link in rows.links_to(rows.pattern, used)), default=0)
    if worst.test > -3 * worst.test_variance**0.5 and own_skill >= max(link.train for link in links) / 2:
        fields["at_most"] = "warn"
    # A stored pattern and a small model measure skill in different ways, so no bound relates them.
    return measured(measure.name, worst.loss(len(links)), feature=target, error_bound=None, **words, **fields)


def _labelled(tables: TablePair) -> LabelledRows | None:
    """Test's rows of the frequent classes. A numeric target has two: its lower and its upper half."""
    if len(names := tables.described) < 2 or (target := names[-1]) != tables.policy.target:
        return None
    values = np.array([_sampled(tables, name) for name in names])
    unknown = np.full(values.shape[1], np.nan)
    groups = tables.sample.by_side["test"].get(tables.group or "", unknown)
    is_levels, is_test = np.array(list(map(tables.is_text, names))), np.ones(len(unknown), bool)
    rows = arrange(values, is_levels, is_test, unknown, unknown, groups, len(names) - 1)
    rows = rows.take(~np.isnan(rows.values[-1]))
    has_classes = tables.columns[target].kind.compared_as == "categorical"
    labels = rows.values[-1] if has_classes else np.where(_ranks(rows.values[-1]) > 0, np.inf, -np.inf)
    if len(codes := _frequent(labels)) < 2:
        return None
    most = _MOST_CELLS // len(names) // len(codes)
    chosen = [evenly(np.flatnonzero(labels == code), most) for code in codes]
    rows = rows.take(np.concatenate(chosen))
    terms = {
        (name, term): column
        for at, name in enumerate(names[:-1])
        for term, column in _terms(rows.values[at], is_levels[at])
    }
    if not terms:
        return None
    places = np.repeat(np.arange(len(codes)), list(map(len, chosen)))
    columns = np.array(list(terms.values()), dtype=float)
    return LabelledRows(target, list(map(str, codes)), list(terms), columns, places, rows.cluster)


def _sampled(tables: TablePair, name: str) -> Floats:
    """With the side's origin put back in a level that is a number, so that it is the same in every run."""
    column = tables.test.columns[name]
    is_code = tables.is_text(name) and column.type != "text"
    return tables.sample.by_side["test"][name] + (
        float(column.numbers.origin) if is_code and column.numbers else 0
    )


def _terms(column: Floats, is_levels: bool) -> Iterator[tuple[str, Floats]]:
    """Ranks are the batch's own, so a feature may move with the seasons. The bend is for a U shape."""
    if is_levels:
        yield from ((str(code), 1.0 * (column == code)) for code in _frequent(column))
    elif (ranks := _ranks(column)).any():
        bend = ranks**2 - ranks * np.sum(ranks**3) / np.sum(ranks**2)
        yield "rank", ranks
        yield "bend", 2 * np.where(np.isnan(column), 0, bend - bend[~np.isnan(column)].mean())


def _ranks(column: Floats) -> Floats:
    return np.asarray(ranks_within(column[None], [slice(None)])[0])


def _frequent(column: Floats) -> list[float]:
    codes, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    order = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    return [float(codes[at]) for at in order if counts[at] >= MIN_NAMED_ROWS]
