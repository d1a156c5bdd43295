"""A policy whose measures and kinds are known to exist, from keywords, a dict or a YAML file."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import Field

from airflow_drift.catalogue import built_in
from airflow_drift.catalogue.names import check_names
from airflow_drift.errors import PolicyError
from airflow_drift.policy import schema
from airflow_drift.policy.yaml_file import read_yaml


class FeatureRules(schema.FeatureRules):
    @classmethod
    def knows(cls, key: str, value: Any) -> bool:
        """So that `ks: 0.3` is told how to write limits, and not that `ks` is unknown."""
        return super().knows(key, value) or key in built_in("drift")


class Policy(schema.Policy):
    """What to compare and where to draw the line. Every key is optional: see docs/reference/policy.md."""

    features: dict[str, FeatureRules] = Field(default_factory=dict)  # type: ignore[assignment]

    def __init__(self, /, **settings: Any) -> None:
        super().__init__(**settings)
        check_names(self)


PolicyLike: TypeAlias = schema.Policy | Mapping[str, Any] | str | PathLike[str] | None


def load_policy(policy: PolicyLike, relative_to: Path | None = None) -> schema.Policy:
    """Read a policy in any of its forms. A relative path starts at `relative_to`, or the working folder."""
    if isinstance(policy, schema.Policy):
        return policy
    if policy is None:
        return Policy()
    if isinstance(policy, Mapping):
        return Policy(**{str(key): value for key, value in policy.items()})
    if not isinstance(policy, str | PathLike):
        raise PolicyError(f"A policy is a dict, a YAML path or a Policy, not {type(policy).__name__}.")
    path = (relative_to or Path()) / policy
    settings = read_yaml(path)
    try:
        return load_policy(settings)
    except PolicyError as error:
        raise PolicyError(f"{path}: {error}") from None
