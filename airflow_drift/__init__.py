"""Stop bad retraining runs: effect sizes and model metrics as an Airflow gate."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from airflow_drift.core.specs import Baseline, File, Query, Table
from airflow_drift.core.version import __version__
from airflow_drift.errors import DriftError

if TYPE_CHECKING:
    from airflow_drift.api import ReplayReport, Report, accept, compare, evaluate, replay
    from airflow_drift.catalogue.policy import Policy
    from airflow_drift.measures.custom import measure
    from airflow_drift.measures.model.custom import metric

__all__ = [
    "Baseline",
    "DriftError",
    "File",
    "Policy",
    "Query",
    "ReplayReport",
    "Report",
    "Table",
    "__version__",
    "accept",
    "compare",
    "evaluate",
    "measure",
    "metric",
    "replay",
]

# Every `airflow` command imports this package to discover the provider, so the rest loads on first use.
_LAZY = {
    "Policy": "catalogue.policy",
    "ReplayReport": "api",
    "Report": "api",
    "accept": "api",
    "compare": "api",
    "evaluate": "api",
    "measure": "measures.custom",
    "replay": "api",
    "metric": "measures.model.custom",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
