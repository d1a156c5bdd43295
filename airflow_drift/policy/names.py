"""Whether the measures and kinds that a policy names exist, and can take its limits.

It imports no user's module, and the registry only if the policy names something in it.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

from airflow_drift.core.registry import Measure, built_in, installed, kinds
from airflow_drift.errors import PolicyError, did_you_mean

if TYPE_CHECKING:
    from airflow_drift.policy.model import MetricLimits
    from airflow_drift.policy.schema import Limits, Policy


_WITH_A_DIRECTION = (
    "volume",
    "missing",
    "cohens_d",
    "cliffs_delta",
    "ks",
    "hedges_g",
    "wasserstein",
    "odds_ratio",
    "correlation_shift",
    "length",
    "norm",
)


def check_names(policy: "Policy") -> None:
    if problems := [f"{path}: {text}" for path, text in _problems(policy) if text]:
        raise PolicyError(f"The policy is not valid. {' '.join(problems)}")


def _problems(policy: "Policy") -> Iterator[tuple[str, str | None]]:
    def is_ours(name: str) -> bool:
        paths = (*policy.measures, *(each.value for each in installed()))
        stem = name.removesuffix("_drop").removesuffix("_vs_champion")
        return not any(path.endswith((f":{name}", f":{stem}")) for path in paths)

    for name in filter(is_ours, policy.thresholds):
        yield "thresholds", _in_limits(name, policy.thresholds[name], ("features", "thresholds"))
    for feature, rules in policy.features.items():
        if rules.kind is not None and rules.kind not in kinds():
            yield f"features.{feature}", f"unknown kind {rules.kind!r}.{did_you_mean(rules.kind, kinds())}"
        for name in filter(is_ours, rules.thresholds):
            keys = type(rules).model_fields
            yield f"features.{feature}", _in_limits(name, rules.thresholds[name], ("features",), keys)
    for name in filter(is_ours, (waiver.measure for waiver in policy.waivers if waiver.measure)):
        if name not in (known := {*built_in("drift"), *built_in("model")}):
            yield "waivers", f"unknown measure {name!r}.{did_you_mean(name, known)}"
    for by_metric in (policy.model.metrics, *policy.model.classes.values()):
        for name in filter(is_ours, by_metric):
            yield "model", _in_metric(name, by_metric[name])


def _limited_in(measures: Mapping[str, Measure], places: Collection[str]) -> dict[str, Measure]:
    return {name: measure for name, measure in measures.items() if measure.limited_in in places}


def _in_limits(
    name: str, limits: "Limits", places: Collection[str], keys: Collection[str] = ()
) -> str | None:
    known = _limited_in(built_in("drift"), places)
    if name not in known:
        if name in _limited_in(built_in("model"), ["model"]):
            return f"{name} is a model metric: write `model: {{metrics: {{{name}: {{min: ...}}}}}}`."
        return f"unknown {'key' if keys else 'measure'} {name!r}.{did_you_mean(name, [*known, *keys])}"
    measure = known[name]
    numbers = [limit for limit in (limits.warn, limits.block) if isinstance(limit, float)]
    if measure.blocks_under and isinstance(limits.block, float):
        return f"set where {name} blocks with `{measure.blocks_under}`."
    if measure.largest is not None and max(numbers, default=0) > measure.largest:
        return (
            f"{name} is never over {measure.largest:g}, so a limit of {max(numbers):g} could not act. "
            "Write 5% as 0.05, or turn the limit `off`."
        )
    if measure.unchanged == 1 and any(0 < each < 1 for each in numbers):
        return (
            f"{name} is a ratio either way, and never under 1, so every run would break {min(numbers):g}. "
            f"Write {1 / min(filter(None, numbers)):.3g}, with `direction: down` if only a fall counts."
        )
    if measure.limit_text is None and measure.largest == 1 and any(0 < each < 1 for each in numbers):
        return f"{name} is only ever 0 or 1, so such a limit would change nothing. Write 1, or `off`."
    if limits.direction in ("up", "down") and name not in _WITH_A_DIRECTION:
        return f"{name} has no up or down. Only {', '.join(_WITH_A_DIRECTION)} take a `direction`."
    if numbers != sorted(numbers, reverse=measure.direction == "below"):
        return f"{name} would block before it warns: swap `warn` and `block`."
    return None


def _in_metric(name: str, limits: "MetricLimits") -> str | None:
    known = _limited_in(built_in("model"), ["model"])
    if name not in known:
        return f"unknown metric {name!r}.{did_you_mean(name, known)}"
    if known[name].largest == 1 and any(
        limit > 1 for bound in limits.bounds.values() for limit in bound.numbers
    ):
        return f"{name} is never over 1. Write 80% as 0.8."
    return None
