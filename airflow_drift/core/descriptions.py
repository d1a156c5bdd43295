"""How measures and column kinds describe themselves to the policy, the judge and the report."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeAlias

from airflow_drift.core.findings import CheckKind, Direction, Finding

Scope: TypeAlias = Literal["column", "table", "performance", "predictions"]
"""What a measure is given: a `ColumnPair` or a `TablePair`; in a model check, a `Scored` or an
`Evaluation`.
"""
Role: TypeAlias = Literal["plain", "informs", "joint", "labels", "explains"]
"""How a measure's findings bear on the others.

- informs: unless the policy gives it limits, it flags nothing and sways no other finding.
- joint: it draws on several columns, so it does not gate while one of them blocks, which is the cause.
- labels: as joint, but it is about the target and draws on every feature.
- explains: it only says why its columns block, so it does not gate unless one of them does.
"""
Compute: TypeAlias = Callable[[Any], Finding | Iterable[Finding] | None]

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


@dataclass(frozen=True, kw_only=True)
class Display:
    """How a measure's findings are shown."""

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


FACT = Display(limit_text=None)
"""For a finding whose message says it all, so that no size or limit follows it."""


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
    needs: Literal["target", "past"] | None = None
    """It is not measured if the policy has no `target`, or has `time: off`."""
    role: Role = "plain"
    is_breakage: Callable[[Finding], bool] = lambda _: False
    """Such a finding is waived only by a waiver that names this measure."""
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
    display: Display = Display()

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
    def is_joint(self) -> bool:
        return self.role in ("joint", "labels")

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
