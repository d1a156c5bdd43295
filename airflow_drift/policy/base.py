"""What every part of a policy shares."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from airflow_drift.errors import did_you_mean


def _refuse_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("write a number here, or `off` in place of the whole limit")
    return value


def is_off(value: Any) -> bool:
    # Other YAML readers turn `off` into False before the policy arrives here as a dict.
    return value is False or (isinstance(value, str) and value.lower() in {"off", "false", "no"})


Number = Annotated[float, BeforeValidator(_refuse_boolean), Field(allow_inf_nan=False)]


class Section(BaseModel):
    """An immutable part of a policy that refuses unknown keys and offers the nearest known one."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return {} if given is None else given
        for key, value in given.items():
            if not cls.knows(key, value):
                is_decimal = str(key).isdigit()
                hint = (
                    " Write decimals with a point."
                    if is_decimal
                    else did_you_mean(str(key), cls.model_fields)
                )
                raise ValueError(f"unknown key {key!r}.{hint}")
        return {key: value for key, value in given.items() if value is not None}

    @classmethod
    def knows(cls, key: str, value: Any) -> bool:
        return key in cls.model_fields
