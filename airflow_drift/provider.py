"""What Airflow learns of this package when it lists its providers."""

from typing import Any

from airflow_drift.core.version import __version__


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": "airflow-drift",
        "name": "Drift",
        "description": "Stops retraining runs whose data has drifted or whose model is worse.",
        "versions": [__version__],
        "operators": [{"integration-name": "Drift", "python-modules": ["airflow_drift.operators"]}],
        "sensors": [{"integration-name": "Drift", "python-modules": ["airflow_drift.sensors"]}],
        "triggers": [{"integration-name": "Drift", "python-modules": ["airflow_drift.triggers"]}],
        "task-decorators": [{"name": "drift_check", "class-name": "airflow_drift.decorators.drift_check"}],
        "extra-links": ["airflow_drift.links.DriftReportLink"],
        "config": {
            "drift": {
                "description": "Where checks store their runs, and where the Drift page reads them.",
                "options": {
                    "history_conn_id": _option(
                        "The connection that holds the history. If unset, each check uses its own `conn_id`.",
                        example="drift_history",
                    ),
                    "history_schema": _option(
                        "The schema of the history's tables. If unset, the connection's default schema.",
                        example="monitoring",
                    ),
                },
            }
        },
    }


def _option(description: str, *, example: str) -> dict[str, Any]:
    return {
        "description": description,
        "version_added": "0.1.0",
        "type": "string",
        "example": example,
        "default": "",
    }
