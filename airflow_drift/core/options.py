"""The arguments of a check that can be validated before any data is read."""

import math
from dataclasses import dataclass
from datetime import UTC, date, datetime

from pydantic import ByteSize, TypeAdapter, ValidationError

from airflow_drift.errors import UsageError, did_you_mean

ENGINES = ("auto", "stream", "pushdown")
PROBLEMS = ("classification", "regression", "ranking")
DEFAULT_MEMORY_LIMIT = "2GB"
MIN_MEMORY_BYTES = 100_000_000


def require_engine(name: str) -> None:
    if name not in ENGINES:
        raise UsageError(f"There is no engine {name!r}.{did_you_mean(str(name), ENGINES)}")


def parse_memory_limit(limit: str | int) -> int:
    """Bytes, from a number of them or from text such as "2GB" or "512 MiB"."""
    try:
        size = int(TypeAdapter(ByteSize).validate_python(limit))
    except ValidationError:
        raise UsageError(f"memory_limit must be a size such as '2GB' or '512MB', not {limit!r}.") from None
    if size < MIN_MEMORY_BYTES:
        raise UsageError(
            f"memory_limit is {size:,} bytes, and the least is 100MB. Write it with a unit, as '2GB'."
        )
    return size


def as_time(data_time: date | str) -> datetime:
    """Read a date, a datetime or either in ISO form. Without a zone it is in UTC."""
    try:
        moment = datetime.fromisoformat(str(data_time).strip())
    except ValueError:
        raise UsageError(f"data_time {data_time!r} is not a time. Write it as 2026-01-31T06:00.") from None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


@dataclass(frozen=True, kw_only=True)
class ModelColumns:
    """Which columns of a prediction table hold what, and how to read them."""

    label: str
    score: str | None = None
    prediction: str | None = None
    champion: str | None = None
    positive: str | float | None = None
    cutoff: float = 0.5
    problem: str | None = None
    estimate: bool = False

    def __post_init__(self) -> None:
        if (self.score is None) == (self.prediction is None):
            raise UsageError("Name exactly one of `score` (graded, for two classes) and `prediction`.")
        if self.problem is not None and self.problem not in PROBLEMS:
            raise UsageError(f"There is no problem {self.problem!r}.{did_you_mean(self.problem, PROBLEMS)}")
        if self.problem == "regression" and self.score is not None:
            raise UsageError("A regression has no `score`: name its column as `prediction`.")
        if not isinstance(self.cutoff, int | float) or not math.isfinite(self.cutoff):
            raise UsageError(f"`cutoff` must be a finite number, not {self.cutoff!r}.")
        if self.problem == "ranking" and self.score is None:
            raise UsageError("A ranking has no `prediction`: name its column as `score`.")
        if not isinstance(self.estimate, bool):
            raise UsageError(f"`estimate` must be True or False, not {self.estimate!r}.")
        if self.estimate and (self.score is None or self.problem == "ranking"):
            raise UsageError("Only a model of two classes can be judged by an `estimate`. Name its `score`.")
        if self.estimate and self.champion is not None:
            raise UsageError("A `champion` is compared on labels, so leave it out of an `estimate`.")

    def require_sides(self, has_train: bool) -> None:
        if self.estimate and not has_train:
            raise UsageError(
                "An `estimate` learns what a score means from labelled rows. Pass them as `train`."
            )

    @property
    def output(self) -> str:
        """The column that the model wrote."""
        return self.score or self.prediction or ""
