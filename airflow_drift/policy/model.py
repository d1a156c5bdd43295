"""The `model` section of a policy: what the model gate demands."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from airflow_drift.policy.base import Number, Section, is_off

_NumberOrOff: TypeAlias = Annotated[
    Annotated[Number, Field(ge=0)] | Literal["off"],
    BeforeValidator(lambda given: "off" if is_off(given) else given),
]


class Bound(Section):
    """Where a metric warns and where it blocks. A bare number blocks."""

    warn: Number | None = None
    block: Number | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_bare_number(cls, given: Any) -> Any:
        return given if isinstance(given, Mapping | Bound) else {"block": given}

    @property
    def numbers(self) -> list[float]:
        return [limit for limit in (self.warn, self.block) if limit is not None]


class MetricLimits(Section):
    """A metric's range on the test side, and how much worse than train's or the champion's it may be."""

    min: Bound | None = None
    max: Bound | None = None
    max_drop: Bound | None = None
    champion_margin: _NumberOrOff | None = None

    @property
    def bounds(self) -> dict[str, Bound]:
        return {key: bound for key, bound in self if isinstance(bound, Bound)}

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        for key, bound in self.bounds.items():
            if bound.numbers != sorted(bound.numbers, reverse=key == "min"):
                raise ValueError(f"`{key}` would block before it warns: swap `warn` and `block`")
        return self


class FitLimits(Section):
    """The train error at which bias starts, and the gap to the test error at which variance does."""

    bias: _NumberOrOff | None = None
    variance: _NumberOrOff | None = None


class ModelRules(Section):
    """Limits on metrics, on the fit, and against the baseline and the champion."""

    metrics: dict[str, MetricLimits] = Field(default_factory=dict)
    classes: dict[str, dict[str, MetricLimits]] = Field(default_factory=dict)
    baseline: bool = True
    fit: Annotated[
        FitLimits,
        BeforeValidator(lambda given: {"bias": "off", "variance": "off"} if is_off(given) else given),
    ] = FitLimits()
    champion_margin: _NumberOrOff = 0.0
