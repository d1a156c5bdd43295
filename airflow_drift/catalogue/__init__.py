"""Finds the measures: ours under measures/, those of installed packages, and those that a policy names.

Operators import this when a DAG is parsed, so measures/, and with it NumPy, loads only on first use.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pkgutil import walk_packages

from airflow_drift import measures
from airflow_drift.core.descriptions import DEFINED_BY_USERS, Display, Measure
from airflow_drift.core.findings import CheckKind
from airflow_drift.errors import PolicyError, did_you_mean

ENTRY_POINTS = "airflow_drift.measures"


def _discover(check: CheckKind) -> Iterable[Measure]:
    """The public measures, alone or in a list, in measures/model/ for a model check, or else in the rest."""
    names = (each.name for each in walk_packages(measures.__path__, f"{measures.__name__}."))
    modules = [import_module(name) for name in names if (".model." in name) == (check == "model")]
    values = (value for module in modules for name, value in vars(module).items() if name[0] != "_")
    found = (each for value in values for each in (value if isinstance(value, list) else [value]))
    return dict.fromkeys(each for each in found if isinstance(each, Measure))


@cache
def built_in(check: CheckKind) -> Mapping[str, Measure]:
    found = (each for measure in _discover(check) for each in (measure, *measure.companions))
    ranked = sorted(found, key=lambda measure: measure.rank)
    return {measure.name: measure for measure in ranked if measure.check == check}


def describe(name: str) -> Measure:
    """For readers of stored runs, so it imports nothing of a user's."""
    known = built_in("drift").get(name) or built_in("model").get(name)
    return known or Measure(name=name, display=Display(plot=(name, "", ""), is_signed=True))


@cache
def installed() -> tuple[EntryPoint, ...]:
    return tuple(entry_points(group=ENTRY_POINTS))


def measures_for(check: CheckKind, paths: Iterable[str]) -> Mapping[str, Measure]:
    """Ours, those that installed packages add, and those at these ``module:name`` paths."""
    from airflow_drift.measures.kinds import KINDS

    found = dict(built_in(check))
    for path in dict.fromkeys([*(each.value for each in installed()), *paths]):
        measure = DEFINED_BY_USERS.get(path) or _load(path)
        if unknown := next((name for name in measure.kinds if name not in KINDS), None):
            raise PolicyError(f"{path} is for {unknown!r}, which is no kind.{did_you_mean(unknown, KINDS)}")
        for each in (measure, *measure.companions):
            if each.check == check and found.setdefault(each.name, each) is not each:
                raise PolicyError(f"There are two measures named {each.name!r}. Rename the one at {path}.")
    return found


def _load(path: str) -> Measure:
    try:
        measure = EntryPoint("", path, ENTRY_POINTS).load()
    except Exception as error:
        raise PolicyError(
            f"The measure {path} cannot be imported ({type(error).__name__}: {error}). "
            "Install its package, or put its module on the Python path, wherever the check runs."
        ) from error
    if not isinstance(measure, Measure):
        raise PolicyError(f"{path} is not a measure. Decorate the function with @airflow_drift.measure.")
    return measure
