"""The `model` section of a policy: what the model gate demands."""

from airflow_drift.policy.base import Section


class ModelRules(Section):
    """Limits on metrics, fit and the champion."""
