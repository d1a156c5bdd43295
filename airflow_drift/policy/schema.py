"""What a policy may say."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from airflow_drift.errors import PolicyError, did_you_mean
from airflow_drift.policy.base import Number, Section, is_off
from airflow_drift.policy.measures import MEASURES, MODEL_METRICS
from airflow_drift.policy.model import ModelRules


class Limits(Section):
    """At or past a limit, a finding warns or blocks. One left out keeps its default; `off` drops it."""

    warn: Annotated[Number, Field(ge=0)] | Literal["off"] | None = None
    block: Annotated[Number, Field(ge=0)] | Literal["off"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_off(cls, given: Any) -> Any:
        if is_off(given):
            return {"warn": "off", "block": "off"}
        if isinstance(given, Limits):
            return given
        if not isinstance(given, Mapping) or all(limit is None for limit in given.values()):
            raise ValueError("write limits as {warn: 0.2, block: 0.5}, with either or both, or as `off`")
        return {key: "off" if is_off(limit) else limit for key, limit in given.items()}


def _check_limits(by_measure: dict[str, Limits]) -> dict[str, Limits]:
    for name, limits in by_measure.items():
        if name in MODEL_METRICS - MEASURES.keys():
            raise ValueError(
                f"{name} is a model metric: write `model: {{metrics: {{{name}: {{min: ...}}}}}}`"
            )
        if name == "rows" and limits.block not in (None, "off"):
            raise ValueError("set the fewest rows that pass with `min_rows`")
        if name not in MEASURES:
            raise ValueError(f"unknown measure {name!r}.{did_you_mean(name, MEASURES)}")
        measure = MEASURES[name]
        numbers = [limit for limit in (limits.warn, limits.block) if isinstance(limit, float)]
        if measure.largest is not None and max(numbers, default=0) > measure.largest:
            raise ValueError(
                f"{name} is never over {measure.largest:g}, so a limit of {max(numbers):g} could not act. "
                "Write 5% as 0.05, or turn the limit `off`"
            )
        if numbers != sorted(numbers, reverse=measure.direction == "below"):
            raise ValueError(f"{name} would block before it warns: swap `warn` and `block`")
    return by_measure


def _as_list(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


Names: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class FeatureRules(Section):
    """One feature's kind, whether it gates, and its own limits under each measure's name."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Limits] = Field(init=False)

    kind: Literal["numeric", "categorical", "boolean", "time", "identifier", "text"] | None = None
    gate: bool = True

    @property
    def thresholds(self) -> dict[str, Limits]:
        return self.__pydantic_extra__

    @classmethod
    def known_keys(cls) -> list[str]:
        return [*cls.model_fields, *(name for name, measure in MEASURES.items() if not measure.whole_table)]

    @model_validator(mode="after")
    def _check_thresholds(self) -> Self:
        _check_limits(self.thresholds)
        return self


def _read_date(given: Any) -> Any:
    # Pydantic would take a bare 20270131 as seconds since 1970.
    try:
        return date.fromisoformat(given) if isinstance(given, str) else given
    except ValueError:
        raise ValueError(f"write the date as year-month-day, such as 2027-04-30, not {given!r}") from None


class Waiver(Section):
    """Lets a feature's blocks through as warnings, up to and including the day `until` (UTC)."""

    feature: str
    reason: Annotated[str, Field(min_length=1)]
    until: Annotated[date, Field(strict=True), BeforeValidator(_read_date), PlainSerializer(date.isoformat)]


class Policy(Section):
    """What to compare and where to draw the line. Every key is optional; docs/policy.md has them all."""

    target: str | None = None
    keys: Names = ()
    ignore: Names = ()
    columns: Annotated[Names, Field(min_length=1)] | None = None
    segments: Names = ()
    min_rows: Annotated[int, Field(ge=1)] = 30
    normality_test: Literal["shapiro", "anderson"] = "shapiro"
    thresholds: Annotated[dict[str, Limits], AfterValidator(_check_limits)] = Field(default_factory=dict)
    features: dict[str, FeatureRules] = Field(default_factory=dict)
    waivers: tuple[Waiver, ...] = ()
    model: ModelRules = ModelRules()

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise PolicyError(f"The policy is not valid. {_describe(error)}") from None

    def rules_for(self, feature: str | None) -> FeatureRules:
        return _NO_RULES if feature is None else self.features.get(feature, _NO_RULES)

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON that `load_policy` reads back to an equal policy."""
        return self.model_dump(mode="json", exclude_none=True)


_NO_RULES = FeatureRules()


def _describe(error: ValidationError) -> str:
    problems: dict[str, str] = {}
    for problem in error.errors():
        # A union reports once for each of its members, whose type names end the path.
        path = [str(part) for part in problem["loc"] if not str(part).startswith(("function-", "literal["))]
        text = problem["msg"].removeprefix("Value error, ")
        if problem["type"] != "value_error" and isinstance(problem["input"], str | int | float):
            text += f", not {problem['input']!r}"
        problems.setdefault(".".join(path), text if text.endswith((".", "?")) else f"{text}.")
    return " ".join(
        f"{path}: {text}" if path else text[0].upper() + text[1:] for path, text in problems.items()
    )
