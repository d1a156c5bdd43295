"""A policy never lies idle: a limit with nothing to act on would look as if it held."""

from collections.abc import Collection, Mapping

from airflow_drift.catalogue import measures_for
from airflow_drift.core.findings import FeatureKind, Finding
from airflow_drift.errors import PolicyError, did_you_mean
from airflow_drift.measures.kinds import KINDS
from airflow_drift.policy import Policy
from airflow_drift.policy.columns import checked_columns
from airflow_drift.policy.patterns import matching


def require_limits_apply(
    policy: Policy, columns: Collection[str], kind_of: Mapping[str, FeatureKind]
) -> None:
    """`kind_of` has the columns whose kind is known.

    Under a wildcard, a limit needs one feature to act on.
    """
    measures = measures_for("drift", policy.measures)
    checked = set(checked_columns(policy, columns))
    for pattern, rules in policy.features.items():
        named = matching(pattern, columns)
        features = [name for name in named if name in checked]
        for name in rules.demands:
            if named and not features:
                raise PolicyError(
                    f"The policy sets `{name}` on {pattern!r}, which its `ignore` or `columns` leaves out. "
                    "Remove one or the other."
                )
            if measures[name].needs == "target" and not policy.target:
                raise PolicyError(f"The policy sets `{name}` on {pattern!r}, but has no `target`. Add one.")
            found = {kind_of.get(feature) for feature in features}
            if found and not any(kind is None or measures[name].applies_to(KINDS[kind]) for kind in found):
                raise PolicyError(
                    f"The policy sets `{name}` on {pattern!r}, whose kind is {found.pop()}, but that is for "
                    f"{' or '.join(measures[name].kinds)} columns. Remove it, or set the column's `kind`."
                )


def require_metrics_exist(policy: Policy, findings: Collection[Finding]) -> None:
    measures, rules = measures_for("model", policy.measures), policy.model
    limitable = [f for f in findings if f.measure in measures and measures[f.measure].limited_in == "model"]
    of_classes = [
        f for f in limitable if f.feature is not None and measures[f.measure].scope == "performance"
    ]
    if all(measures[finding.measure].scope == "predictions" for finding in limitable):
        return  # There were no rows to measure, which blocks.
    whole = {finding.measure for finding in limitable} - {finding.measure for finding in of_classes}
    estimated = {name.removeprefix("estimated_") for name in whole} - whole
    if unknown := sorted(rules.metrics.keys() - whole - estimated):
        raise PolicyError(
            f"The policy limits {unknown[0]}, which these predictions do not have"
            f"{' without labels' if estimated else ''}. They have {', '.join(sorted(whole))}."
        )
    found = {finding.measure for finding in findings}
    if float in (type(limit) for _, limit in rules.fit) and "fit" not in found:
        raise PolicyError(
            "The policy limits the `fit`, which needs predictions on train, and labels on both sides. "
            "Pass a train side with rows, or take the limit out."
        )
    classes = {finding.feature or "" for finding in of_classes}
    metrics = {finding.measure for finding in of_classes}
    for name, by_metric in rules.classes.items():
        if name not in classes:
            remedy = (
                did_you_mean(name, classes) or " Only a model with over two classes has per-class metrics."
            )
            raise PolicyError(
                f"The policy's `model.classes` names {name!r}, but there is no such class.{remedy}"
            )
        if unknown := sorted(by_metric.keys() - metrics):
            raise PolicyError(f"A class has no {unknown[0]}.{did_you_mean(unknown[0], metrics)}")
    for name, limits in (each for by in (rules.metrics, *rules.classes.values()) for each in by.items()):
        if isinstance(limits.champion_margin, float) and not found & {"champion", f"{name}_vs_champion"}:
            raise PolicyError(
                f"The policy sets a `champion_margin` on {name}, which is not compared with a champion. "
                "Name the `champion` column, or take the margin out."
            )
