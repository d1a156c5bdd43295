"""The policy: what to compare, and where to draw the line."""

from airflow_drift.policy.schema import FeatureRules, Limits, Policy, Waiver

__all__ = ["FeatureRules", "Limits", "Policy", "Waiver"]
