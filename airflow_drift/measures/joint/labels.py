"""The target against a small model of it: labels that no longer follow the features, or have not arrived."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from airflow_drift.core import formatting
from airflow_drift.core.descriptions import Display, table_measure
from airflow_drift.core.findings import Finding
from airflow_drift.measures.joint.sampled import (
    FEWEST_ROWS,
    fields_of,
    joint_of,
    note_on,
    sizes_of,
    worst_skill,
)
from airflow_drift.measures.joint.stored_labels import fit_to_baseline
from airflow_drift.measures.recording import measured
from airflow_drift.measures.subjects import TablePair
from airflow_drift.stats.joint.links import Link
from airflow_drift.stats.joint.shortfalls import Shortfalls
from airflow_drift.stats.joint.small_model import SmallModel, fit_small_model

_LEAST_SKILL = 0.1
_MOST_CELLS = 3_000_000
_FIT_WARN = 0.3
_LATE_WARN = 0.1
_NEARLY_ALL = 0.8
_BLOCKING_ODDS = 2.5
"""As for the target's own rate."""


@dataclass(frozen=True)
class _Fitted:
    features: list[str]
    model: SmallModel
    skills: list[Link]
    """For each class that the model can tell, or for a numeric target."""


def _fitted(tables: TablePair) -> _Fitted | None:
    """Fit only on features that gate, so that a move in a `gate: off` feature is not blamed on the labels."""
    joint, policy = tables.shared(joint_of), tables.policy
    if not (joint and tables.target and joint.names[-1] == tables.target.name):
        return None
    used = [
        index
        for index, name in enumerate(joint.names[:-1])
        if policy.rules_for(name).gate is not False and not policy.is_ignored_by_model(name)
    ]
    rows = joint.rows.take(~np.isnan(joint.rows.values[-1])).thinned(_MOST_CELLS // len(joint.names))
    has_classes = tables.target.kind.compared_as == "categorical"
    if not (used and (model := fit_small_model(rows.only([*used, -1]), has_classes))):
        return None
    skills = [skill for skill in model.skills() if skill.is_at_least(_LEAST_SKILL)]
    return _Fitted([joint.names[index] for index in used], model, skills)


def _with_test_labels(tables: TablePair) -> _Fitted | None:
    fitted = tables.shared(_fitted)
    return fitted if fitted and fitted.model.rows.is_test.sum() >= FEWEST_ROWS else None


@table_measure(
    warn=_FIT_WARN,
    block=0.6,
    needs="target",
    role="labels",
    is_breakage=bool,
    rank=31,
    display=Display(limit_text="share lost {size}"),
)
def label_fit(tables: TablePair) -> Finding | None:
    """The share of a small model's skill on held-out train rows that is lost on test."""
    if (target := tables.policy.target) not in tables.compared:
        return None
    if not tables.has_train_rows:
        return fit_to_baseline(tables, label_fit)
    if not ((fitted := _with_test_labels(tables)) and fitted.skills):
        cause = (
            "the features say too little of it in train" if fitted else "too few labelled rows or features"
        )
        message = f"flipped or shuffled labels would not show: {cause}"
        return Finding(measure="label_fit", feature=target, reason="no_model", message=message)
    rows, skills = fitted.model.rows, fitted.skills
    of_what = " on its worst class" if len(fitted.model.classes) > 2 else ""
    worst, words = worst_skill(skills, f"a small model's skill{of_what}", note_on(rows, tables), label_fit)
    fields = fields_of(worst, label_fit) | sizes_of(rows)
    return measured("label_fit", worst.loss(len(skills)), feature=target, **words, **fields)


@table_measure(
    warn=_LATE_WARN,
    block=0.2,
    largest=1,
    needs="target",
    role="labels",
    rank=32,
    display=Display(limit_text="share missing {size}"),
)
def late_labels(tables: TablePair) -> Finding | None:
    """The share of the labels that the features call for which hold 0 instead."""
    if not ((fitted := _with_test_labels(tables)) and tables.target):
        return None
    shortfalls, default = _shortfalls(fitted.model)
    link, where, fields = _in_the_latest(shortfalls) or _throughout(shortfalls)
    if not link.train:
        return None
    share, rows = formatting.percent(round(max(link.lost, 0), 2)), fitted.model.rows
    return measured(
        "late_labels",
        link.loss(),
        feature=tables.target.name,
        message=f"{where}, {share} of the expected labels hold {default} instead{note_on(rows, tables)}",
        advice="If they have not arrived yet, store NULL, or end test where the labels are complete."
        if link.lost >= _LATE_WARN and fields.get("at_most") != "pass"
        else None,
        **fields_of(link, late_labels) | sizes_of(rows) | fields,
    )


def _shortfalls(model: SmallModel) -> tuple[Shortfalls, str]:
    """Guess which label means "not known yet": 0 if there is one, or else the class that grew most."""
    rows, is_numeric = model.rows, len(model.classes) < len(model.truths)
    if is_numeric or 0 in model.classes:
        chances = 1 - model.scores[: len(model.classes)][model.classes == 0].sum(axis=0)
        return Shortfalls(rows, rows.values[-1] != 0, chances), "0"
    grown = (
        model.truths[:, rows.is_test].mean(axis=1) - model.truths[:, ~rows.is_test].mean(axis=1)
    ).argmax()
    return Shortfalls(rows, model.truths[grown] == 0, 1 - model.scores[grown]), "one and the same class"


def _in_the_latest(shortfalls: Shortfalls) -> tuple[Link, str, dict[str, Any]] | None:
    for share, link, before in shortfalls.among_latest():
        if link.lost >= _NEARLY_ALL and link.lost - before.lost >= _NEARLY_ALL / 2 and link.z >= 3:
            # Under a tenth of the lowest good period is a fault, however much the rate usually varies.
            is_stark = link.novelty is not None and link.test < link.good_periods.min() / 10
            where = f"in the latest {formatting.percent(round(share, 2))} of test"
            return link, where, {"novelty": None} if is_stark else {}
    return None


def _throughout(shortfalls: Shortfalls) -> tuple[Link, str, dict[str, Any]]:
    """Look for late labels all through test, not only in its latest rows.

    Two things must fall together: the rate among the rows that the model is surest of, and the overall rate.
    The first alone is just a worse model, and the second alone is just drift.
    """
    sure, (of_rows, of_expected) = shortfalls.among_surest(), shortfalls.overall()
    # With a past, the rate itself is known to come and go with the features.
    in_all = min(of_expected.lost, of_rows.lost if sure.novelty is None else 1)
    is_mild = sure.train * (1 - sure.test) < _BLOCKING_ODDS * sure.test * (1 - sure.train)
    at_most = "pass" if in_all < _LATE_WARN else "warn" if is_mild or in_all < 1.5 * _LATE_WARN else None
    return sure, "where the features leave least doubt", {"at_most": at_most}


def learnt_importance(tables: TablePair) -> dict[str, float]:
    """Empty without a target that the features predict."""
    fitted = tables.shared(_fitted)
    return (
        dict(zip(fitted.features, fitted.model.importances, strict=True)) if fitted and fitted.skills else {}
    )
