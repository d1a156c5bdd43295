"""Measures and column kinds describe themselves, and are found here. Nothing else knows them by name."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pkgutil import walk_packages
from typing import Any, Literal, TypeAlias, TypeVar

from airflow_drift.core.findings import CheckKind, Direction, Finding
from airflow_drift.errors import PolicyError, did_you_mean

T = TypeVar("T")
Scope: TypeAlias = Literal["column", "table", "performance", "predictions"]
"""What a measure is given: a `ColumnPair` or a `TablePair`; in a model check, a `Scored` or an
`Evaluation`.
"""
Compute: TypeAlias = Callable[[Any], Finding | Iterable[Finding] | None]

ENTRY_POINTS = "airflow_drift.measures"
DEFINED_BY_USERS: dict[str, "Measure"] = {}
"""By ``module:name``, so that one from a notebook or a DAG file is found without an import."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Kind:
    """A sort of column."""

    name: str
    is_declared: Callable[[Any], bool] = lambda _: False
    """Whether a `ColumnProfile`'s type says that it is of this kind, which beats any guess."""
    matches: Callable[[Any], bool] = lambda _: False
    """Whether the `Evidence` shows a column to be of this kind."""
    rank: int = 50
    """Kinds are tried from the lowest rank up."""
    compared_as: Literal["numeric", "categorical"] | None = None
    """The kind whose measures it gets besides its own. With None, no value is compared or kept."""
    derived: Mapping[str, Literal["numeric", "categorical"] | None] = field(default_factory=dict)
    """What its measures need derived from each value, by the names in `engines.derived`.

    Each is profiled, stored and compared as a column of the kind given; with None, only its repeats are.
    """
    is_input: bool = False
    """Whether a model learns from it, though its values are not compared."""
    needs_levels: bool = False
    """Whether each value is counted, even if they are numbers."""
    stands_for: Literal["time", "other"] | None = None
    """The type that text of this kind stands in for."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Measure:
    """One thing that a check finds out. Without limits it is stored, and gates only if the policy says so."""

    name: str
    about: str = ""
    scope: Scope = "column"
    compute: Compute = lambda _: None
    kinds: Collection[str] = ()
    """The kinds of column whose values it compares. With none, every column has it."""
    companions: Collection["Measure"] = ()
    """Those that follow from it, and are registered with it."""
    reads: Collection[str] = ()
    """For a model metric that works on rows, the columns that it needs."""

    warn: float | None = None
    block: float | None = None
    direction: Direction = "above"
    largest: float | None = None
    """The most that its size can be, so that a limit written as a percentage is refused."""
    unchanged: float = 0
    """Its size when nothing changed at all, which passes any limit."""
    limited_in: Literal["features", "thresholds", "model"] | None = "features"
    """The most particular part of a policy that can give it limits."""
    blocks_under: str | None = None
    """The policy key that sets its block limit, if `thresholds` does not."""
    needs_key: str | None = None
    """A policy key without which it is not measured."""
    needs_past: bool = False
    """It is not measured under `time: off`."""
    primary_only: bool = False
    """Whether its default limits hold only where it is the feature's primary effect."""
    always_gates: bool = False
    """Even on a feature with `gate: off`."""
    is_breakage: Callable[[Finding], bool] = lambda _: False
    """Such a finding is waived only by a waiver that names this measure."""
    is_joint: bool = False
    """It draws on several columns, so it does not gate while one of them blocks: that is the cause."""

    draws_on_all: bool = False
    """It is about the target, and draws on every feature."""
    needs_cause: bool = False
    """It only says why its columns block, so it does not gate unless one of them does."""
    row_masks: Callable[..., Iterable[Any]] | None = None
    """Masks of the rows that it counts, if a group's rows may be less alike in that than in their values."""
    limits: Callable[..., Iterable[Any]] | None = None
    """From a finding and the policy to its `Limit`s, if they are not `gate.limits.standard_limits`."""
    restate: Callable[[Finding, Any], Iterable[Finding]] = lambda finding, _: [finding]
    """From a finding and the policy to the findings to judge, if the policy changes what they say."""

    words: Callable[[Any], dict[str, Any]] = lambda column: {}
    """Its `message` and `advice` for a column, if they are slow to find and should wait to be read."""
    rank: int = 50
    """The lower, the sooner it is told: a particular measure explains the general ones."""
    restated_by: Collection[str] = ()
    """Its message is left out beside theirs, which say the same."""
    limit_text: str | None = "{measure} {size}"
    """How its size reads beside its limit; None for a plain fact."""
    net_scale: str = ""
    """Follows a size that is on the scale of the defaults, if that is another."""
    sides: str = ""
    """What its `train_value` and `test_value` are, unless they are shares."""
    plot: tuple[str, str, str] | None = None
    """If it is a main effect: the title of its forest plot, and what the left and right ends mean."""
    is_signed: bool = False
    is_note: bool = False
    """It says how the run was judged, so the text always has its message."""
    is_health: bool = False
    """It describes the training set, so its advice is shown though it does not gate."""
    only_informs: bool = False
    """Unless the policy gives it limits, it flags nothing and sways no other finding."""

    def findings(self, subject: Any) -> Iterable[Finding]:
        found = self.compute(subject)
        return [found] if isinstance(found, Finding) else found or ()

    def applies_to(self, kind: Kind) -> bool:
        return not self.kinds or kind.name in self.kinds or kind.compared_as in self.kinds

    def is_noticeable(self, finding: Finding) -> bool:
        """If not, no default limit flags it, and no past either."""
        size = finding.size if finding.net_size is None else finding.net_size
        if size is not None and self.direction == "below":
            return size < (self.warn or self.block or 0) or bool(finding.at_least)
        return bool(finding.at_least) or (size is not None and size >= self.noticeable)

    @property
    def noticeable(self) -> float:
        """Half the way to its first default limit."""
        return (self.unchanged + (self.warn or self.block or 0)) / 2

    @property
    def check(self) -> CheckKind:
        return "drift" if self.scope in ("column", "table") else "model"


