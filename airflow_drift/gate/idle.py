"""A policy never lies idle: a limit with nothing to act on would look as if it held."""

from collections.abc import Collection, Mapping

from airflow_drift.core.findings import FeatureKind, Finding
from airflow_drift.core.registry import kinds, measures_for
from airflow_drift.errors import PolicyError, did_you_mean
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
            if (key := measures[name].needs_key) and not getattr(policy, key):
                raise PolicyError(f"The policy sets `{name}` on {pattern!r}, but has no `{key}`. Add one.")
            found = {kind_of.get(feature) for feature in features}
            if found and not any(kind is None or measures[name].applies_to(kinds()[kind]) for kind in found):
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
    if unknown := sorted(rules.metrics.keys() - whole):
        raise PolicyError(
            f"The policy limits {unknown[0]}, which these predictions do not have. "
            f"They have {', '.join(sorted(whole))}."
        )
    if float in (type(limit) for _, limit in rules.fit) and not any(each.n_train for each in findings):
        raise PolicyError(
            "The policy limits the `fit`, which needs predictions on train. Pass a train side with rows."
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
