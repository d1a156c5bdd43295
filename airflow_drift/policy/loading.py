"""From a dict or a YAML file to a `Policy`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from airflow_drift.errors import PolicyError
from airflow_drift.policy.schema import Policy

PolicyLike: TypeAlias = Policy | Mapping[str, Any] | str | PathLike[str] | None


def load_policy(policy: PolicyLike, relative_to: Path | None = None) -> Policy:
    """Read a policy in any of its forms. A relative path starts at `relative_to`, or the working folder."""
    if isinstance(policy, Policy):
        return policy
    if policy is None:
        return Policy()
    if isinstance(policy, Mapping):
        return Policy(**{str(key): value for key, value in policy.items()})
    if not isinstance(policy, str | PathLike):
        raise PolicyError(f"A policy is a dict, a YAML path or a Policy, not {type(policy).__name__}.")
    from airflow_drift.policy.yaml_file import read_yaml  # Spares other checks importing YAML.

    path = (relative_to or Path()) / policy
    settings = read_yaml(path)
    try:
        return load_policy(settings)
    except PolicyError as error:
        raise PolicyError(f"{path}: {error}") from None