def _describing(scope: Scope, **description: Any) -> Callable[[Compute], Measure]:
    """Make a function a measure, with the function's name and docstring."""
    return lambda compute: Measure(
        **{"name": compute.__name__, "about": compute.__doc__ or "", **description},
        scope=scope,
        compute=compute,
    )


column_measure = partial(_describing, "column")
table_measure = partial(_describing, "table", limited_in="thresholds")
performance_measure = partial(_describing, "performance", limited_in=None)
predictions_measure = partial(_describing, "predictions", limited_in=None)


def _discover(wanted: type[T], check: CheckKind) -> list[T]:
    """All that the check's modules under measures/ define, alone or in a list, but for private names.

    This loads NumPy. The modules of a model check are those under measures/model/.
    """
    package = import_module("airflow_drift.measures")
    names = (each.name for each in walk_packages(package.__path__, f"{package.__name__}."))
    modules = [import_module(name) for name in names if (".model." in name) == (check == "model")]
    values = (value for module in modules for name, value in vars(module).items() if name[0] != "_")
    found = (each for value in values for each in (value if isinstance(value, list) else [value]))
    return list(dict.fromkeys(each for each in found if isinstance(each, wanted)))


@cache
def kinds() -> Mapping[str, Kind]:
    return {kind.name: kind for kind in sorted(_discover(Kind, "drift"), key=lambda kind: kind.rank)}


@cache
def built_in(check: CheckKind) -> Mapping[str, Measure]:
    found = (each for measure in _discover(Measure, check) for each in (measure, *measure.companions))
    ranked = sorted(found, key=lambda measure: measure.rank)
    return {measure.name: measure for measure in ranked if measure.check == check}


def describe(name: str) -> Measure:
    """For readers of stored runs, so it imports nothing of a user's."""
    known = built_in("drift").get(name) or built_in("model").get(name)
    return known or Measure(name=name, plot=(name, "", ""), is_signed=True)


@cache
def installed() -> tuple[EntryPoint, ...]:
    return tuple(entry_points(group=ENTRY_POINTS))


def measures_for(check: CheckKind, paths: Iterable[str]) -> Mapping[str, Measure]:
    """Ours, those that installed packages add, and those at these ``module:name`` paths."""
    found = dict(built_in(check))
    for path in dict.fromkeys([*(each.value for each in installed()), *paths]):
        measure = DEFINED_BY_USERS.get(path) or _load(path)
        if unknown := next((name for name in measure.kinds if name not in kinds()), None):
            raise PolicyError(f"{path} is for {unknown!r}, which is no kind.{did_you_mean(unknown, kinds())}")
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
